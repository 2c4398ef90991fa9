"""The third step of a fit: a model that predicts and explains."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.devices import flat_memory, one_thread
from parcus.classifier.concepts import Concept, Concepts, nearest_words
from parcus.classifier.explanation import Explanation, explain_tokens
from parcus.classifier.goal import Goal
from parcus.classifier.inputs.arguments import listed
from parcus.classifier.inputs.checked import Inputs
from parcus.classifier.inputs.descriptions import ClassPrior, ignoring
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.likelihood import Likelihood, likelihood_for
from parcus.classifier.paper import PaperModel, fit_paper
from parcus.classifier.plus.fit import fit
from parcus.classifier.plus.model import ParcusPlus, pieces, sentence_vectors, sums
from parcus.classifier.plus.tuned_encoder import LayerChanges
from parcus.classifier.plus.tuning import fine_tune
from parcus.classifier.review import HeldOut, Thresholds, Watch, closeness
from parcus.classifier.tensors import Cache, Tensors, Vectoriser
from parcus.data.example import Label
from parcus.encoding.encoder import Encoder, Layers, load_encoder
from parcus.models.texts import Texts

SMALL_FIT = 4000  # vectors. With fewer, further threads would only spin while they wait
UNTRIED = "this model was never tested on held-out texts. Fit the method 'plus' on labelled texts."


class EncoderSpec(NamedTuple):
    """Which encoder a model was fitted with, and how that encoded."""

    name: str
    layers: Layers
    prose: bool
    prompt: str
    weights: str  # a digest
    tokenizer: str | None = None  # likewise. The first saved models have none
    pooling: str | None = None  # None is the mean

    @classmethod
    def of(cls, x: Encoder) -> Self:
        digests = (x.weights_digest, x.tokenizer_digest)
        pooling = None if x.pooling == "mean" else x.pooling
        return cls(x.name, x.layers, x.prose, x.prompt, *digests, pooling)

    def load(self, device: str) -> Encoder:
        pooling = self.pooling or "mean"
        encoder = load_encoder(self.name, self.layers, device, self.prose, self.prompt, pooling)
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
    """One row per text."""

    logits: Tensor
    probabilities: Tensor
    decisions: Tensor
    closeness: Tensor
    needs_review: Tensor
    contrast: Tensor  # logits times this are the log-odds that an explanation divides up
    sentences: Tensor


class ReviewRule(NamedTuple):
    thresholds: Thresholds
    watches: list[Watch]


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
    common_words: list[str] | None = None  # of the training texts. Older models have none
    sampling_doubt: str = ""  # why an evaluation found that the labels aren't a random sample
    layer_changes: LayerChanges | None = None  # if the encoder's top layers were fine-tuned

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        tensors: Tensors,
        vectoriser: Vectoriser,
        seed: int,
        device: str,
        with_words: bool,
    ) -> Self:
        """A model that only predicts, as in cross-validation, is faster to fit without words."""
        network: ParcusPlus | PaperModel
        if inputs.method == "plus":
            network, held_out, changes = _fit_plus(inputs, tensors, vectoriser, seed)
        else:
            network = fit_paper(tensors, seed, device)
            held_out, changes = HeldOut.empty(vectoriser.encoder.dimensions), None

        words = _concept_words(network, inputs, tensors, vectoriser) if with_words else []
        return cls(
            network=network,
            held_out=held_out,
            format=inputs.format,
            encoder=EncoderSpec.of(vectoriser.encoder),
            concept_words=words,
            descriptions=inputs.descriptions,
            words=inputs.words,
            ignore=inputs.ignore,
            class_prior=inputs.class_prior,
            common_words=inputs.common_words() if with_words else None,
            layer_changes=changes,
        )

    @property
    def method(self) -> str:
        return "plus" if isinstance(self.network, ParcusPlus) else "paper"

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_for(self.format.multilabel)

    def vectoriser(self, device: str = "cpu", cache: Cache = False) -> Vectoriser:
        frozen = Vectoriser(self.encoder.load(device), cache, ignoring(self.ignore))
        return frozen.tuned(self.layer_changes)

    def predict(self, texts: Sequence[str], vectoriser: Vectoriser, goal: Goal) -> Predictions:
        rule, parts = self.review_rule(goal), []
        for encoded in vectoriser.chunks(texts or [""]):
            for _, block in vectoriser.pack(encoded).blocks(2048):
                parts.append(self._decide(block, self.network.contributions(block), rule))
        return Predictions(
            *(torch.cat(column)[: len(texts)] for column in zip(*parts, strict=True))
        )

    def explain(
        self, texts: Sequence[str], vectoriser: Vectoriser, goal: Goal, label: Label = None
    ) -> Iterator[Explanation]:
        """Explains each text's decision, or else the class `label`."""
        rule = self.review_rule(goal)
        for encoded in vectoriser.chunks(texts):
            for tokens in encoded:
                text = vectoriser.pack([tokens])
                contributions = self.network.contributions(text)
                prediction = self._decide(text, contributions, rule)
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
        self, totals: Tensor, sentences: Tensor, lengths: Tensor, rule: ReviewRule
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
        class_means = self.held_out.means.to(dtype)
        sentences = F.normalize(sentences[:, : class_means.shape[1]])  # without a tuned half
        similarity = closeness(sentences, class_means)
        similarity = torch.where(has_evidence, similarity, -torch.inf)
        needs_review = ~rule.thresholds.are_reached(
            self.likelihood.confidence(probabilities), similarity
        )
        for column, probability, _, _ in rule.watches:
            may_be_missed = ~decisions[:, column] & (probabilities[:, column] >= probability)
            needs_review = needs_review | may_be_missed
        return Predictions(
            logits, probabilities, decisions, similarity, needs_review, contrast, sentences
        )

    def class_shares(self) -> list[float]:
        return self.network.prior.softmax(0).tolist()

    def review_rule(self, goal: Goal) -> ReviewRule:
        watches = self.held_out.watches(goal.recall_by_column(self.format.classes))
        return ReviewRule(self.held_out.thresholds(goal.accuracy), watches)

    def review_caveat(self, goal: Goal) -> str:
        goal.check_classes(self.format.classes)
        thresholds, watches = self.review_rule(goal)
        sentences, texts = [], len(self.held_out.right)
        if self.sampling_doubt:
            sentences.append(f"needs_review can't promise an accuracy. {self.sampling_doubt}")
        elif not thresholds.is_promised:
            why = (
                f"its {texts:,} held-out texts don't show it. More labels may."
                if texts
                else UNTRIED
            )
            sentences.append(
                f"needs_review can't promise an accuracy of {100 * goal.accuracy:g}%: {why} "
                "It marks the texts whose predicted probability is lower than that instead."
            )
        unsure = [x for x in watches if x.shown < x.wanted]
        if unsure:
            missed = [f"{1 - x.shown:.0%} of {self.format.classes[x.column]!r}" for x in unsure]
            sentences.append(
                f"Up to {listed(missed)} may pass review as something else: there are too few "
                "labels to promise a lower share."
            )
        return " ".join(sentences)

    def concepts(self, words: int) -> Concepts:
        weights = self.network.concept_weights()
        leads = weights.amax(1) if self.format.multilabel else weights.amax(1) - weights.amin(1)
        return Concepts(
            Concept(self.format.classes[int(row.argmax())], nearest[:words], lead.item())
            for row, nearest, lead in zip(weights, self.concept_words, leads, strict=True)
            if self.method == "plus" or lead >= leads.max() / 20  # L1 switches many off
        )

    def _decide(self, texts: Texts, contributions: Tensor, rule: ReviewRule) -> Predictions:
        totals = sums(texts, contributions)
        return self.decide(totals, sentence_vectors(texts), texts.lengths, rule)


