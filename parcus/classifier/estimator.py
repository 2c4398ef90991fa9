"""The scikit-learn estimator."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from parcus.classifier import inputs
from parcus.classifier.concepts import Concepts
from parcus.classifier.explanation import Explanation
from parcus.classifier.material import gather, labelled_for
from parcus.classifier.methods import METHODS
from parcus.classifier.targets import from_indicator
from parcus.classifier.trained import ACCURACY, UNTRIED, Machine, Trained
from parcus.data.example import Example, classes_in
from parcus.encoding.encoder import Layers, best_layers, load_encoder
from parcus.encoding.names import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from parcus.files import PathLike

if TYPE_CHECKING:
    from parcus.classifier.exporting.export import Agreement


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
        Each class's share in use, such as ``{"spam": 0.02, "ham": 0.98}``. None takes the classes
        as equally likely, or follows the validation set if there is one.
    device
        "auto", "cpu", "cuda" or "mps".
    cache
        Keeps token vectors on disk, which makes refitting and cross-validation quick.
    random_state
        The seed for "paper". "plus" has no randomness.
    """

    def __init__(
        self,
        encoder: PathLike = DEFAULT_ENCODER,
        *,
        method: str = "plus",
        descriptions: str | Mapping[Any, str] | None = None,
        words: Mapping[Any, Sequence[str]] | None = None,
        ignore: Sequence[str] | None = None,
        layers: Layers | None = None,
        class_prior: Mapping[Any, float] | None = None,
        device: str = "auto",
        cache: bool = False,
        random_state: Any = None,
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
        X: Any,
        y: Any = None,
        highlights: Any = None,
        validation: Any = None,
        sample_weight: Any = None,
        unlabelled: Any = None,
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
        examples = inputs.as_examples(X, y, highlights)
        weights = inputs.as_weights(sample_weight, len(examples))
        others = [] if unlabelled is None else inputs.as_texts(unlabelled, "unlabelled")
        everything = examples + list(map(Example, others))
        weights += [1.0] * len(others)
        warn_if_not_english(self.encoder, [example.text for example in everything])
        doubts = self._learn(everything, columns, validation, weights)
        for doubt in inputs.doubts(examples) + doubts:
            warnings.warn(doubt, stacklevel=2)
        return self

    def fit_quietly(
        self,
        examples: list[Example],
        validation: Any = None,
        sample_weight: Any = None,
        columns: Sequence[Any] = (),
    ) -> Self:
        """`fit` without its checks and warnings, for refits on examples that have had them."""
        self._learn(examples, list(columns), validation, sample_weight)
        return self

    def predict(self, X: Any) -> Any:
        """Labels in the form that `fit` was given."""
        return self._trained.target.as_given(self._column(X, "chosen"))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`. With several labels, the columns are independent."""
        return self._column(X, "probabilities")

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of the labelled texts whose whole answer is right."""
        target = self._trained.target
        examples = labelled_for(target, X, y)
        weights = inputs.as_weights(sample_weight, len(examples))
        rows = [row for row, example in enumerate(examples) if example.label is not None]
        if not rows:
            raise ValueError("A score needs texts with labels.")
        chosen = self._column([examples[row] for row in rows], "chosen")
        guesses = (set(self.classes_[own].tolist()) for own in chosen)
        hits = [set(classes_in(examples[i].label)) == x for i, x in zip(rows, guesses, strict=True)]
        return float(np.average(hits, weights=[weights[row] for row in rows]))

    def familiarity(self, X: Any) -> NDArray[np.float64]:
        """From 0 to 1: the share of texts like the training texts that are less familiar."""
        record = self._trained.method.record
        if not len(record.closeness):
            warnings.warn(f"Every text counts as familiar: {UNTRIED}", stacklevel=2)
        near = torch.from_numpy(self._column(X, "closeness"))
        return record.familiarity(near).numpy()

    def needs_review(self, X: Any, accuracy: float = ACCURACY) -> NDArray[np.bool_]:
        """True for a text that is unfamiliar, without evidence, or too doubtful for `accuracy`."""
        if caveat := self.review_caveat(accuracy):
            warnings.warn(caveat, stacklevel=2)
        return self._column(X, "needs_review", accuracy)

    def review_caveat(self, accuracy: float = ACCURACY) -> str:
        """Why `needs_review` can't promise this accuracy for what it lets pass. Empty if it can."""
        if not (isinstance(accuracy, Real) and 0 < accuracy <= 1):
            raise ValueError(f"accuracy must be a share, such as 0.95, not {accuracy!r}.")
        return self._trained.review_caveat(accuracy)

    def explain(self, text: str, label: Any = None) -> Explanation:
        """Each word's share of the decision, or of any class that is named as `label`."""
        if not isinstance(text, str | Example):
            raise TypeError("explain takes one text. For several, use explain_all.")
        classes = self._trained.target.classes
        if label is not None and label not in classes:
            raise ValueError(f"label must be one of {classes}, not {label!r}.")
        asked = None if label is None else classes.index(label)
        return next(self._trained.explain(inputs.as_texts([text]), self._machine, ACCURACY, asked))

    def explain_all(self, texts: Any, accuracy: float = ACCURACY) -> Iterator[Explanation]:
        """As `explain`, at the speed of `predict`. `accuracy` is that of `needs_review`."""
        self.review_caveat(accuracy)
        return self._trained.explain(inputs.as_texts(texts), self._machine, accuracy)

    def concepts(self, words: int = 10) -> Concepts:
        """Each concept's nearest words (30 at most), and the class that it speaks for."""
        return self._trained.concepts(words)

    def save(self, folder: PathLike) -> None:
        """Writes the model, without its encoder. It replaces a model that is there."""
        seed = self.random_state
        seed = int(seed) if isinstance(seed, int | np.integer) else None
        self._trained.save(Path(folder), {"layers": self.layers, "random_state": seed})

    @classmethod
    def load(cls, folder: PathLike, encoder: PathLike | None = None, device: str = "auto") -> Self:
        """`encoder` says where the same encoder is now, if it has moved."""
        trained, parameters = Trained.load(Path(folder), encoder)
        self = cls(**parameters, device=device)
        self._keep(trained)
        trained.vectoriser(self._machine)
        return self

    def export(
        self, folder: PathLike, int8: bool = False, *, accuracy: float = ACCURACY, texts: Any = None
    ) -> "Agreement":
        """Writes a folder that predicts without torch or parcus, and checks it against this model.

        `accuracy` is that of `needs_review`. The check uses made-up texts, and your `texts`.
        """
        from parcus.classifier.exporting.export import export

        self.review_caveat(accuracy)
        own = [] if texts is None else inputs.as_texts(texts)
        return export(self._trained, Path(folder).expanduser(), bool(int8), accuracy, own)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _trained(self) -> Trained:
        check_is_fitted(self)
        return self._state

    @property
    def _machine(self) -> Machine:
        return Machine(self.device, self.cache)

    def _keep(self, trained: Trained) -> None:
        self._state = trained
        self.classes_, self.encoder_ = np.array(trained.target.classes), trained.encoder

    def _learn(
        self, examples: list[Example], columns: list[Any], validation: Any, weights: Any
    ) -> list[str]:
        """Returns what may be wrong, though it trains."""
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {list(METHODS)}, not {self.method!r}.")
        material = gather(self.get_params(), examples, columns, validation, weights)
        is_paper = self.method == "paper"
        if is_paper and material.beyond_the_paper:
            kinds = " or ".join(material.beyond_the_paper)
            raise ValueError(f"The paper's method takes no {kinds}. Use method='plus'.")
        name = os.fspath(self.encoder)
        layers = self.layers or ("mean" if is_paper else best_layers(name))
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        encoder = load_encoder(name, layers, self.device, prose=not is_paper)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        trained, doubts = Trained.fit(material, encoder, self.method, seed, self._machine)
        self._keep(trained)
        return material.doubts() + doubts

    def _column(self, X: Any, name: str, accuracy: float = ACCURACY) -> NDArray[Any]:
        return self._trained.column(inputs.as_texts(X), self._machine, name, accuracy)


def warn_if_not_english(encoder: PathLike, texts: list[str]) -> None:
    if os.fspath(encoder) == DEFAULT_ENCODER and inputs.mostly_not_latin(texts):
        advice = f"For these texts, try encoder={MULTILINGUAL_ENCODER!r}."
        warnings.warn(f"The default encoder knows English only. {advice}", stacklevel=3)
