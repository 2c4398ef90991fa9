"""The scikit-learn estimator."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm.auto import tqdm

from parcus.classifier import inputs
from parcus.classifier.explanation import (
    Concept,
    Concepts,
    Explanation,
    Word,
    by_word,
    nearest_words,
)
from parcus.classifier.methods import METHODS, Labelled
from parcus.classifier.storage import load_model, save_model
from parcus.data.example import Example
from parcus.devices import flat_memory
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, Layers, best_layers, chunks, load_encoder
from parcus.encoding.names import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from parcus.encoding.tokens import Tokens
from parcus.files import PathLike
from parcus.models.texts import Texts
from parcus.plus.model import sums


class ParcusClassifier(ClassifierMixin, BaseEstimator):
    """Classifies texts from a few examples, guided by the words that were highlighted in them.

    Parameters
    ----------
    encoder : a Hugging Face model's name, or a folder. It stays frozen.
    method : "plus" for this project's method, or "paper" for PARCUS as published.
    layers : "last" or "mean" (of all layers). None chooses by the method and the encoder's name.
    class_prior : each class's share in use, such as {"spam": 0.02, "ham": 0.98}.
        None takes the classes as equally likely, or follows the validation set if there is one.
    device : "auto", "cpu", "cuda" or "mps".
    cache : keep token vectors on disk, which makes refitting and cross-validation quick.
    random_state : the seed for `method="paper"`. "plus" has no randomness.
    """

    def __init__(
        self,
        encoder: PathLike = DEFAULT_ENCODER,
        *,
        method: str = "plus",
        layers: Layers | None = None,
        class_prior: Mapping[Any, float] | None = None,
        device: str = "auto",
        cache: bool = False,
        random_state: Any = None,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.layers = layers
        self.class_prior = class_prior
        self.device = device
        self.cache = cache
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        highlights: Any = None,
        validation: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from texts `X` and labels `y`, or from `Example`s alone.

        `highlights` has an entry a text: None, or a list of phrases and (start, end) spans.
        `validation` is an optional pair (texts, labels), with the classes as common as in use.
        `sample_weight` weighs a text within its class; a class's mean weight multiplies its odds.
        """
        examples = inputs.as_examples(X, y, highlights)
        inputs.classes_of(examples)
        doubts = inputs.doubts(examples)
        if os.fspath(self.encoder) == DEFAULT_ENCODER and inputs.mostly_not_latin(examples):
            advice = f"For these texts, try encoder={MULTILINGUAL_ENCODER!r}."
            doubts.append(f"The default encoder knows English only. {advice}")
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return self.fit_quietly(examples, validation, sample_weight)

    def fit_quietly(
        self, examples: list[Example], validation: Any = None, sample_weight: Any = None
    ) -> Self:
        """`fit` without its checks and warnings, for refits on examples that have had them."""
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {list(METHODS)}, not {self.method!r}.")
        given_weights = inputs.as_weights(sample_weight, len(examples))
        examples, text_weights = inputs.merge_copies(examples, given_weights)
        classes = inputs.classes_of(examples)
        shares = inputs.class_shares(self.class_prior, classes)
        held_out = self._validation_examples(validation, classes)
        name = os.fspath(self.encoder)
        layers = self.layers or ("mean" if self.method == "paper" else best_layers(name))
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        encoder = load_encoder(name, layers, self.device)

        def prepare(rows: list[Example]) -> tuple[list[Tokens], Labelled]:
            encoded = [x for chunk in self._encode(encoder, [e.text for e in rows]) for x in chunk]
            marks = [x.marked(e.highlights) for x, e in zip(encoded, rows, strict=True)]
            labels = torch.tensor([classes.index(e.label) for e in rows])
            return encoded, (_pack(encoded, marks), labels)

        encoded, (texts, labels) = prepare(examples)
        for label, count in zip(classes, torch.bincount(labels, texts.lengths), strict=True):
            if not count:
                raise ValueError(f"Every text of the class {label!r} is blank.")
        weights = torch.tensor(text_weights, dtype=torch.float64)
        class_weights = torch.bincount(labels, weights) / torch.bincount(labels)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        with torch.enable_grad():
            checks = prepare(held_out)[1] if held_out else None
            method = METHODS[self.method].fit(
                (texts, labels), weights / class_weights[labels], checks, seed, self.device
            )
        odds = class_weights * torch.tensor(shares or 1, dtype=torch.float64)
        method.bias.add_((odds / odds.mean()).log())
        matches = torch.cat([method.matches(block.vectors) for _, block in texts.blocks(4096)])

        self._method, self._method_name, self.classes_ = method, self.method, np.array(classes)
        self._words, self._shares = nearest_words(encoded, matches.numpy()), shares
        self.encoder_ = {"name": name, "layers": layers} | encoder.digests()
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy. `Example`s bring their own labels."""
        examples = inputs.as_examples(X, y)
        weights = inputs.as_weights(sample_weight, len(examples))
        return super().score(examples, [example.label for example in examples], weights)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A row a text, and a column for each of `classes_`."""
        encoder, texts = self._fitted_encoder(), inputs.as_texts(X)
        probabilities, first = np.empty((len(texts), len(self.classes_))), 0
        for encoded in self._encode(encoder, texts):
            for _, block in _pack(encoded).blocks(2048):
                logits = sums(block, self._method.contributions(block)) + self._method.bias
                probabilities[first : first + len(block)] = logits.softmax(1).numpy()
                first += len(block)
        return probabilities

    def explain(self, text: str) -> Explanation:
        """Each word's share of the decision. It shows in colour in a notebook."""
        if not isinstance(text, str | Example):
            raise TypeError("explain takes one text. For several, use explain_all.")
        return next(self.explain_all([text]))

    def explain_all(self, texts: Any) -> Iterator[Explanation]:
        """As `explain`, at the speed of `predict`."""
        chunked = self._encode(self._fitted_encoder(), inputs.as_texts(texts))
        return (self._explain(tokens) for encoded in chunked for tokens in encoded)

    def concepts(self, words: int = 10) -> Concepts:
        """Each concept's nearest training words (30 at most), and the class that it speaks for."""
        check_is_fitted(self)
        weights, classes = self._method.concept_weights(), self.classes_.tolist()
        leads = (weights.amax(1) - weights.amin(1)).tolist()
        return Concepts(
            Concept(classes[int(row.argmax())], nearest[:words], lead)
            for row, nearest, lead in zip(weights, self._words, leads, strict=True)
            if self._method_name == "plus" or lead >= max(leads) / 20  # L1 switches many off
        )

    def save(self, folder: PathLike) -> None:
        check_is_fitted(self)
        classes, seed = self.classes_.tolist(), self.random_state
        description = {
            "method": self._method_name,
            "encoder": self.encoder_,
            "classes": classes,
            "words": self._words,
            "layers": self.layers,
            "class_prior": self._shares,
            "random_state": int(seed) if isinstance(seed, int | np.integer) else None,
        }
        state = self._method.model.state_dict() | {"bias": self._method.bias}
        save_model(Path(folder), description, state)

    @classmethod
    def load(cls, folder: PathLike, encoder: PathLike | None = None, device: str = "auto") -> Self:
        """`encoder` says where the same encoder is now, if it has moved."""
        saved, state = load_model(Path(folder))
        name, prior = os.fspath(encoder or saved["encoder"]["name"]), saved["class_prior"]
        self = cls(
            name,
            method=saved["method"],
            layers=saved["layers"],
            class_prior=prior and dict(zip(saved["classes"], prior, strict=True)),
            device=device,
            random_state=saved["random_state"],
        )
        self._method, self._method_name = METHODS[self.method].restore(state), self.method
        self.classes_, self._words = np.array(saved["classes"]), saved["words"]
        self._shares = prior
        self.encoder_ = saved["encoder"] | {"name": name}
        self._fitted_encoder()
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _validation_examples(self, validation: Any, classes: list[Any]) -> list[Example]:
        if validation is None:
            return []
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError("validation must be a pair: (texts, labels).")
        if self.class_prior is not None:
            raise ValueError(
                "Give class_prior or validation, not both: each sets the class shares."
            )
        examples = inputs.as_examples(*validation)
        found = inputs.renumbered({example.label for example in examples}, classes)
        if set(found.values()) != set(classes):
            raise ValueError(f"validation must have the classes {classes}, not {list(found)}.")
        return [Example(example.text, found[example.label]) for example in examples]

    def _fitted_encoder(self) -> Encoder:
        check_is_fitted(self)
        used: dict[str, Any] = self.encoder_
        encoder = load_encoder(used["name"], used["layers"], self.device)
        for part, now in encoder.digests().items():
            if used.get(part, now) != now:  # the first saved models don't name their tokenizer
                other = "other weights" if part == "weights" else "another tokenizer"
                raise ValueError(
                    f"The encoder {used['name']!r} has {other} than this model was fitted with. "
                    "Pass the original to load(folder, encoder=...), or fit again."
                )
        return encoder

    def _encode(self, encoder: Encoder, texts: Sequence[str]) -> Iterator[list[Tokens]]:
        source = VectorCache(encoder) if self.cache else encoder
        pieces = list(chunks(texts))
        with tqdm(total=len(texts), unit="text", leave=False, disable=len(pieces) < 2) as bar:
            for chunk in pieces:
                # The cache is shared with the experiments, so it takes torch's usual rounding.
                with nullcontext() if self.cache else flat_memory():
                    encoded = source.encode(chunk)
                yield encoded
                bar.update(len(chunk))

    def _explain(self, tokens: Tokens) -> Explanation:
        contributions, bias = self._method.contributions(_pack([tokens])), self._method.bias
        probabilities = (contributions.sum(0) + bias).softmax(0)
        best, rival = probabilities.argsort(descending=True, stable=True)[:2].tolist()
        spans, shares = by_word(tokens, contributions.numpy())
        classes = self.classes_.tolist()
        return Explanation(
            tokens.text,
            classes[best],
            classes[rival],
            dict(zip(classes, probabilities.tolist(), strict=True)),
            (bias[best] - bias[rival]).item(),
            [
                Word(tokens.text[start:end], start, end, float(row[best] - row[rival]))
                for (start, end), row in zip(spans, shares, strict=True)
            ],
        )


def _pack(encoded: Sequence[Tokens], marks: Sequence[NDArray[np.bool_]] = ()) -> Texts:
    vectors: list[Tensor] = [torch.from_numpy(tokens.vectors) for tokens in encoded]
    return Texts.pack(vectors, [torch.from_numpy(marked) for marked in marks])
