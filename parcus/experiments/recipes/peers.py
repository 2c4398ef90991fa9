"""The usual few-shot classifiers on sentence vectors. They need the `setfit` extra."""

import contextlib
import io
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.devices import resolve_device
from parcus.encoding.names import COMMITS
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, texts_of

BATCH_PAIRS = 16  # SetFit's default
_NEEDS_EXTRA = "This model needs SetFit: install parcus's `setfit` extra."


@dataclass(frozen=True)
class SentenceLogisticRegression(Recipe):
    """scikit-learn's defaults on the encoder's own sentence vectors: SetFit without its tuning."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return []

    def run(self, trial: Trial) -> Outcome:
        train, test = (
            _sentence_vectors(trial.encoder_name, trial.device, tuple(texts_of(part)))
            for part in (trial.parts.train, trial.parts.test)
        )
        return self.classify(trial, train, test)

    def probe(self, trial: Trial) -> Outcome:
        """Mean tokens stand in for sentence vectors, so that reading a row needs no extra."""
        parts = (trial.parts.train, trial.parts.test)
        train, test = (trial.texts(part).averaged().vectors.double().numpy() for part in parts)
        return self.classify(trial, train, test)

    def classify(self, trial: Trial, train: Any, test: Any) -> Outcome:
        model = LogisticRegression().fit(train, labels_of(trial.parts.train))
        score = trial.score(trial.parts.test, model.predict(test))
        return Outcome(score, logits=torch.tensor(model.decision_function(test)))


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

    def arguments(self, labels: list[int]) -> dict[str, Any]:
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


@lru_cache(maxsize=16)  # so that the test sets outlast the training sets between their uses
def _sentence_vectors(encoder: str, device: str, texts: tuple[str, ...]) -> Any:
    return _sentence_transformer(encoder, device).encode(list(texts), show_progress_bar=False)
