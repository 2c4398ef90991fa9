"""The two models behind the classifier, seen through one interface."""

from collections.abc import Mapping
from typing import Protocol

import torch
from torch import Tensor

from parcus.models.base import TextModel
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.plus.calibration import best_shift
from parcus.plus.fit import fit_plus
from parcus.plus.model import ParcusPlus
from parcus.training import grids
from parcus.training.search import fit_grid, select
from parcus.training.trainer import predict

Labelled = tuple[Texts, Tensor]


class Method(Protocol):
    """A text's logits are the sum of its tokens' `contributions`, plus `bias`."""

    bias: Tensor

    @property
    def model(self) -> TextModel: ...

    def contributions(self, texts: Texts) -> Tensor: ...

    def matches(self, x: Tensor) -> Tensor:
        """Tokens × concepts."""

    def concept_weights(self) -> Tensor:
        """Concepts × classes."""


class PlusMethod:
    def __init__(self, model: ParcusPlus) -> None:
        self.model, self.bias = model, model.bias
        self.contributions, self.matches = model.contributions, model.matches

    @classmethod
    def fit(
        cls, train: Labelled, weights: Tensor, validation: Labelled | None, seed: int, device: str
    ) -> Method:
        return cls(fit_plus(*train, validation, text_weights=weights))

    @classmethod
    def restore(cls, state: Mapping[str, Tensor]) -> Method:
        model = ParcusPlus(*reversed(state["prototypes"].shape))
        model.load_state_dict(state)
        return cls(model)

    def concept_weights(self) -> Tensor:
        return self.model.weights.diag()


class PaperMethod:
    """The paper's model has no bias. Here one stands for its threshold, chosen on validation."""

    def __init__(self, model: Parcus, bias: Tensor) -> None:
        self.model, self.bias = model.double().requires_grad_(False).eval(), bias.double()

    @classmethod
    def fit(
        cls, train: Labelled, weights: Tensor, validation: Labelled | None, seed: int, device: str
    ) -> Method:
        """With a validation set, the best of Table 2's grid; without, one fixed configuration."""
        if not torch.allclose(weights, torch.ones_like(weights)):
            raise ValueError("The paper's method can't weigh texts within a class. Use 'plus'.")
        texts, labels = train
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
        assert isinstance(model, Parcus)
        return cls(model, bias)

    @classmethod
    def restore(cls, state: Mapping[str, Tensor]) -> Method:
        prototypes, dimensions = state["prototypes"].shape
        model = Parcus(dimensions, len(state["linear.weight"]), prototypes).double()
        model.load_state_dict({name: x for name, x in state.items() if name != "bias"})
        return cls(model, state["bias"])

    def contributions(self, texts: Texts) -> Tensor:
        return self.model.token_logits(texts.vectors.double())

    def matches(self, x: Tensor) -> Tensor:
        cosines = self.model.similarity(x.double())
        return torch.cat([cosines, -cosines], dim=1)

    def concept_weights(self) -> Tensor:
        return self.model.linear.weight.T[: 2 * len(self.model.prototypes)]


METHODS: dict[str, type[PlusMethod] | type[PaperMethod]] = {
    "plus": PlusMethod,
    "paper": PaperMethod,
}
