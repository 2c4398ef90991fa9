"""The scikit-learn estimator."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import regex
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from parcus._utils.files import PathLike
from parcus.classifier.arguments import as_examples, as_texts, as_weights
from parcus.classifier.concepts import Concepts
from parcus.classifier.descriptions import ignoring
from parcus.classifier.explanation import Explanation
from parcus.classifier.fitted import ACCURACY, UNTRIED, FittedModel, Predictions
from parcus.classifier.inputs import (
    Inputs,
    cautions,
    checked_inputs,
    labelled_as,
    refuse_placeholder_labels,
)
from parcus.classifier.io.options import Option
from parcus.classifier.io.reader import Examples
from parcus.classifier.labels import ArrayLike, from_indicator
from parcus.classifier.storage import load_model, save_model
from parcus.classifier.tensors import Cache, Vectoriser, to_tensors
from parcus.data.example import Example, Label, classes_in
from parcus.encoding.encoder import Layers, best_layers, load_encoder
from parcus.encoding.names import DEFAULT_ENCODER, MULTILINGUAL_ENCODER

if TYPE_CHECKING:
    from parcus.classifier.export.folder import ExportCheck


class ParcusClassifier(ClassifierMixin, BaseEstimator):
    """Classifies texts from a few examples, and from whatever else there is.

    Parameters
    ----------
    encoder
        A Hugging Face model's name, or a folder. It stays frozen.
    method
        "plus" for this project's method, or "paper" for the paper's model.
    descriptions
        "labels" takes the labels' own words, and a dict gives a text for each class.
        A class with a description needs no examples.
    words
        Words that speak for a class, such as ``{"refund": ["chargeback"]}``.
    ignore
        Words that are taken out of every text, in training and in use.
    layers
        "last" or "mean" (of all layers). None chooses by the method and the encoder's name.
    class_prior
        Each class's share in use, such as ``{"spam": 0.02, "ham": 0.98}``, or "uniform". None
        takes the labels' own shares, or follows the validation set if there is one.
    device
        "auto", "cpu", "cuda" or "mps".
    cache
        Keeps token vectors, which makes refitting and cross-validation quick: "memory" for as
        long as Python runs, or True on disk, where the texts can be read back from them.
    random_state
        The seed for "paper". "plus" has no randomness.
    """

    def __init__(
        self,
        encoder: PathLike = DEFAULT_ENCODER,
        *,
        method: str = "plus",
        descriptions: str | Mapping[Label, str] | None = None,
        words: Mapping[Label, Sequence[str]] | None = None,
        ignore: Sequence[str] | None = None,
        layers: Layers | None = None,
        class_prior: Mapping[Label, float] | Literal["uniform"] | None = None,
        device: str = "auto",
        cache: Cache = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.descriptions = descriptions
        self.words = words
        self.ignore = ignore
        self.layers = layers
        self.class_prior = class_prior
        self.device = device
        self.cache = cache
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike = None,
        highlights: ArrayLike = None,
        validation: ArrayLike = None,
        sample_weight: ArrayLike = None,
        unlabelled: ArrayLike = None,
    ) -> Self:
        """Learns from the texts `X`. Copies of a text count once.

        Parameters
        ----------
        X
            Texts, or examples, which bring their labels and highlights.
            An example without a label counts as an unlabelled text.
        y
            A label a text, a list of labels a text, or an indicator matrix.
        highlights
            For each text: None, a list of phrases and (start, end) spans, or such lists by class.
        validation
            A pair (texts, labels), with the classes as common as in use.
        sample_weight
            Weighs a text within its class. A class's mean weight multiplies its odds.
        unlabelled
            More texts of the kind that will be predicted.
        """
        y, columns = from_indicator(y)
        examples = as_examples(X, y, highlights)
        if y is not None:
            refuse_placeholder_labels(examples)
        others = [] if unlabelled is None else as_texts(unlabelled, "unlabelled")
        everything = examples + list(map(Example, others))
        weights = as_weights(sample_weight, len(examples)) + [1.0] * len(others)
        inputs = checked_inputs(self.get_params(), everything, validation, weights, columns)
        warn_if_not_english(self.encoder, [example.text for example in everything])
        model, unreadable = self.fit_model(inputs)
        self.use_model(model)
        # Where `read_examples` found the texts, so that a file to predict needs no option.
        self.text_column_ = X.columns.get("text") if isinstance(X, Examples) else None
        for caution in cautions(examples, inputs) + unreadable:
            warnings.warn(caution, stacklevel=2)
        return self

    def fit_model(self, inputs: Inputs) -> tuple[FittedModel, list[str]]:
        """Leaves this estimator as it is. Also returns what the encoder couldn't read."""
        is_paper = inputs.method == "paper"
        name = os.fspath(self.encoder)
        layers = self.layers or ("mean" if is_paper else best_layers(name))
        if Path(name).is_dir():
            name = str(Path(name).resolve())
        encoder = load_encoder(name, layers, self.device, prose=not is_paper)
        vectoriser = Vectoriser(encoder, self.cache, ignoring(inputs.ignore))
        tensors = to_tensors(inputs, vectoriser)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        return FittedModel.fit(inputs, tensors, vectoriser, seed, self.device), tensors.cautions

    def use_model(self, model: FittedModel) -> Self:
        self.model_, self.classes_ = model, np.array(model.format.classes)
        self.text_column_ = None
        return self

    def predict(self, X: ArrayLike) -> ArrayLike:
        """Labels in the form that `fit` was given."""
        decisions = self._predict(X).decisions.numpy()
        return self.model_.format.as_given(decisions)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """A column for each of `classes_`. With several labels, the columns are independent."""
        return self._predict(X).probabilities.numpy()

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Logits, a column a class. With two classes and one label, the second's log-odds."""
        logits = self._predict(X).logits.numpy()
        is_binary = len(self.classes_) == 2 and not self.model_.format.multilabel
        return logits[:, 1] - logits[:, 0] if is_binary else logits

    def score(self, X: ArrayLike, y: ArrayLike = None, sample_weight: ArrayLike = None) -> float:
        """The share of the labelled texts whose whole answer is right."""
        examples = labelled_as(self._model.format, X, y, "y")
        weights = as_weights(sample_weight, len(examples))
        rows = [row for row, example in enumerate(examples) if example.label is not None]
        if not rows:
            raise ValueError("A score needs texts with labels.")
        decisions = self._predict([examples[row] for row in rows]).decisions.numpy()
        is_right = [
            set(classes_in(examples[row].label)) == set(self.classes_[chosen].tolist())
            for row, chosen in zip(rows, decisions, strict=True)
        ]
        return float(np.average(is_right, weights=[weights[row] for row in rows]))

    def familiarity(self, X: ArrayLike) -> NDArray[np.float64]:
        """From 0 to 1: the share of texts like the training texts that are less familiar."""
        held_out = self._model.held_out
        if not len(held_out.closeness):
            warnings.warn(f"Every text counts as familiar: {UNTRIED}", stacklevel=2)
        return held_out.familiarity(self._predict(X).closeness).numpy()

    def needs_review(self, X: ArrayLike, accuracy: float = ACCURACY) -> NDArray[np.bool_]:
        """True for a text that is unfamiliar, without evidence, or too doubtful for `accuracy`."""
        if caveat := self.review_caveat(accuracy):
            warnings.warn(caveat, stacklevel=2)
        return self._predict(X, accuracy).needs_review.numpy()

    def review_caveat(self, accuracy: float = ACCURACY) -> str:
        """Why `needs_review` can't promise this accuracy for what it lets pass. Empty if it can."""
        check_accuracy(accuracy)
        return self._model.review_caveat(accuracy)

    def explain(self, text: str, label: Label = None) -> Explanation:
        """Each word's share of the decision, or of any class that is named as `label`."""
        if not isinstance(text, str | Example):
            raise TypeError("explain takes one text. For several, use explain_all.")
        classes = self._model.format.classes
        if label is not None and label not in classes:
            raise ValueError(f"label must be one of {classes}, not {label!r}.")
        return next(self._model.explain(as_texts([text]), self._vectoriser(), ACCURACY, label))

    def explain_all(self, texts: ArrayLike, accuracy: float = ACCURACY) -> Iterator[Explanation]:
        """As `explain`, at the speed of `predict`. `accuracy` is that of `needs_review`."""
        check_accuracy(accuracy)
        return self._model.explain(as_texts(texts), self._vectoriser(), accuracy)

    def concepts(self, words: int = 10) -> Concepts:
        """Each concept's nearest words (30 at most), and the class that it speaks for."""
        return self._model.concepts(words)

    def save(self, folder: PathLike) -> None:
        """Writes the model, without its encoder. It replaces a model that is there."""
        model, seed = self._model, self.random_state
        notes = {
            "layers": self.layers,
            "random_state": int(seed) if isinstance(seed, int | np.integer) else None,
            "text_column": self.text_column_,
        }
        save_model(model, Path(folder), notes)

    @classmethod
    def load(cls, folder: PathLike, encoder: PathLike | None = None, device: str = "auto") -> Self:
        """`encoder` says where the same encoder is now, if it has moved."""
        model, index = load_model(Path(folder))
        if encoder:
            model = replace(model, encoder=model.encoder._replace(name=os.fspath(encoder)))
        model.encoder.load(device)  # so that a wrong one is refused at once
        prior = model.class_prior
        self = cls(
            model.encoder.name,
            method=model.method,
            descriptions=model.descriptions or None,
            words=model.words or None,
            ignore=model.ignore or None,
            layers=index["layers"],
            class_prior=(
                dict(zip(model.format.classes, prior, strict=True))
                if isinstance(prior, list)
                else prior
            ),
            device=device,
            random_state=index["random_state"],
        )
        self.use_model(model).text_column_ = index.get("text_column")
        return self

    def export(
        self,
        folder: PathLike,
        int8: bool = False,
        *,
        accuracy: float = ACCURACY,
        texts: ArrayLike = None,
    ) -> "ExportCheck":
        """Writes a folder that predicts without torch or parcus, and checks it against this model.

        `accuracy` is that of `needs_review`. The check uses made-up texts, and your `texts`.
        """
        from parcus.classifier.export.folder import export

        check_accuracy(accuracy)
        texts = [] if texts is None else as_texts(texts)
        folder = Path(folder).expanduser()
        return export(self._model, folder, bool(int8), accuracy, texts, self.text_column_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _model(self) -> FittedModel:
        check_is_fitted(self)
        return self.model_

    def _vectoriser(self) -> Vectoriser:
        return self._model.vectoriser(self.device, self.cache)

    def _predict(self, X: ArrayLike, accuracy: float = ACCURACY) -> Predictions:
        return self._model.predict(as_texts(X), self._vectoriser(), accuracy)


def check_accuracy(accuracy: float) -> None:
    if not (isinstance(accuracy, Real) and 0 < accuracy <= 1):
        raise ValueError(f"accuracy must be a share, such as 0.95, not {accuracy!r}.")


def warn_if_not_english(encoder: PathLike, texts: list[str]) -> None:
    sample = "".join(text[:200] for text in texts[:200])
    latin, letters = (len(regex.findall(kind, sample)) for kind in (r"\p{Latin}", r"\p{L}"))
    if os.fspath(encoder) == DEFAULT_ENCODER and 2 * latin < letters:
        advice = f"For these texts, try {Option('encoder', MULTILINGUAL_ENCODER)}."
        warnings.warn(f"The default encoder knows English only. {advice}", stacklevel=3)