def _fit_plus(
    inputs: Inputs, tensors: Tensors, vectoriser: Vectoriser, seed: int
) -> tuple[ParcusPlus, HeldOut, LayerChanges | None]:
    train, validation, encoder = tensors.train, tensors.validation, vectoriser.encoder
    with encoder.lock, flat_memory():
        tuning = fine_tune(train, tensors.strings, encoder, inputs.fine_tune, seed)
    if tuning:
        train = replace(train, tuned_scores=tuning.held_out_scores)
    if tuning and validation:
        texts = [example.text for example in inputs.validation]
        both_halves = vectoriser.tuned(tuning.changes).sentence_vectors(texts)
        sentences = F.normalize(both_halves[:, encoder.dimensions :])
        validation = replace(validation, tuned_scores=tuning.term.scores(sentences))

    changes, tuned_term = (tuning.changes, tuning.term) if tuning else (None, None)
    is_small = len(train.texts.rows) + len(train.unlabelled) < SMALL_FIT
    with one_thread() if is_small else nullcontext():
        network, held_out = fit(train, validation, tensors.log_prior, tuned_term=tuned_term)
    return network, held_out, changes


def _concept_words(
    network: ParcusPlus | PaperModel, inputs: Inputs, tensors: Tensors, vectoriser: Vectoriser
) -> list[list[str]]:
    vocabulary = vectoriser.pack(tensors.vocabulary)
    matches = torch.cat([network.concept_matches(x) for _, x in pieces(vocabulary)])
    # Even a highlighted word may be a password, unless the encoder knows it as a whole word.
    nameable = set(filter(vectoriser.encoder.knows_whole, inputs.given_words()))
    concept_words = nearest_words(tensors.vocabulary, matches.numpy(), nameable)
    for label, given in inputs.words.items():  # only "plus" takes them, with one concept per class
        nearest = concept_words[inputs.format.classes.index(label)]
        nearest[:] = dict.fromkeys([*map(str.lower, given), *nearest])
    return concept_words
