"""A fitted classifier, behind the estimator's checks: it judges, explains, and is saved."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from parcus.classifier.concepts import Concept, Concepts, nearest_words
from parcus.classifier.explanation import Explanation, explanation
from parcus.classifier.guidance import Guidance, ignoring
from parcus.classifier.lesson import Lesson
from parcus.classifier.material import Material
from parcus.classifier.methods import METHODS, Method
from parcus.classifier.storage import load_model, save_model
from parcus.classifier.targets import Target
from parcus.classifier.vectors import Vectoriser
from parcus.classifier.verdict import Verdict, judge
from parcus.encoding.encoder import Encoder, load_encoder
from parcus.files import PathLike
from parcus.models.texts import Texts
from parcus.plus.model import pieces, sentence_vectors, sums
from parcus.plus.review import Bar, Record

ACCURACY = 0.95
UNTRIED = "this model was never tried on held-out texts. Fit method='plus' on labelled texts."


class Machine(NamedTuple):
    """The estimator's settings that can change after a fit."""

    device: str = "cpu"
    cache: bool = False


@dataclass(frozen=True)
class Trained:
    name: str  # of the method
    method: Method
    target: Target
    guidance: Guidance
    shares: list[float] | None
    encoder: dict[str, Any]  # which one, and how it encodes
    words: list[list[str]]  # each concept's nearest

    @classmethod
    def fit(
        cls, material: Material, encoder: Encoder, name: str, seed: int, machine: Machine
    ) -> tuple[Self, list[str]]:
        guidance = material.guidance
        vectoriser = Vectoriser(encoder, machine.cache, ignoring(guidance.ignore))
        lesson = Lesson(material, vectoriser)
        with torch.enable_grad():
            method = METHODS[name].fit(lesson, seed, machine.device)
        matches = [method.matches(x) for _, x in pieces(vectoriser.pack(lesson.vocabulary))]
        words = nearest_words(lesson.vocabulary, torch.cat(matches).numpy())
        for label, given in guidance.words.items():  # only "plus" takes them: a concept a class
            nearest = words[material.target.classes.index(label)]
            nearest[:] = dict.fromkeys([*map(str.lower, given), *nearest])
        way = {x: getattr(encoder, x) for x in ("name", "layers", "prose", "prompt")}
        taught = (material.target, guidance, material.shares)
        return cls(name, method, *taught, way | encoder.digests(), words), lesson.doubts()

    def vectoriser(self, machine: Machine) -> Vectoriser:
        used = self.encoder
        way = (used["prose"], used["prompt"])
        encoder = load_encoder(used["name"], used["layers"], machine.device, *way)
        for part, now in encoder.digests().items():
            if used.get(part, now) != now:  # the first saved models don't name their tokenizer
                other = "other weights" if part == "weights" else "another tokenizer"
                raise ValueError(
                    f"The encoder {used['name']!r} has {other} than this model was fitted with. "
                    "Pass the original to load(folder, encoder=...), or fit again."
                )
        return Vectoriser(encoder, machine.cache, ignoring(self.guidance.ignore))

    def column(
        self, texts: Sequence[str], machine: Machine, name: str, accuracy: float
    ) -> NDArray[Any]:
        """One part of the texts' verdicts."""
        vectoriser, bar = self.vectoriser(machine), self.method.record.bar(accuracy)
        found = []
        for encoded in vectoriser.chunks(texts or [""]):
            for _, block in vectoriser.pack(encoded).blocks(2048):
                verdict = self._judge(block, self.method.contributions(block), bar)
                found.append(getattr(verdict, name).numpy().copy())
        return np.concatenate(found)[: len(texts)]

    def explain(
        self, texts: Sequence[str], machine: Machine, accuracy: float, asked: int | None = None
    ) -> Iterator[Explanation]:
        vectoriser, bar = self.vectoriser(machine), self.method.record.bar(accuracy)
        for encoded in vectoriser.chunks(texts):
            for tokens in encoded:
                text = vectoriser.pack([tokens])
                contributions = self.method.contributions(text)
                verdict = self._judge(text, contributions, bar)
                baselines = self.method.bias if len(tokens) else self.method.prior
                parts = (contributions.numpy(), baselines.numpy())
                yield explanation(tokens, *parts, verdict, self.target, asked)

    def verdict(self, totals: Tensor, sentences: Tensor, lengths: Tensor, bar: Bar) -> Verdict:
        """From each text's summed contributions."""
        method, kind = self.method, totals.dtype
        logits = torch.where(
            lengths[:, None] > 0, totals + method.bias.to(kind), method.prior.to(kind)
        )
        means = method.record.means.to(kind)
        return judge(logits, sentences, lengths, means, bar, self.target.several)

    def review_caveat(self, accuracy: float) -> str:
        record = self.method.record
        if record.bar(accuracy).is_promised:
            return ""
        shown = f"its {len(record.right):,} held-out texts don't show it. More labels may."
        return (
            f"needs_review can't promise an accuracy of {100 * accuracy:g}%: "
            f"{shown if len(record.right) else UNTRIED} It goes by the probabilities instead."
        )

    def concepts(self, words: int) -> Concepts:
        weights = self.method.concept_weights()
        leads = (weights.amax(1) - weights.amin(1) * (not self.target.several)).tolist()
        return Concepts(
            Concept(self.target.classes[int(row.argmax())], nearest[:words], lead)
            for row, nearest, lead in zip(weights, self.words, leads, strict=True)
            if self.name == "plus" or lead >= max(leads) / 20  # L1 switches many off
        )

    def save(self, folder: Path, parameters: dict[str, Any]) -> None:
        description = {
            "method": self.name,
            "encoder": self.encoder,
            **self.target._asdict(),
            "words": self.words,
            "descriptions": list(self.guidance.descriptions.items()),  # JSON's keys are only text
            "given_words": list(self.guidance.words.items()),
            "ignore": self.guidance.ignore,
            "class_prior": self.shares,
        }
        record = {f"record.{name}": x for name, x in self.method.record._asdict().items()}
        state = self.method.model.state_dict() | {"bias": self.method.bias} | record
        save_model(folder, description | parameters, state)

    @classmethod
    def load(cls, folder: Path, encoder: PathLike | None) -> tuple[Self, dict[str, Any]]:
        """With it come the estimator's parameters."""
        saved, state = load_model(folder)
        record = Record.empty(state["prototypes"].shape[1])
        record = Record(*(state.pop(f"record.{name}", x) for name, x in record._asdict().items()))
        method = METHODS[saved["method"]].restore(state, record)
        target, shares = Target(saved["form"], saved["classes"]), saved["class_prior"]
        guidance = Guidance(
            dict(saved["descriptions"]), dict(saved["given_words"]), saved["ignore"]
        )
        way = saved["encoder"] | {"name": os.fspath(encoder or saved["encoder"]["name"])}
        parameters = {name: saved[name] for name in ("method", "layers", "random_state")}
        parameters |= {name: value or None for name, value in guidance._asdict().items()}
        parameters["class_prior"] = shares and dict(zip(target.classes, shares, strict=True))
        trained = cls(saved["method"], method, target, guidance, shares, way, saved["words"])
        return trained, parameters | {"encoder": way["name"]}

    def _judge(self, texts: Texts, contributions: Tensor, bar: Bar) -> Verdict:
        return self.verdict(sums(texts, contributions), sentence_vectors(texts), texts.lengths, bar)
