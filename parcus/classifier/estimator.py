"""The scikit-learn estimator."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from parcus._utils.files import PathLike
from parcus.classifier.concepts import Concepts
from parcus.classifier.explanation import Explanation
from parcus.classifier.fitted import UNTRIED, FittedModel, Predictions
from parcus.classifier.goal import ACCURACY, Goal, Recall
from parcus.classifier.inputs.arguments import as_examples, as_texts, as_weights
from parcus.classifier.inputs.checked import (
    FineTune,
    Inputs,
    cautions,
    checked_inputs,
    labelled_as,
    refuse_placeholder_labels,
)
from parcus.classifier.inputs.descriptions import ignoring
from parcus.classifier.inputs.labels import ArrayLike, from_indicator
from parcus.classifier.io.columns import Choice
from parcus.classifier.io.reader import Examples
from parcus.classifier.language import language_caution
from parcus.classifier.storage import load_model, save_model
from parcus.classifier.tensors import Cache, Vectoriser, to_tensors
from parcus.data.example import Example, Label, classes_in
from parcus.encoding.encoder import Layers, best_layers, load_encoder
from parcus.encoding.names import DEFAULT_ENCODER

if TYPE_CHECKING:
    from parcus.classifier.export.folder import ExportCheck


class ParcusClassifier(ClassifierMixin, BaseEstimator):
    """A few-shot text classifier that learns from labels, highlights and descriptions.

    Parameters
    ----------
    encoder : str or path, default="intfloat/e5-small-v2"
        A Hugging Face model's name, or a folder.
    method : {"plus", "paper"}, default="plus"
        This project's method, or the paper's model.
    fine_tune : "auto" or bool, default="auto"
        Whether "plus" also learns a copy of the encoder's top layers. Held-out texts decide how
        much it counts. "auto" does so from 40 labelled texts, if they have at most 30,000 tokens.
        True needs only three labelled texts, of any length. The encoder itself is never changed.
    descriptions : "labels" or dict, optional
        "labels" uses the labels' own words, and a dict gives a text for each class. A class with
        a description needs no examples.
    words : dict, optional
        Words that indicate a class, such as ``{"refund": ["chargeback"]}``.
    ignore : list of str, optional
        Words that are removed from every text, in training and in prediction.
    layers : {"last", "mean"}, optional
        The encoder's last layer, or the mean of all its layers. The default is the mean for
        "paper" and for plain BERT or RoBERTa, and otherwise the last layer.
    prompt : str, optional
        Text that the encoder sees before each text. By default "plus" uses the prompt that the
        encoder's makers ask for, and "paper" uses none.
    multi_label : bool, optional
        Whether a text can have several labels. By default it can if any label is a list.
    class_prior : dict or "uniform", optional
        Each class's share among the texts to predict, such as ``{"spam": 0.02, "ham": 0.98}``.
        The default is the shares in the validation set if there is one, or else among the labels.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        Where the encoder runs.
    cache : bool or "memory", default=False
        Whether to keep frozen vectors, which makes refitting and cross-validation fast. "memory"
        keeps them while Python runs. True keeps them on disk, where texts can be recovered.
    random_state : int or RandomState, optional
        The seed for fine-tuning and for "paper". By default "plus" uses a fixed seed.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, in the order of the columns of `predict_proba`.
    fine_tuned_ : bool
        Whether the fitted model has fine-tuned layers.

    Examples
    --------
    >>> texts = ["The soup was cold", "Rude staff", "A lovely evening", "Superb fresh pasta"]
    >>> labels = ["bad", "bad", "good", "good"]
    >>> clf = ParcusClassifier().fit(texts, labels, ["cold", "rude", "lovely", "superb"])
    >>> clf.predict(["The bread was wonderful"]).tolist()
    ['good']
    """

    text_column_: Choice  # of the training file, so that a file to predict needs no option

    def __init__(
        self,
        encoder: PathLike = DEFAULT_ENCODER,
        *,
        method: str = "plus",
        fine_tune: FineTune = "auto",
        descriptions: str | Mapping[Label, str] | None = None,
        words: Mapping[Label, Sequence[str]] | None = None,
        ignore: Sequence[str] | None = None,
        layers: Layers | None = None,
        prompt: str | None = None,
        multi_label: bool | None = None,
        class_prior: Mapping[Label, float] | Literal["uniform"] | None = None,
        device: str = "auto",
        cache: Cache = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.fine_tune = fine_tune
        self.descriptions = descriptions
        self.words = words
        self.ignore = ignore
        self.layers = layers
        self.prompt = prompt
        self.multi_label = multi_label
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
        """Fit the classifier. Copies of a text count once.

        Parameters
        ----------
        X : array-like of str or Example
            The texts. An `Example` brings its own label and highlights, and counts as an
            unlabelled text if it has no label.
        y : array-like, optional
            One label per text, a list of labels per text, or an indicator matrix.
        highlights : array-like, optional
            For each text: None, a list of phrases and (start, end) offsets, or a dict of such
            lists by class.
        validation : tuple of (texts, labels), optional
            Further labelled texts, with the same class shares as the texts to predict.
        sample_weight : array-like of float, optional
            Each text's weight within its class. A class's mean weight multiplies its odds.
        unlabelled : array-like of str, optional
            More texts of the kind that will be predicted.

        Returns
        -------
        ParcusClassifier
            This classifier, fitted.

        Examples
        --------
        >>> ParcusClassifier().fit(texts, labels, unlabelled=["Cold chips"]).classes_.tolist()
        ['bad', 'good']
        """
        y, columns = from_indicator(y)
        examples = as_examples(X, y, highlights)
        if y is not None:
            refuse_placeholder_labels(examples)
        others = [] if unlabelled is None else as_texts(unlabelled, "unlabelled")
        everything = examples + list(map(Example, others))
        weights = as_weights(sample_weight, len(examples)) + [1.0] * len(others)
        inputs = checked_inputs(self.get_params(), everything, validation, weights, columns)
        return self.fit_inputs(inputs, examples, X.text_column if isinstance(X, Examples) else None)

    def fit_inputs(self, inputs: Inputs, examples: Sequence[Example], text_column: Choice) -> Self:
        """`fit`, for inputs that are already checked. `examples` are as they were given."""
        model, unreadable = self.fit_model(inputs)
        self.use_model(model).text_column_ = text_column
        for caution in cautions(examples, inputs) + unreadable:
            warnings.warn(caution, stacklevel=3)
        return self

    def fit_model(self, inputs: Inputs, with_words: bool = True) -> tuple[FittedModel, list[str]]:
        """Fit a model without changing this estimator. Also returns warnings about the texts."""
        vectoriser = self.vectoriser_for(inputs)
        tensors = to_tensors(inputs, vectoriser)
        is_fixed = self.random_state is None and inputs.method == "plus"
        seed = check_random_state(0 if is_fixed else self.random_state).randint(2**31 - 1)
        model = FittedModel.fit(inputs, tensors, vectoriser, seed, self.device, with_words)
        texts = [example.text for example in inputs.examples] + inputs.unlabelled
        language = language_caution(vectoriser.encoder, texts) if with_words else []
        return model, language + tensors.cautions

    def vectoriser_for(self, inputs: Inputs) -> Vectoriser:
        is_paper = inputs.method == "paper"
        name = os.fspath(self.encoder)
        layers = self.layers or ("mean" if is_paper else best_layers(name))
        if Path(name).is_dir():
            name = str(Path(name).resolve())
        encoder = load_encoder(name, layers, self.device, not is_paper, self.prompt)
        return Vectoriser(encoder, self.cache, ignoring(inputs.ignore))

    def use_model(self, model: FittedModel) -> Self:
        self.model_, self.classes_ = model, np.array(model.format.classes)
        self.fine_tuned_ = model.layer_changes is not None
        self.text_column_ = None
        return self

    def predict(self, X: ArrayLike) -> ArrayLike:
        """Predict the labels of texts.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.

        Returns
        -------
        numpy.ndarray or list
            Labels in the form that `fit` was given.

        Examples
        --------
        >>> clf.predict(["Rude and cold"]).tolist()
        ['bad']
        """
        decisions = self._predict(X).decisions.numpy()
        return self.model_.format.as_given(decisions)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.

        Returns
        -------
        numpy.ndarray of shape (n_texts, n_classes)
            With multilabel data the columns are independent, and needn't add up to 1.

        Examples
        --------
        >>> clf.predict_proba(["Rude and cold"]).shape
        (1, 2)
        """
        return self._predict(X).probabilities.numpy()

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Compute the logit of each class.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.

        Returns
        -------
        numpy.ndarray of shape (n_texts, n_classes) or (n_texts,)
            With two exclusive classes, the log-odds of the second.

        Examples
        --------
        >>> bool(clf.decision_function(["Superb"])[0] > 0)
        True
        """
        logits = self._predict(X).logits.numpy()
        is_binary = len(self.classes_) == 2 and not self.model_.format.multilabel
        return logits[:, 1] - logits[:, 0] if is_binary else logits

    def score(self, X: ArrayLike, y: ArrayLike = None, sample_weight: ArrayLike = None) -> float:
        """Compute the accuracy. A multilabel prediction is right only if all its labels are.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.
        y : array-like, optional
            The true labels. By default those of the examples, of which some may have none.
        sample_weight : array-like of float, optional
            Each text's weight in the mean.

        Returns
        -------
        float

        Examples
        --------
        >>> clf.score(texts, labels)
        1.0
        """
        examples = labelled_as(self._model.format, X, y, "y")
        weights = as_weights(sample_weight, len(examples))
        rows = [row for row, example in enumerate(examples) if example.label is not None]
        if not rows:
            raise ValueError("A score needs texts with labels.")
        if y is None and not self._model.format.multilabel:
            self._refuse_sorted_fold([examples[row].label for row in rows])
        decisions = self._predict([examples[row] for row in rows]).decisions.numpy()
        is_right = [
            set(classes_in(examples[row].label)) == set(self.classes_[chosen].tolist())
            for row, chosen in zip(rows, decisions, strict=True)
        ]
        return float(np.average(is_right, weights=[weights[row] for row in rows]))

    def familiarity(self, X: ArrayLike) -> NDArray[np.float64]:
        """Measure how much texts resemble the training texts.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.

        Returns
        -------
        numpy.ndarray of shape (n_texts,)
            From 0 to 1: the share of held-out training texts that are further from every class.

        Examples
        --------
        >>> near, far = clf.familiarity(["A lovely evening", "Solve 3x + 2 = 11 for x"])
        >>> bool(near > far)
        True
        """
        held_out = self._model.held_out
        if not len(held_out.closeness):
            warnings.warn(f"Every text counts as familiar: {UNTRIED}", stacklevel=2)
        return held_out.familiarity(self._predict(X).closeness).numpy()

    def needs_review(
        self, X: ArrayLike, accuracy: float = ACCURACY, recall: Recall = None
    ) -> NDArray[np.bool_]:
        """Mark the texts whose prediction a person should check.

        It warns if the held-out training texts don't show that these goals can be reached.

        Parameters
        ----------
        X : array-like of str or Example
            The texts.
        accuracy : float, default=0.95
            The accuracy wanted of the predictions that pass without review.
        recall : dict, optional
            For some classes, the share of their texts that must be predicted or sent to review,
            such as ``{"fraud": 0.9}``. A rare class beside a dominant one gets 0.8 by default.

        Returns
        -------
        numpy.ndarray of bool
            True for a text that is unfamiliar, has no known word, or is too uncertain.

        Examples
        --------
        >>> clf.needs_review([""]).tolist()
        [True]
        """
        if caveat := self.review_caveat(accuracy, recall):
            warnings.warn(caveat, stacklevel=2)
        return self._predict(X, self._goal(accuracy, recall)).needs_review.numpy()

    def review_caveat(self, accuracy: float = ACCURACY, recall: Recall = None) -> str:
        """Say why `needs_review` can't promise an accuracy or a recall.

        Parameters
        ----------
        accuracy : float, default=0.95
            The accuracy wanted of the predictions that pass without review.
        recall : dict, optional
            For some classes, the share of their texts that must be predicted or sent to review,
            such as ``{"fraud": 0.9}``. A rare class beside a dominant one gets 0.8 by default.

        Returns
        -------
        str
            Empty if everything is promised.

        Examples
        --------
        >>> clf.review_caveat(0.99).startswith("needs_review can't promise")
        True
        """
        return self._model.review_caveat(Goal(accuracy, recall))

    def explain(self, text: str, label: Label = None) -> Explanation:
        """Compute each word's share of a decision.

        Parameters
        ----------
        text : str or Example
            One text.
        label : optional
            The class to explain. By default the predicted one.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> clf.explain("The waiter was rude").deciding_words(1)
        ['rude']
        """
        if not isinstance(text, str | Example):
            raise TypeError("explain takes one text. For several, use explain_all.")
        classes = self._model.format.classes
        if label is not None and label not in classes:
            raise ValueError(f"label must be one of {classes}, not {label!r}.")
        return next(self._model.explain(as_texts([text]), self._vectoriser(), Goal(), label))

    def explain_all(
        self, texts: ArrayLike, accuracy: float = ACCURACY, recall: Recall = None
    ) -> Iterator[Explanation]:
        """Explain many texts, as fast as `predict`.

        Parameters
        ----------
        texts : array-like of str or Example
            The texts.
        accuracy : float, default=0.95
            The accuracy wanted of the predictions that pass without review.
        recall : dict, optional
            For some classes, the share of their texts that must be predicted or sent to review,
            such as ``{"fraud": 0.9}``. A rare class beside a dominant one gets 0.8 by default.

        Returns
        -------
        iterator of Explanation

        Examples
        --------
        >>> [why.label for why in clf.explain_all(["Rude", "Superb"])]
        ['bad', 'good']
        """
        return self._model.explain(
            as_texts(texts), self._vectoriser(), self._goal(accuracy, recall)
        )

    def concepts(self, words: int = 10) -> Concepts:
        """List the words that the classifier associates with each class.

        A rare word could be private, so a word appears only if three training texts contain it,
        or if it is an ordinary word that you gave or highlighted.

        Parameters
        ----------
        words : int, default=10
            The number of words per concept, up to 30.

        Returns
        -------
        list of Concept
            Each has a `label`, its nearest `words` and a `weight`.

        Examples
        --------
        >>> [concept.label for concept in clf.concepts()]
        ['bad', 'good']
        """
        return self._model.concepts(words)

    def save(self, folder: PathLike) -> None:
        """Save the model. Of its encoder, only the changes from fine-tuning are saved.

        Parameters
        ----------
        folder : str or path
            A model that is already there is replaced.

        Examples
        --------
        >>> clf.save("model")
        """
        model, seed = self._model, self.random_state
        notes = {
            "fine_tune": self.fine_tune if self.fine_tune == "auto" else bool(self.fine_tune),
            "layers": self.layers,
            "prompt": self.prompt,
            "multi_label": self.multi_label,
            "random_state": int(seed) if isinstance(seed, int | np.integer) else None,
            "text_column": self.text_column_,
        }
        save_model(model, Path(folder), notes)

    @classmethod
    def load(cls, folder: PathLike, encoder: PathLike | None = None, device: str = "auto") -> Self:
        """Load a saved model.

        Parameters
        ----------
        folder : str or path
            Where `save` wrote it.
        encoder : str or path, optional
            Where the same encoder is now, if it has moved.
        device : {"auto", "cpu", "cuda", "mps"}, default="auto"
            Where the encoder runs.

        Returns
        -------
        ParcusClassifier

        Examples
        --------
        >>> clf.save("model")
        >>> ParcusClassifier.load("model").predict(["Superb"]).tolist()
        ['good']
        """
        model, index = load_model(Path(folder))
        if encoder:
            model = replace(model, encoder=model.encoder._replace(name=os.fspath(encoder)))
        model.encoder.load(device)  # so that a wrong one is refused at once
        prior = model.class_prior
        self = cls(
            model.encoder.name,
            method=model.method,
            fine_tune=index.get("fine_tune", "auto"),
            descriptions=model.descriptions or None,
            words=model.words or None,
            ignore=model.ignore or None,
            layers=index["layers"],
            prompt=index.get("prompt"),
            multi_label=index.get("multi_label"),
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
        recall: Recall = None,
        texts: ArrayLike = None,
    ) -> "ExportCheck":
        """Write a folder that predicts without torch or parcus, and check it against this model.

        Parameters
        ----------
        folder : str or path
            Where to write it. Your own files there are kept.
        int8 : bool, default=False
            Whether to round the encoder's weights to 8 bits, which is smaller and faster.
        accuracy : float, default=0.95
            The accuracy wanted of the predictions that pass without review.
        recall : dict, optional
            For some classes, the share of their texts that must be predicted or sent to review,
            such as ``{"fraud": 0.9}``. A rare class beside a dominant one gets 0.8 by default.
        texts : array-like of str, optional
            Texts to check it on, besides some made-up ones.

        Returns
        -------
        ExportCheck
            The number of `texts`, how many get the `same_label`, and the `largest_difference`.

        Examples
        --------
        >>> clf.export("deployed").largest_difference < 0.002
        True
        """
        from parcus.classifier.export.folder import export

        texts = [] if texts is None else as_texts(texts)
        folder = Path(folder).expanduser()
        goal = self._goal(accuracy, recall)
        return export(self._model, folder, bool(int8), goal, texts, self.text_column_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _model(self) -> FittedModel:
        check_is_fitted(self)
        return self.model_

    def _refuse_sorted_fold(self, labels: list[Label]) -> None:
        """Without `y`, scikit-learn cuts its folds in order, and sorted examples then score 0."""
        shares = dict(zip(self.classes_.tolist(), self._model.class_shares(), strict=True))
        unknown = sum(label not in shares for label in labels)
        is_one_class = len(set(labels)) == 1 and shares.get(labels[0], 0) ** len(labels) < 0.05
        if len(labels) > 1 and (is_one_class or 2 * unknown >= len(labels)):
            raise ValueError(
                "These examples are of one class, or of classes that the training lacked. Pass "
                "their labels as y: scikit-learn's cross-validation then stratifies its folds."
            )

    def _vectoriser(self) -> Vectoriser:
        return self._model.vectoriser(self.device, self.cache)

    def _goal(self, accuracy: float, recall: Recall) -> Goal:
        goal = Goal(accuracy, recall)
        goal.check_classes(self._model.format.classes)
        return goal

    def _predict(self, X: ArrayLike, goal: Goal | None = None) -> Predictions:
        return self._model.predict(as_texts(X), self._vectoriser(), goal or Goal())
