"""The expected values are worked out on paper, for a = 4."""

import math

import pytest
import torch
from torch.testing import assert_close

from parcus.models.parcus import FEATURES, Parcus
from parcus.models.texts import Texts

# Against the prototypes (1, 0) and (0, 1), the cosines are (1, 0), (-1/2, √3/2) and (0, 0).
TOKENS = torch.tensor([[2, 0], [-1, 3**0.5], [0, 0]])
NEAR, FAR = 0.83050204, 0.07525568  # 4 ** (√3/2 - 1) and 4 ** (-√3/2 - 1)
DELTA = torch.tensor(
    [
        [1, 1 / 4, 1 / 16, 1 / 4, 1 / 4, 1, 3 / 4],
        [1 / 8, NEAR, 1 / 2, FAR, 1 / 8, NEAR, NEAR - 1 / 8],
        [1 / 4, 1 / 4, 1 / 4, 1 / 4, 1 / 4, 1 / 4, 0],
    ]
)
TEXT = Texts.pack([TOKENS], [torch.tensor([0, 1, 0])])


@pytest.fixture
def model():
    """Class 0 reads the first match, class 1 twice the first opposite, class 2 minus AND."""
    model = Parcus(2, classes=3, prototypes=2, a=4, boost=5, l1=0.1, features=FEATURES)
    model.prototypes.data = torch.tensor([[3.0, 0], [0, 0.5]])
    model.linear.weight.data.zero_()[[0, 1, 2], [0, 2, 4]] = torch.tensor([1.0, 2, -1])
    return model


def test_features(model):
    assert_close(model.features(TOKENS), DELTA)


def test_prediction_sums_the_votes_and_ignores_highlights(model):
    assert_close(model.eval()(TEXT), torch.tensor([[11 / 8, 13 / 8, -5 / 8]]))


def test_training_boosts_the_highlighted_vote_and_penalises_w(model):
    logits = [15 / 8, 45 / 8, -9 / 8]
    assert_close(model.train()(TEXT), torch.tensor([logits]))
    expected = math.log(sum(map(math.exp, logits))) - logits[0] + 0.1 * 4
    assert model.loss(TEXT, torch.tensor([0])).item() == pytest.approx(expected)


def test_the_default_is_the_released_one():
    model = Parcus(8, 2, prototypes=5)
    assert model.linear.weight.shape == (2, 12) and model.linear.bias is None
    assert model.prototypes.min() >= 0 and model.prototypes.max() < 1
