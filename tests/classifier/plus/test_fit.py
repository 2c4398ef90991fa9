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


def test_an_even_pool_teaches_and_an_uneven_one_is_set_aside():
    data = described(torch.arange(0))

    def change(pool):
        helped, _ = fit(replace(data, unlabelled=sentence_vectors(made_up(pool, seed=1))))
        directions = (torch.nn.functional.normalize(x.sentence) for x in (helped, fit(data)[0]))
        return torch.dist(*directions)

    assert change(torch.tensor([0] * 114 + [1, 2] * 3)) < change(torch.arange(120) % 3) / 5


def test_a_class_without_labels_is_as_likely_as_the_rarest():
    targets = torch.eye(3)[[0] * 7 + [1]]
    shares = label_log_prior(targets, torch.ones(8, dtype=torch.bool)).softmax(0)
    assert shares.tolist() == pytest.approx([8 / 12, 2 / 12, 2 / 12])
