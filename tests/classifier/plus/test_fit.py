from dataclasses import replace

import pytest
import torch

from parcus.classifier.plus.calibration import label_log_prior
from parcus.classifier.plus.fit import fit, fit_plus
from parcus.classifier.plus.model import sentence_vectors
from parcus.classifier.plus.training_set import TrainingSet
from parcus.models.texts import Texts

CUES = 4 * torch.eye(3, 24)


def made_up(labels, seed=0, cues=CUES):
    """Each text is noise, and one highlighted token near its class's cue."""
    noise = torch.randn(len(labels), 6, 24, generator=torch.Generator().manual_seed(seed)) / 2
    noise[:, 0] += cues[labels]
    return Texts.pack(list(noise), [torch.arange(6) == 0] * len(labels))


def accuracy(model, labels):
    return (model(made_up(labels, seed=9)).argmax(1) == labels).double().mean()


def described(labels, cues=CUES):
    data = TrainingSet.of(
        made_up(labels) if len(labels) else made_up([0]).select(labels), labels, 3
    )
    return replace(data, descriptions=Texts.pack(list(cues[:, None])))


NEW = torch.arange(90) % 3


def test_the_highlighted_token_decides():
    labels = torch.arange(12) % 3
    model, texts = fit_plus(made_up(labels), labels), made_up(NEW, seed=9)
    shares = model.contributions(texts).view(90, 6, 3)[torch.arange(90), :, NEW]
    assert accuracy(model, NEW) > 0.95 and (shares.argmax(1) == 0).double().mean() > 0.95


@pytest.mark.parametrize("count", [0, 1, 2, 4, 7, 8, 12])
def test_descriptions_carry_the_first_labels(count):
    model, _ = fit(described(torch.arange(count) % 3))
    assert accuracy(model, NEW) > 0.85


def test_swapped_descriptions_lose_their_trust():
    labels, everything = torch.arange(12) % 3, torch.ones(12)
    assert described(labels).description_trust(everything).min() > 0.7
    assert described(labels, CUES.roll(1, 0)).description_trust(everything).max() < 0.1


@pytest.mark.parametrize("pool", [torch.arange(120) % 3, torch.tensor([0] * 108 + [1, 2] * 6)])
def test_a_pool_corrects_a_description_that_matches_every_text(pool):
    """All texts lean towards the first description, as real texts can towards "normal"."""

    def leaning(labels, seed):
        texts = made_up(labels, seed=seed)
        return replace(texts, table=texts.table + 0.3 * CUES[0])

    def recalls(data):
        is_right = fit(data)[0](leaning(NEW, 9)).argmax(1) == NEW
        return is_right.view(-1, 3).double().mean(0)

    alone = described(torch.arange(0))
    helped = replace(alone, unlabelled=sentence_vectors(leaning(pool, 1)))
    assert recalls(alone).min() < 0.5 and recalls(helped).min() > 0.7


def test_a_class_without_labels_is_as_likely_as_the_rarest():
    targets = torch.eye(3)[[0] * 7 + [1]]
    shares = label_log_prior(targets, torch.ones(8, dtype=torch.bool)).softmax(0)
    assert shares.tolist() == pytest.approx([8 / 12, 2 / 12, 2 / 12])
