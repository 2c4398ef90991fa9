"""parcus-plus: concepts that match words, and a decision that is a sum over the tokens."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.texts import Texts

HEADROOM = 1.5  # a match counts up to this far above the knee, so that no word decides alone
LONG_TEXT = 4  # times the usual length. Beyond it the gate sharpens, to keep one sentence visible
BLOCK_TOKENS = 4096
TOKENS_AT_ONCE = 512  # so that a book is never held in float64

AddUp = Callable[[Tensor], Tensor]  # from one row per token to one row per text


class ParcusPlus(TextModel):
    """A class's logit is its concepts' matches, pooled over the text, plus a sentence-level term.

    `parcus.classifier.plus.fit` sets the buffers. They are float64, so that a text gets the same
    probabilities in any batch.
    """

    centre: Tensor  # the mean training token
    prototypes: Tensor  # scaled so that the training tokens' matches have a spread of about 1
    resting: Tensor  # each prototype's product with the mean unhighlighted token
    sharpness: Tensor
    knee: Tensor  # for each concept, the match at which a token's gate is half open
    usual_length: Tensor  # of a training text, in tokens
    weights: Tensor  # concepts × classes
    sentence_centre: Tensor
    sentence: Tensor
    rescales: Tensor  # 1 brings a centred sentence vector to unit length. Format 1 has 0
    bias: Tensor
    prior: Tensor  # the logits of a text without tokens

    def __init__(self, dimensions: int, classes: int, concepts: int | None = None) -> None:
        super().__init__()
        concepts = concepts or classes
        shapes = {
            **dict.fromkeys(("centre", "sentence_centre"), (dimensions,)),
            **dict.fromkeys(("resting", "knee"), (concepts,)),
            **dict.fromkeys(("bias", "prior"), (classes,)),
            **dict.fromkeys(("sharpness", "usual_length", "rescales"), ()),
            "prototypes": (concepts, dimensions),
            "weights": (concepts, classes),
            "sentence": (classes, dimensions),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> Self:
        concepts, dimensions = state["prototypes"].shape
        model = cls(dimensions, len(state["bias"]), concepts)
        model.load_state_dict(state)
        return model.eval()

    def matches(self, x: Tensor) -> Tensor:
        """Tokens × concepts, in standard deviations above an unhighlighted token."""
        centred = x.to(self.centre.dtype) - self.centre
        length = centred.norm(dim=1, keepdim=True).clamp(min=1e-12)
        return (centred @ self.prototypes.T / length - self.resting).where(has_vector(x), 0)

    def gated(self, matches: Tensor, text_index: Tensor, lengths: Tensor, add_up: AddUp) -> Tensor:
        """Each token's part of each concept's pooled match, for the first concepts or all."""
        # Below the knee this is the paper's exponential gate, and so pools to a soft maximum.
        # Above it the gate levels off, so that one word doesn't outweigh a long text.
        # In a text far longer than the training texts it is sharper, or the evidence would be lost.
        excess = (lengths / (LONG_TEXT * self.usual_length)).clamp(min=1).log()
        sharpness = (self.sharpness * (1 + excess / 2)).to(matches.dtype)[text_index, None]
        knee = self.knee[: matches.shape[1]].to(matches.dtype)
        gates = 1 / (1 + (sharpness * (knee - matches)).clamp(max=_steepest(matches)).exp())
        return matches.minimum(knee + HEADROOM) * gates / add_up(gates)[text_index]

    def terms(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """Each token's part of each concept's match, and of each class's sentence term."""
        matches = torch.cat([self.matches(x) for _, x in pieces(texts)])
        concepts = self.gated(matches, texts.text_index, texts.lengths, partial(sums, texts))
        return concepts, _SentenceParts(self.sentence_centre, self.sentence, self.rescales).of(
            texts
        )

    def contributions(self, texts: Texts) -> Tensor:
        concepts, sentence = self.terms(texts)
        return concepts @ self.weights + sentence

    def contributions_alone(self, x: Tensor) -> Tensor:
        """The same for one text's vectors, in steps that an exported graph can take."""
        text_index = torch.zeros_like(x[:, 0], dtype=torch.long)
        add_up = partial(torch.sum, dim=0, keepdim=True)
        concepts = self.gated(self.matches(x), text_index, add_up(torch.ones_like(x[:, 0])), add_up)
        sentence = _SentenceParts(self.sentence_centre, self.sentence, self.rescales)
        return concepts @ self.weights + sentence.alone(x)

    def concept_matches(self, x: Tensor) -> Tensor:
        """To a user, a class has one concept: those from its labels and highlights together."""
        return self.matches(x) @ self.weights.clamp(min=1e-12)

    def concept_weights(self) -> Tensor:
        """Those concepts × classes."""
        return self.weights.sum(0).clamp(min=1e-12).diag()

    def forward(self, texts: Texts) -> Tensor:
        blocks = [sums(block, self.contributions(block)) for _, block in texts.blocks(BLOCK_TOKENS)]
        return torch.where(texts.lengths[:, None] > 0, torch.cat(blocks) + self.bias, self.prior)


