"""parcus-plus: one concept a class, and a decision that is a sum over the tokens."""

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.texts import Texts

HEADROOM = 1.5  # a match counts up to this far above the knee
LONG = 4  # times the usual length


class ParcusPlus(TextModel):
    """A class's logit is its concept's match, pooled over the text, plus a sentence-level term.

    `parcus.plus.fit` sets the buffers. They are float64, so that a text gets the same
    probabilities in any batch.
    """

    centre: Tensor  # the mean training token
    prototypes: Tensor  # scaled so that the training tokens' matches have a spread of 1
    resting: Tensor  # each prototype's product with the mean unhighlighted token
    sharpness: Tensor
    knee: Tensor  # the match at which a token's gate is half open
    usual_length: Tensor  # of a training text, in tokens
    sentence_centre: Tensor
    sentence: Tensor
    weights: Tensor  # of each class's concept
    bias: Tensor

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        shapes = {
            **dict.fromkeys(("centre", "sentence_centre"), (dimensions,)),
            **dict.fromkeys(("prototypes", "sentence"), (classes, dimensions)),
            **dict.fromkeys(("resting", "weights", "bias"), (classes,)),
            **dict.fromkeys(("sharpness", "knee", "usual_length"), ()),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def directions(self, x: Tensor) -> Tensor:
        """Centred unit vectors. A zeroed token stays zero."""
        return F.normalize(x - self.centre.to(x.dtype)) * x.any(1, keepdim=True)

    def matches(self, x: Tensor) -> Tensor:
        """Tokens × concepts, in standard deviations above an unhighlighted token."""
        x = x.double()
        return (self.directions(x) @ self.prototypes.T - self.resting) * x.any(1, keepdim=True)

    def terms(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """Each token's part of the concept term and of the sentence term: tokens × classes."""
        x, owners = texts.vectors.double(), texts.owners
        matches = self.matches(x)
        # Below the knee this is the paper's exponential gate, and so pools to a soft maximum.
        # Above it the gate levels off, so that one word doesn't outvote a long text.
        # In a text far longer than the training texts it is sharper, lest the evidence drown.
        excess = (texts.lengths / (LONG * self.usual_length)).clamp(min=1).log()
        sharpness = self.sharpness * (1 + excess[owners, None] / 2)
        gates = (sharpness * (matches - self.knee)).clamp(min=-300).sigmoid()
        concept = matches.minimum(self.knee + HEADROOM) * gates / sums(texts, gates)[owners]
        norms = sums(texts, x).norm(dim=1).clamp(min=1e-12)[owners, None]
        centring = self.sentence @ self.sentence_centre / texts.lengths[owners, None]
        return concept, x @ self.sentence.T / norms - centring

    def contributions(self, texts: Texts) -> Tensor:
        concept, sentence = self.terms(texts)
        return self.weights * concept + sentence

    def forward(self, texts: Texts) -> Tensor:
        blocks = (sums(block, self.contributions(block)) for _, block in texts.blocks(4096))
        return torch.cat(list(blocks)) + self.bias


def sums(texts: Texts, values: Tensor) -> Tensor:
    """As `Texts.sum`, but adding in token order, whatever else is in the batch."""
    return values.new_zeros(len(texts), values.shape[1]).index_add_(0, texts.owners, values)
