"""The paper's model behind the classifier, with the methods that parcus-plus has."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor

from parcus.classifier.plus.calibration import best_shift
from parcus.classifier.plus.model import pieces
from parcus.classifier.tensors import Tensors
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training import grids
from parcus.training.search import fit_grid, predict, select


class PaperModel(Parcus):
    """The paper's model has no bias. Here one replaces its threshold, chosen on validation."""

    bias: Tensor

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> Self:
        prototypes, dimensions = state["prototypes"].shape
        model = cls(dimensions, len(state["bias"]), prototypes)
        model.register_buffer("bias", state["bias"].double())
        model.double().load_state_dict(state)
        return model.requires_grad_(False).eval()

    @property
    def prior(self) -> Tensor:
        return self.bias

    def contributions(self, texts: Texts) -> Tensor:
        return torch.cat([self.token_logits(x) for _, x in pieces(texts)])

    def contributions_alone(self, x: Tensor) -> Tensor:
        return self.token_logits(x)

    def concept_matches(self, x: Tensor) -> Tensor:
        """Each prototype is two concepts: itself, and its opposite."""
        cosines = self.similarity(x)
        return torch.cat([cosines, -cosines], dim=1)

    def concept_weights(self) -> Tensor:
        return self.linear.weight.T[: 2 * len(self.prototypes)]


def fit_paper(tensors: Tensors, seed: int, device: str) -> PaperModel:
    """With a validation set, the best of Table 2's grid; without, one fixed configuration."""
    train, validation = tensors.train, tensors.validation
    weights = train.sample_weight[train.texts.lengths > 0]
    if not torch.allclose(weights, torch.ones_like(weights)):
        raise ValueError("The paper's method can't weigh texts within a class. Use 'plus'.")
    configs = grids.expand(grids.PARCUS_GRID if validation else grids.PARCUS_FIXED)
    models = fit_grid(
        Parcus,
        [(config, 0) for config in configs],
        train.texts,
        train.targets.argmax(1),
        classes=train.targets.shape[1],
        seed=seed,
        decay=grids.PARCUS_DECAY,
        device=device,
        progress=True,
    )
    best, bias = 0, tensors.log_prior
    if validation:
        logits, labels = predict(models, validation.texts, device), validation.targets.argmax(1)
        best = select(logits, labels, "macro-f1").place
        bias = bias + best_shift(logits[best].double(), labels)
    return PaperModel.from_state(models[best].state_dict() | {"bias": bias})
