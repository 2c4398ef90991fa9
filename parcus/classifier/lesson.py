"""All that a classifier learns from, as tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from parcus.classifier.inputs import listed
from parcus.classifier.material import Material
from parcus.classifier.vectors import Vectoriser
from parcus.data.example import Example, classes_in, whole_words
from parcus.encoding.names import MULTILINGUAL_ENCODER
from parcus.encoding.tokens import Tokens
from parcus.models.texts import Texts
from parcus.plus.evidence import Extras
from parcus.plus.model import sentence_vectors
from parcus.portable.windows import without

Labelled = tuple[Texts, Tensor]
WORDS_FROM = 300  # unlabelled texts, which lend their words to a class that has no texts


class Lesson:
    def __init__(self, material: Material, vectoriser: Vectoriser) -> None:
        self.material, self.vectoriser = material, vectoriser
        target, guidance = material.target, material.guidance
        # A word that is given for a class is a tiny example of it, all highlighted.
        hints = [
            Example(word, name, ((0, len(word)),))
            for name, words in guidance.words.items()
            for word in words
        ]
        self.examples = material.examples + hints
        self.encoded, self.train = self._labelled(self.examples)
        self.validation = self._labelled(material.validation)[1] if material.validation else None
        self.members = torch.from_numpy(target.members(x.label for x in self.examples)).double()
        self.weights, log_odds = self._weighed(len(hints))
        self.vocabulary = list(self.encoded)  # the texts whose words can name a concept
        self.extras = Extras(log_odds=log_odds)
        if hints:
            is_hint = torch.arange(len(self.examples)) >= len(material.examples)
            self.extras = self.extras._replace(is_hint=is_hint)
        if target.several and self.examples:
            self.extras = self.extras._replace(marks=self._marks())
        self._add_descriptions()
        self._add_unlabelled()

    def doubts(self) -> list[str]:
        """What the encoder can't read."""
        unknown = []
        for example, tokens in zip(self.examples, self.encoded, strict=True):
            seen = without(example.text, self.vectoriser.ignored)
            starts, ends = tokens.offsets.T
            for start, end in whole_words(seen, example.highlights):
                if not ((starts < end) & (ends > start)).any():
                    unknown.append(repr(seen[start:end]))
        found = []
        if unknown:
            names = listed(list(dict.fromkeys(unknown)))
            found.append(f"The encoder doesn't know these highlights, which are lost: {names}.")
        if self._unread:
            found.append(f"The encoder knows no word of the classes {self._unread}.")
        is_known = self.vectoriser.encoder.name != MULTILINGUAL_ENCODER
        advice = f" encoder={MULTILINGUAL_ENCODER!r} knows most scripts and emoji." * is_known
        return [doubt + advice for doubt in found]

    def _labelled(self, examples: Sequence[Example]) -> tuple[list[Tokens], Labelled]:
        target = self.material.target
        encoded = self.vectoriser.all([example.text for example in examples])
        marks = [tokens.marked(x.highlights) for tokens, x in zip(encoded, examples, strict=True)]
        members = torch.from_numpy(target.members(example.label for example in examples))
        labels = members if target.several else members.long().argmax(1)
        return encoded, (self.vectoriser.pack(encoded, marks), labels)

    def _marks(self) -> Tensor:
        """Tokens × classes. A highlight that names no class is for all of its text's."""
        classes, found = self.material.target.classes, []
        for example, tokens in zip(self.examples, self.encoded, strict=True):
            found.append(np.zeros((len(tokens), len(classes)), bool))
            for name in classes_in(example.label):
                spans = [span for span, own in example.marks if own in (None, name)]
                found[-1][:, classes.index(name)] = tokens.marked(spans)
        return torch.from_numpy(np.concatenate(found))

    def _weighed(self, hints: int) -> tuple[Tensor, Tensor | None]:
        """Each text's weight within its class, and what weights and shares add to the logits."""
        material = self.material
        weights = torch.tensor(material.weights, dtype=torch.float64)
        members = self.members[: len(weights)]
        shares = torch.tensor(material.shares or 1, dtype=torch.float64)
        if material.target.several:
            weights = weights / weights.mean()
            in_training = (weights @ members + 0.5) / (weights.sum() + 1)
            log_odds = shares.logit() - in_training.logit() if material.shares else None
        else:
            usual = weights.mean().nan_to_num(1).item()
            class_weights = (weights @ members / members.sum(0)).nan_to_num(usual)
            weights, odds = weights / (members @ class_weights), class_weights * shares
            log_odds = (odds / odds.mean()).log()
        return torch.cat([weights, weights.new_ones(hints)]), log_odds

    def _add_descriptions(self) -> None:
        target, descriptions = self.material.target, self.material.guidance.descriptions
        texts = [descriptions.get(name, "") for name in target.classes]
        encoded = self.vectoriser.all(texts)
        described = self.vectoriser.pack(encoded)
        tokens = self.train[0].lengths.double() @ self.members + described.lengths
        names = {x for own in self.examples if own.text.strip() for x in classes_in(own.label)}
        self._unread = []
        for name, text, count in zip(target.classes, texts, tokens, strict=True):
            if name in names or text.strip():
                self._unread += [name] * (not count)
            elif not target.several:
                raise ValueError(
                    f"Every text of the class {name!r} is blank, and it has no description."
                )
        if not tokens.any():
            raise ValueError(
                f"The encoder knows no word of these texts. Try encoder={MULTILINGUAL_ENCODER!r}."
            )
        if len(described.rows):
            self.extras = self.extras._replace(descriptions=described)
            self.vocabulary += encoded * (not self.members.any(0).all())

    def _add_unlabelled(self) -> None:
        """Only their sentence vectors are kept."""
        found: list[Tensor] = []
        room = WORDS_FROM * (not self.members.any(0).all())
        for encoded in self.vectoriser.chunks(self.material.unlabelled):
            self.vocabulary += encoded[: room * (not found)]
            found.append(sentence_vectors(self.vectoriser.pack(encoded)).float())
        if found:
            self.extras = self.extras._replace(unlabelled=torch.cat(found))
