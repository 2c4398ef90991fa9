"""The two models behind the classifier, seen through one interface."""

from collections.abc import Mapping
from typing import Protocol

import torch
from torch import Tensor

from parcus.classifier.lesson import Lesson
from parcus.models.base import TextModel
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.plus.calibration import best_shift
from parcus.plus.fit import fit_with
from parcus.plus.model import ParcusPlus, pieces
from parcus.plus.review import Record
from parcus.training import grids
from parcus.training.search import fit_grid, select
from parcus.training.trainer import predict


class Method(Protocol):
    """A text's logits are `bias` plus its tokens' `contributions`; without tokens, `prior`."""

    bias: Tensor
    prior: Tensor
    record: Record

    @property
    def model(self) -> TextModel: ...

    def contributions(self, texts: Texts) -> Tensor: ...

    def contributions_alone(self, x: Tensor) -> Tensor:
        """Of one text's vectors."""

    def matches(self, x: Tensor) -> Tensor:
        """Tokens × concepts."""

    def concept_weights(self) -> Tensor:
        """Concepts × classes."""


class PlusMethod:
    """To a user, a class has one concept: those from its labels and its highlights together."""

    def __init__(self, model: ParcusPlus, record: Record) -> None:
        self.model, self.bias, self.prior, self.record = model, model.bias, model.prior, record

    @classmethod
    def fit(cls, lesson: Lesson, seed: int, device: str) -> Method:
        train, validation = lesson.train, lesson.validation
        return cls(*fit_with(lesson.extras, *train, validation, text_weights=lesson.weights))

    @classmethod
    def restore(cls, state: Mapping[str, Tensor], record: Record) -> Method:
        concepts, dimensions = state["prototypes"].shape
        model = ParcusPlus(dimensions, len(state["bias"]), concepts)
        model.load_state_dict(state)
        return cls(model, record)

    def contributions(self, texts: Texts) -> Tensor:
        return self.model.contributions(texts)

    def contributions_alone(self, x: Tensor) -> Tensor:
        return self.model.contributions_alone(x)

    def matches(self, x: Tensor) -> Tensor:
        return self.model.matches(x) @ self.model.weights.clamp(min=1e-12)

    def concept_weights(self) -> Tensor:
        return self.model.weights.sum(0).clamp(min=1e-12).diag()


class PaperMethod:
    """The paper's model has no bias. Here one stands for its threshold, chosen on validation."""

    def __init__(self, model: Parcus, bias: Tensor) -> None:
        self.model, self.bias = model.double().requires_grad_(False).eval(), bias.double()
        self.prior, self.record = self.bias, Record.empty(model.prototypes.shape[1])

    @classmethod
    def fit(cls, lesson: Lesson, seed: int, device: str) -> Method:
        """With a validation set, the best of Table 2's grid; without, one fixed configuration."""
        if not torch.allclose(lesson.weights, torch.ones_like(lesson.weights)):
            raise ValueError("The paper's method can't weigh texts within a class. Use 'plus'.")
        (texts, labels), validation = lesson.train, lesson.validation
        configs = grids.expand(grids.PARCUS_GRID if validation else grids.PARCUS_FIXED)
        classes = int(labels.max()) + 1
        models = fit_grid(
            Parcus,
            [(config, 0) for config in configs],
            texts,
            labels,
            classes,
            seed=seed,
            decay=grids.PARCUS_DECAY,
            device=device,
            progress=True,
        )
        best, bias = 0, torch.zeros(classes)
        if validation:
            held_out, truth = validation
            logits = predict(models, held_out, device)
            best = select(logits, truth, "macro-f1").place
            bias = best_shift(logits[best].double(), truth)
        model = models[best]
        assert isinstance(model, Parcus) and lesson.extras.log_odds is not None
        return cls(model, bias + lesson.extras.log_odds)

    @classmethod
    def restore(cls, state: Mapping[str, Tensor], record: Record) -> Method:
        prototypes, dimensions = state["prototypes"].shape
        model = Parcus(dimensions, len(state["linear.weight"]), prototypes).double()
        model.load_state_dict({name: x for name, x in state.items() if name != "bias"})
        return cls(model, state["bias"])

    def contributions(self, texts: Texts) -> Tensor:
        parts = [self.contributions_alone(x) for _, x in pieces(texts)]
        return torch.cat(parts)

    def contributions_alone(self, x: Tensor) -> Tensor:
        return self.model.token_logits(x)

    def matches(self, x: Tensor) -> Tensor:
        cosines = self.model.similarity(x.double())
        return torch.cat([cosines, -cosines], dim=1)

    def concept_weights(self) -> Tensor:
        return self.model.linear.weight.T[: 2 * len(self.model.prototypes)]


METHODS: dict[str, type[PlusMethod] | type[PaperMethod]] = {
    "plus": PlusMethod,
    "paper": PaperMethod,
}
