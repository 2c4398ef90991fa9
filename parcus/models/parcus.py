"""PARCUS: section 3 of Errica et al. 2020, equation by equation."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus.models.base import TextModel, project
from parcus.models.texts import Texts

FEATURES = ("match", "opposite", "and", "or", "xor")
RELEASED_FEATURES = FEATURES[:4]  # XOR is OR minus AND, so the released code leaves it out


def gate(similarity: Tensor, a: Tensor | float) -> Tensor:
    """Eq. 1: the probability of a match."""
    return a ** (similarity - 1)


class Parcus(TextModel):
    """The paper's model. Called on some texts, it returns their logits.

    Parameters
    ----------
    dimensions, classes : int
        The length of a token's vector, and the number of classes.
    prototypes : int, default=5
        The paper's N.
    a : float, default=100
        The sharpness of the gate in Eq. 1.
    boost : float, default=e
        The base of f in Eq. 8. In training, a highlighted token's vote is multiplied by it.
    l1 : float, default=0
        The L1 penalty on the linear layer's weights.
    features : sequence of str
        Some of "match", "opposite", "and", "or" and "xor". By default all but the last.
    bias : bool, default=False
        Whether the linear layer has a bias.

    Examples
    --------
    >>> texts = Texts.pack([torch.randn(3, 8), torch.randn(5, 8)])
    >>> Parcus(dimensions=8, classes=2)(texts).shape
    torch.Size([2, 2])
    """

    a: Tensor
    boost: Tensor
    l1: Tensor

    def __init__(
        self,
        dimensions: int,
        classes: int,
        prototypes: int = 5,
        a: float = 100.0,
        boost: float = math.e,
        l1: float = 0.0,
        features: Sequence[str] = RELEASED_FEATURES,
        bias: bool = False,
    ) -> None:
        super().__init__()
        if not features or set(features) - set(FEATURES):
            raise ValueError(f"features must be some of {FEATURES}, not {features}.")
        if a <= 1 or prototypes < 1:
            raise ValueError(f"Need a > 1 and at least one prototype, not {a} and {prototypes}.")
        self.kinds = self.structure = tuple(features)
        self.prototypes = nn.Parameter(torch.rand(prototypes, dimensions))
        self.linear = nn.Linear(len(self.feature_names()), classes, bias=bias)
        for name, value in {"a": a, "boost": boost, "l1": l1}.items():
            self.register_buffer(name, torch.tensor(float(value)))

    def similarity(self, x: Tensor) -> Tensor:
        """Cosines, tokens × prototypes. A zero vector has cosine 0."""
        return project(F.normalize(x, dim=-1), F.normalize(self.prototypes, dim=-1))

    def gate(self, similarity: Tensor) -> Tensor:
        return gate(similarity, self.a)

    def features(self, x: Tensor) -> Tensor:
        """Eq. 2 to 5: each token's matches, and their logical combinations."""
        d = self.similarity(x)
        match = self.gate(d)
        all_, any_ = match.min(-1, keepdim=True).values, match.max(-1, keepdim=True).values
        columns = (match, self.gate(-d), all_, any_, any_ - all_)
        return torch.cat([columns[FEATURES.index(kind)] for kind in self.kinds], dim=-1)

    def token_logits(self, x: Tensor) -> Tensor:
        """Eq. 6: each token's own prediction."""
        return self.linear(self.features(x))

    def forward(self, texts: Texts) -> Tensor:
        """Eq. 8 in training and Eq. 7 otherwise, before the softmax."""
        y = self.token_logits(texts.vectors)
        if self.training:
            y = y * self.emphasis(texts, y)[:, None]
        return texts.sum(y)

    def emphasis(self, texts: Texts, token_logits: Tensor) -> Tensor:
        """f(r) of Eq. 8, for each token. The paper's ignores the logits."""
        return self.boost**texts.highlighted

    def penalty(self) -> Tensor:
        return self.l1 * self.linear.weight.abs().sum()

    def feature_names(self) -> list[str]:
        numbers = range(1, len(self.prototypes) + 1)
        each = {kind: [f"{kind} {k}" for k in numbers] for kind in ("match", "opposite")}
        return [name for kind in self.kinds for name in each.get(kind, [kind.upper()])]
