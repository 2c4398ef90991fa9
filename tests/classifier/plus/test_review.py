import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from parcus.classifier.review import HeldOut


def simulated(texts, seed=0, power=0.3):
    """Closeness, confidence, and whether each text is right."""
    near, sure, luck = torch.rand(3, texts, generator=torch.Generator().manual_seed(seed)).double()
    return near, sure, (luck < sure**power - 0.01).double()


def held_out_with(closeness, confidence, right):
    return HeldOut.empty(1)._replace(closeness=closeness, confidence=confidence, right=right)


@pytest.mark.parametrize("asked", [0.8, 0.9, 0.95])
def test_a_promised_accuracy_is_kept_on_new_texts(asked):
    near, sure, right = simulated(6000)
    thresholds = held_out_with(near[:1000], sure[:1000], right[:1000]).thresholds(asked)
    passed = right[1000:][thresholds.are_reached(sure[1000:], near[1000:])]
    assert thresholds.is_promised and passed.mean() > asked - 0.02 and len(passed) > 300


@given(st.integers(0, 150), st.integers(0, 99), st.sampled_from([0.3, 1, 3]))
def test_a_lower_demand_never_passes_fewer(texts, seed, power):
    held_out = held_out_with(*simulated(texts, seed, power))
    confidences = [held_out.thresholds(x).confidence for x in np.linspace(0.05, 1, 20)]
    assert confidences == sorted(confidences)
