"""The usual few-shot classifiers on sentence vectors. SetFit needs the `setfit` extra."""

import contextlib
import io
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.devices import resolve_device
from parcus.classifier.plus.calibration import best_shift
from parcus.classifier.plus.model import sentence_vectors
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.names import COMMITS
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, texts_of
from parcus.models.texts import Texts
from parcus.studies.plus import OnProse, decide_masked

BATCH_PAIRS = 16  # SetFit's default
_NEEDS_EXTRA = "This model needs SetFit: install parcus's `setfit` extra."


@dataclass(frozen=True)
class SentenceLogisticRegression(OnProse):
    """On the sentence vectors that parcus-plus has, centred and at unit length.

    On SPOUSE it has the same mask and validation set. In multilabel data, each class gets a
    balanced regression of its own.
    """

    c: float = 10.0

    def run(self, trial: Trial) -> Outcome:
        parts, labels = trial.parts, trial.labels(trial.parts.train)
        centre = sentence_vectors(trial.texts(parts.train)).mean(0)

        def features(texts: Texts) -> Tensor:
            return F.normalize(sentence_vectors(texts) - centre)

        model = LogisticRegression(C=self.c, max_iter=1000, class_weight="balanced")
        if trial.benchmark.is_multilabel:
            model = OneVsRestClassifier(model)
        with warnings.catch_warnings(action="ignore"):  # of classes that this split lacks
            model.fit(features(trial.texts(parts.train)).numpy(), labels.numpy())

        def logits_of(texts: Texts) -> Tensor:
            probabilities = torch.tensor(model.predict_proba(features(texts).numpy()))
            return probabilities.logit(1e-12) if labels.dim() == 2 else probabilities.log()

        test = trial.texts(parts.test, masked=True)
        logits = logits_of(test)
        if trial.benchmark.metric == "f1":
            held_out = trial.texts(parts.validation, masked=True)
            is_left = held_out.lengths > 0
            logits += best_shift(logits_of(held_out)[is_left], labels_of(parts.validation)[is_left])
        predicted = decide_masked(trial, test, logits)
        return Outcome(trial.score(parts.test, predicted), logits=logits, decisions=predicted[None])


@dataclass(frozen=True)
class SetFit(Recipe):
    """SetFit's defaults, except that its one epoch over all pairs stops at `max_steps`."""

    max_steps: int = 100

    def to_encode(self, parts: Parts) -> list[Example]:
        return []

    def run(self, trial: Trial) -> Outcome:
        model = load_setfit(trial.encoder_name, trial.device)
        steps = self.fit(model, list(trial.parts.train), trial.seed)
        texts = [example.text for example in trial.parts.test]
        predictions = model.predict(texts, as_numpy=True, show_progress_bar=False)
        return Outcome(trial.score(trial.parts.test, predictions), chosen={"steps": steps})

    def probe(self, trial: Trial) -> Outcome:
        """The training is SetFit's own. What is ours is the arguments that it gets."""
        labels = labels_of(trial.parts.train).tolist()
        return Outcome(details={f"{n}": self.arguments(labels * n) for n in (1, 2, 3, 5, 50)})

    def arguments(self, labels: list[int]) -> dict[str, int]:
        """Where they differ from SetFit's defaults."""
        all_pairs = len(labels) * (len(labels) + 1) // 2
        same_class = sum(count * (count + 1) // 2 for count in Counter(labels).values())
        pairs = 2 * max(same_class, all_pairs - same_class)  # SetFit oversamples the rarer kind
        return {"max_steps": self.max_steps if pairs > BATCH_PAIRS * self.max_steps else -1}

    def fit(self, model: Any, examples: list[Example], seed: int) -> int:
        """Returns the number of steps taken."""
        from datasets import Dataset
        from setfit import Trainer, TrainingArguments

        texts, labels = texts_of(examples), labels_of(examples).tolist()
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            arguments = TrainingArguments(
                **self.arguments(labels),
                output_dir=folder,
                seed=seed,
                save_strategy="no",
                report_to="none",
                show_progress_bar=False,
            )
            data = Dataset.from_dict({"text": texts, "label": labels})
            trainer = Trainer(model=model, args=arguments, train_dataset=data)
            trainer.train()
        return trainer.st_trainer.state.global_step


@dataclass(frozen=True)
class SetFitForManyClasses(SetFit):
    """As in its paper: 20 pairs of each kind for each text, since all pairs would be too many."""

    max_steps: int = -1
    iterations: int = 20

    def arguments(self, labels: list[int]) -> dict[str, int]:
        return {"num_iterations": self.iterations, "max_steps": self.max_steps}


def load_setfit(encoder: str, device: str) -> Any:
    # Built from its parts, since `from_pretrained` would unpickle a head that it found.
    body = _sentence_transformer(encoder, device)
    from setfit import SetFitModel

    return SetFitModel(model_body=body, model_head=LogisticRegression())


def _sentence_transformer(encoder: str, device: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImportError(_NEEDS_EXTRA) from error
    where = str(resolve_device(device))
    return SentenceTransformer(
        encoder, device=where, revision=COMMITS.get(encoder), model_kwargs={"use_safetensors": True}
    )