class TunedPlus(ParcusPlus):
    """Has a second sentence term, on vectors from fine-tuned layers.

    Each token's vector has two halves: the frozen one, and the tuned one.
    """

    tuned_centre: Tensor
    tuned_sentence: Tensor

    def __init__(self, dimensions: int, classes: int, concepts: int | None = None) -> None:
        super().__init__(dimensions, classes, concepts)
        self.register_buffer("tuned_centre", torch.zeros_like(self.sentence_centre))
        self.register_buffer("tuned_sentence", torch.zeros_like(self.sentence))

    def contributions(self, texts: Texts) -> Tensor:
        frozen, tuned = (replace(texts, table=half) for half in texts.table.chunk(2, dim=1))
        term = _SentenceParts(self.tuned_centre, self.tuned_sentence, self.rescales)
        return super().contributions(frozen) + term.of(tuned)

    def contributions_alone(self, x: Tensor) -> Tensor:
        frozen, tuned = x.chunk(2, dim=1)
        term = _SentenceParts(self.tuned_centre, self.tuned_sentence, self.rescales)
        return super().contributions_alone(frozen) + term.alone(tuned)


class _SentenceParts(NamedTuple):
    """Divides a sentence term among the tokens."""

    centre: Tensor
    directions: Tensor
    rescales: Tensor

    def of(self, texts: Texts) -> Tensor:
        products, totals = [], self.centre.new_zeros(len(texts), texts.dimensions)
        for text_index, x in pieces(texts):
            products.append(x @ self.directions.T)
            totals.index_add_(0, text_index, x)
        return self._parts(torch.cat(products), totals, texts.text_index, texts.lengths)

    def alone(self, x: Tensor) -> Tensor:
        text_index = torch.zeros_like(x[:, 0], dtype=torch.long)
        length = torch.ones_like(x[:, 0]).sum(0, keepdim=True)
        return self._parts(x @ self.directions.T, x.sum(0, keepdim=True), text_index, length)

    def _parts(
        self, products: Tensor, totals: Tensor, text_index: Tensor, lengths: Tensor
    ) -> Tensor:
        norms = totals.norm(dim=1, keepdim=True).clamp(min=1e-12)
        distances = (totals / norms - self.centre).norm(dim=1, keepdim=True)
        centring = self.directions @ self.centre / lengths[text_index, None]
        scale = distances.clamp(min=1e-6) ** self.rescales
        return (products / norms[text_index] - centring) / scale[text_index]


def sums(texts: Texts, values: Tensor) -> Tensor:
    """As `Texts.sum`, but adding in token order, whatever else is in the batch."""
    return values.new_zeros(len(texts), values.shape[1]).index_add(0, texts.text_index, values)


def pieces(texts: Texts) -> Iterator[tuple[Tensor, Tensor]]:
    """A few tokens at a time: their texts, and their vectors in float64."""
    parts = zip(
        texts.text_index.split(TOKENS_AT_ONCE), texts.rows.split(TOKENS_AT_ONCE), strict=True
    )
    return ((text_index, texts.table.index_select(0, rows).double()) for text_index, rows in parts)


def sentence_vectors(texts: Texts) -> Tensor:
    """Each text's mean token, at unit length."""
    totals = torch.zeros(len(texts), texts.dimensions, dtype=torch.float64)
    for text_index, x in pieces(texts):
        totals.index_add_(0, text_index, x)
    return F.normalize(totals)


def has_vector(x: Tensor) -> Tensor:
    """A placeholder's vector is zero."""
    return x.norm(dim=1, keepdim=True) > 0


def _steepest(matches: Tensor) -> int:
    """The largest exponent under which a gate, and its gradient, stay above zero."""
    return 300 if matches.dtype == torch.float64 else 30
