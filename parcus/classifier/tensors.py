"""The second step of a fit: the checked inputs as tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from parcus._utils.devices import flat_memory
from parcus._utils.progress import ProgressBar
from parcus.classifier.duplicates import duplicate_groups
from parcus.classifier.inputs.arguments import listed
from parcus.classifier.inputs.checked import Inputs
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.plus.calibration import label_log_prior
from parcus.classifier.plus.model import sentence_vectors
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.plus.tuned_encoder import LayerChanges, tuned_encoder
from parcus.data.example import Example, classes_in, whole_words
from parcus.encoding.cache import VectorCache, in_memory
from parcus.encoding.encoder import Encoder
from parcus.encoding.names import MULTILINGUAL_ENCODER
from parcus.encoding.tokens import Tokens
from parcus.encoding.windows import chunks, without
from parcus.models.texts import Texts

Cache = bool | Literal["memory"]  # True is on disk
WORDS_FROM = 300  # unlabelled texts, which lend their words to a class that has no texts


@dataclass(frozen=True)
class Vectoriser:
    """The classifier's way from texts to token vectors."""

    encoder: Encoder
    cache: Cache
    ignored: str  # a pattern. The encoder never sees these words

    def chunks(self, texts: Sequence[str]) -> Iterator[list[Tokens]]:
        encode = in_memory(self.encoder).encode if self.cache else self.encoder.encode
        if self.cache in (True,):  # no other value may write a text to disk
            # Apart from the experiments' vectors, which are rounded differently.
            encode = VectorCache(self.encoder, suffix="-classifier").encode
        with ProgressBar("Encoding", "text", len(texts)) as progress:
            for chunk in chunks(texts):
                with flat_memory():
                    encoded = encode([without(text, self.ignored) for text in chunk])
                yield [replace(x, text=text) for x, text in zip(encoded, chunk, strict=True)]
                progress.update(len(chunk))

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        return [tokens for chunk in self.chunks(texts) for tokens in chunk]

    def sentence_vectors(self, texts: Sequence[str]) -> Tensor:
        """Without holding all token vectors in memory."""
        nothing = torch.zeros(0, self.encoder.dimensions).double()
        return torch.cat([nothing, *(sentence_vectors(self.pack(x)) for x in self.chunks(texts))])

    def tuned(self, changes: LayerChanges | None) -> "Vectoriser":
        """A tuned vectoriser has no cache, because its vectors are of no use to another model."""
        if changes is None:
            return self
        return Vectoriser(tuned_encoder(self.encoder, changes), False, self.ignored)

    def pack(self, encoded: Sequence[Tokens]) -> Texts:
        if not encoded:
            return Texts.pack([torch.zeros(1, self.encoder.dimensions)]).select(torch.arange(0))
        return Texts.pack([torch.from_numpy(tokens.vectors) for tokens in encoded])


class Tensors(NamedTuple):
    train: TrainingSet
    validation: TrainingSet | None
    strings: list[str]  # what was encoded for `train`: its texts, and then its descriptions
    log_prior: Tensor  # added to the logits
    vocabulary: list[Tokens]  # the texts whose words can name a concept
    cautions: list[str]  # what the encoder can't read


def to_tensors(inputs: Inputs, vectoriser: Vectoriser) -> Tensors:
    format = inputs.format
    # A word that is given for a class is a tiny example of it, all highlighted.
    given_words = [
        Example(word, name, ((0, len(word)),))
        for name, words in inputs.words.items()
        for word in words
    ]
    examples = inputs.examples + given_words
    encoded = vectoriser.encode([example.text for example in examples])
    train = _training_set(examples, encoded, format, vectoriser)
    described = vectoriser.encode([inputs.descriptions.get(name, "") for name in format.classes])
    strings = [without(tokens.text, vectoriser.ignored) for tokens in encoded + described]
    sample_weight, log_prior = _weights_and_prior(inputs, train.targets[: len(inputs.examples)])

    sentences, vocabulary = vectoriser.sentence_vectors(inputs.unlabelled), list(encoded)
    if not train.targets.any(0).all():
        vocabulary += described + vectoriser.encode(inputs.unlabelled[:WORDS_FROM])

    groups = duplicate_groups(inputs.examples)
    train = replace(
        train,
        sample_weight=torch.cat([sample_weight, sample_weight.new_ones(len(given_words))]),
        is_given_word=torch.arange(len(examples)) >= len(inputs.examples),
        descriptions=vectoriser.pack(described),
        unlabelled=sentences[sentences.any(1)],
        groups=torch.cat([torch.from_numpy(groups), train.groups[len(groups) :]]),
    )
    validation = None
    if inputs.validation:
        held_out = vectoriser.encode([example.text for example in inputs.validation])
        validation = _training_set(inputs.validation, held_out, format, vectoriser)
    cautions = _unknown_highlights(examples, encoded, vectoriser) + _unknown_classes(inputs, train)
    if vectoriser.encoder.name != MULTILINGUAL_ENCODER:
        advice = f"The encoder {MULTILINGUAL_ENCODER!r} knows most scripts and emoji."
        cautions = [f"{caution} {advice}" for caution in cautions]
    return Tensors(train, validation, strings, log_prior, vocabulary, cautions)


