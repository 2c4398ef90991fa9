"""What the trainer asks of a model."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus.models.texts import Texts


class TextModel(nn.Module):
    """Maps `condense(texts)` to one row of logits per text.

    Models train in parallel if they have the same shapes and the same `structure`. So a setting
    is either a buffer or a part of `structure`. Shapes may differ in a model that `pads`: one where
    units whose weights are all zero change nothing, and stay zero.
    """

    structure: Hashable = ()
    pads: ClassVar[bool] = False

    @classmethod
    def for_data(cls, train: Texts, classes: int, **settings: Any) -> Self:
        return cls(train.dimensions, classes, **settings)

    def condense(self, texts: Texts) -> Texts:
        """The part of the model that has nothing to learn, and so is computed once."""
        return texts

    def perturb(self, batch: Texts, generator: torch.Generator) -> Texts:
        """Training-time noise."""
        return batch

    def penalty(self) -> Tensor | float:
        return 0.0

    def loss(self, texts: Texts, labels: Tensor) -> Tensor:
        return F.cross_entropy(self(texts), labels) + self.penalty()


def project(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T`. In this order, `torch.vmap` makes one product of all models' weights."""
    return (weight @ x.T).T
