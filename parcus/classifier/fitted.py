"""The third station of a fit: a model that predicts and explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from parcus.classifier.concepts import Concept, Concepts, nearest_words
from parcus.classifier.descriptions import ClassPrior, ignoring
from parcus.classifier.explanation import Explanation, explain_tokens
from parcus.classifier.inputs import Inputs
from parcus.classifier.labels import LabelFormat
from parcus.classifier.paper import PaperModel, fit_paper
from parcus.classifier.plus.fit import fit
from parcus.classifier.plus.likelihood import Likelihood, likelihood_for
from parcus.classifier.plus.model import ParcusPlus, pieces, sentence_vectors, sums
from parcus.classifier.plus.review import HeldOut, Thresholds, closeness
from parcus.classifier.tensors import Cache, Tensors, Vectoriser
from parcus.data.example import Label
from parcus.encoding.encoder import Encoder, Layers, load_encoder
from parcus.models.texts import Texts

ACCURACY = 0.95  # that `needs_review` aims at, unless another is asked for
UNTRIED = "this model was never tried on held-out texts. Fit the method 'plus' on labelled texts."


class EncoderSpec(NamedTuple):
    """Which encoder a model was fitted with, and how that encoded."""

    name: str
    layers: Layers
    prose: bool
    prompt: str
    weights: str  # a digest
    tokenizer: str | None = None  # likewise. The first saved models have none

    @classmethod
    def of(cls, x: Encoder) -> Self:
        return cls(x.name, x.layers, x.prose, x.prompt, x.weights_digest, x.tokenizer_digest)

    def load(self, device: str) -> Encoder:
        encoder = load_encoder(self.name, self.layers, device, self.prose, self.prompt)
        if encoder.weights_digest != self.weights:
            difference = "other weights"
        elif self.tokenizer not in (None, encoder.tokenizer_digest):
            difference = "another tokenizer"
        else:
            return encoder
        raise ValueError(
            f"The encoder {self.name!r} has {difference} than this model was fitted with. "
            "Pass the original as the encoder when you load the model, or fit again."
        )


class Predictions(NamedTuple):
    """A row a text."""

    logits: Tensor
    probabilities: Tensor
    decisions: Tensor
    closeness: Tensor
    needs_review: Tensor
    contrast: Tensor  # logits times this are the log-odds that an explanation shares out


@dataclass(frozen=True)
class FittedModel:
    """A text's logits are the network's `bias` plus its tokens' `contributions`."""

    network: ParcusPlus | PaperModel
    held_out: HeldOut
    format: LabelFormat
    encoder: EncoderSpec
    concept_words: list[list[str]]
    # As they were given.
    descriptions: dict[Label, str]
    words: dict[Label, list[str]]
    ignore: list[str]
    class_prior: ClassPrior

    @classmethod
    def fit(
        cls, inputs: Inputs, tensors: Tensors, vectoriser: Vectoriser, seed: int, device: str
    ) -> Self:
        network: ParcusPlus | PaperModel
        if inputs.method == "plus":
            network, held_out = fit(tensors.train, tensors.validation, tensors.log_prior)
        else:
            network = fit_paper(tensors, seed, device)
            held_out = HeldOut.empty(vectoriser.encoder.dimensions)

        vocabulary = vectoriser.pack(tensors.vocabulary)
        matches = torch.cat([network.concept_matches(x) for _, x in pieces(vocabulary)])
        concept_words = nearest_words(tensors.vocabulary, matches.numpy(), vectoriser.encoder)
        for label, given in inputs.words.items():  # only "plus" takes them: a concept a class
            nearest = concept_words[inputs.format.classes.index(label)]
            nearest[:] = dict.fromkeys([*map(str.lower, given), *nearest])
        return cls(
            network=network,
            held_out=held_out,
            format=inputs.format,
            encoder=EncoderSpec.of(vectoriser.encoder),
            concept_words=concept_words,
            descriptions=inputs.descriptions,
            words=inputs.words,
            ignore=inputs.ignore,
            class_prior=inputs.class_prior,
        )

    @property
    def method(self) -> str:
        return "plus" if isinstance(self.network, ParcusPlus) else "paper"

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_for(self.format.multilabel)

    def vectoriser(self, device: str = "cpu", cache: Cache = False) -> Vectoriser:
        return Vectoriser(self.encoder.load(device), cache, ignoring(self.ignore))

    def predict(self, texts: Sequence[str], vectoriser: Vectoriser, accuracy: float) -> Predictions:
        thresholds, parts = self.held_out.thresholds(accuracy), []
        for encoded in vectoriser.chunks(texts or [""]):
            for _, block in vectoriser.pack(encoded).blocks(2048):
                parts.append(self._decide(block, self.network.contributions(block), thresholds))
        return Predictions(
            *(torch.cat(column)[: len(texts)] for column in zip(*parts, strict=True))
        )

    def explain(
        self, texts: Sequence[str], vectoriser: Vectoriser, accuracy: float, label: Label = None
    ) -> Iterator[Explanation]:
        """Of each text's decision, or of the class `label`."""
        thresholds = self.held_out.thresholds(accuracy)
        for encoded in vectoriser.chunks(texts):
            for tokens in encoded:
                text = vectoriser.pack([tokens])
                contributions = self.network.contributions(text)
                prediction = self._decide(text, contributions, thresholds)
                yield explain_tokens(
                    tokens,
                    contributions.numpy(),
                    baselines=(self.network.bias if len(tokens) else self.network.prior).numpy(),
                    probabilities=prediction.probabilities[0].numpy(),
                    contrast=prediction.contrast[0].numpy(),
                    needs_review=bool(prediction.needs_review),
                    format=self.format,
                    label=label,
                )

    def decide(
        self, totals: Tensor, sentences: Tensor, lengths: Tensor, thresholds: Thresholds
    ) -> Predictions:
        """From each text's summed contributions. An exported graph is traced from this."""
        dtype, has_evidence = totals.dtype, lengths > 0
        bias, prior = self.network.bias.to(dtype), self.network.prior.to(dtype)
        logits = torch.where(has_evidence[:, None], totals + bias, prior)
        probabilities = self.likelihood.probabilities(logits)
        decisions = self.likelihood.decisions(probabilities)
        contrast = decisions.to(dtype)
        if not self.format.multilabel:
            runner_up = self.likelihood.decisions(torch.where(decisions, -torch.inf, logits))
            contrast = contrast - runner_up.to(dtype)
        near = closeness(sentences, self.held_out.means.to(dtype))
        near = torch.where(has_evidence, near, -torch.inf)
        passes = thresholds.are_reached(self.likelihood.confidence(probabilities), near)
        return Predictions(logits, probabilities, decisions, near, ~passes, contrast)

    def review_caveat(self, accuracy: float) -> str:
        if self.held_out.thresholds(accuracy).is_promised:
            return ""
        texts = len(self.held_out.right)
        why = f"its {texts:,} held-out texts don't show it. More labels may." if texts else UNTRIED
        return (
            f"needs_review can't promise an accuracy of {100 * accuracy:g}%: {why} "
            "It goes by the probabilities instead."
        )

    def concepts(self, words: int) -> Concepts:
        weights = self.network.concept_weights()
        leads = weights.amax(1) if self.format.multilabel else weights.amax(1) - weights.amin(1)
        return Concepts(
            Concept(self.format.classes[int(row.argmax())], nearest[:words], lead.item())
            for row, nearest, lead in zip(weights, self.concept_words, leads, strict=True)
            if self.method == "plus" or lead >= leads.max() / 20  # L1 switches many off
        )

    def _decide(self, texts: Texts, contributions: Tensor, thresholds: Thresholds) -> Predictions:
        totals = sums(texts, contributions)
        return self.decide(totals, sentence_vectors(texts), texts.lengths, thresholds)