def _training_set(
    examples: list[Example], encoded: list[Tokens], format: LabelFormat, vectoriser: Vectoriser
) -> TrainingSet:
    highlights = [np.zeros((0, len(format.classes)), bool)]
    for example, tokens in zip(examples, encoded, strict=True):
        highlights.append(np.zeros((len(tokens), len(format.classes)), bool))
        for name in classes_in(example.label):
            # A highlight that names no class is for all of its text's.
            spans = [span for span, meant in example.marks if meant in (None, name)]
            highlights[-1][:, format.classes.index(name)] = tokens.marked(spans)
    by_class = torch.from_numpy(np.concatenate(highlights))
    texts = replace(vectoriser.pack(encoded), highlighted=by_class.any(1).float())
    targets = torch.from_numpy(format.indicators(example.label for example in examples))
    labels = targets if format.multilabel else targets.long().argmax(1)
    return replace(TrainingSet.of(texts, labels, len(format.classes)), highlights=by_class)


def _weights_and_prior(inputs: Inputs, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each text's weight within its class, and what weights and shares add to the logits."""
    weights = torch.tensor(inputs.sample_weight, dtype=torch.float64)
    given = inputs.class_prior if isinstance(inputs.class_prior, list) else None
    log_prior = targets.new_zeros(targets.shape[1])
    if inputs.format.multilabel:  # its fit follows the labels' shares by itself
        weights = weights / weights.mean()
        if given:
            in_training = (weights @ targets + 0.5) / (weights.sum() + 1)
            log_prior = targets.new_tensor(given).logit() - in_training.logit()
        return weights, log_prior

    if given:
        log_prior = targets.new_tensor(given).log()
    if inputs.method == "paper":
        if inputs.class_prior is not None:  # its training has already learned the labels' shares
            log_prior = log_prior - targets.sum(0).log()
    elif inputs.class_prior is None and not inputs.validation:  # which has its own shares
        is_sampled = torch.tensor([x.is_sampled for x in inputs.examples], dtype=torch.bool)
        log_prior = label_log_prior(targets, is_sampled)
    usual_weight = weights.mean().nan_to_num(1).item()
    class_weights = (weights @ targets / targets.sum(0)).nan_to_num(usual_weight)
    odds = class_weights * log_prior.exp()
    return weights / (targets @ class_weights), (odds / odds.mean()).log()


def _unknown_highlights(
    examples: list[Example], encoded: list[Tokens], vectoriser: Vectoriser
) -> list[str]:
    unknown = []
    for example, tokens in zip(examples, encoded, strict=True):
        text = without(example.text, vectoriser.ignored)
        starts, ends = tokens.offsets.T
        for start, end in whole_words(text, example.highlights):
            if not ((starts < end) & (ends > start)).any():
                unknown.append(repr(text[start:end]))
    names = listed(list(dict.fromkeys(unknown)))
    return [f"The encoder doesn't know these highlights, which are lost: {names}."] if names else []


def _unknown_classes(inputs: Inputs, train: TrainingSet) -> list[str]:
    tokens = train.texts.lengths.double() @ train.targets + train.descriptions.lengths
    with_text = {name for x in inputs.examples if x.text.strip() for name in classes_in(x.label)}
    with_text |= {name for name, text in inputs.descriptions.items() if text.strip()}
    with_text |= {name for name, words in inputs.words.items() if words}
    empty = [name for name, count in zip(inputs.format.classes, tokens, strict=True) if not count]
    blank = [name for name in empty if name not in with_text]
    if blank and not inputs.format.multilabel:
        raise ValueError(
            f"Every text of the class {blank[0]!r} is blank, and it has no description."
        )
    if not tokens.any():
        raise ValueError(
            f"The encoder knows no word of these texts. Try the encoder {MULTILINGUAL_ENCODER!r}."
        )
    unknown = [name for name in empty if name in with_text]
    return [f"The encoder knows no word of the classes {unknown}."] if unknown else []
