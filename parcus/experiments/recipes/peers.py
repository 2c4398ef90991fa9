"""The usual few-shot classifiers on sentence vectors. They need the `setfit` extra."""

import contextlib
import io
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sklearn.linear_model import LogisticRegression

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.devices import resolve_device
from parcus.experiments.trial import Outcome, Recipe, Trial

_NEEDS_EXTRA = 'This model needs SetFit: pip install ".[setfit]" in the clone.'


@dataclass(frozen=True)
class SentenceLogisticRegression(Recipe):
    """scikit-learn's defaults on the encoder's own sentence vectors: SetFit without its tuning."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return []

    def run(self, trial: Trial) -> Outcome:
        train, test = (
            _sentence_vectors(trial.encoder_name, trial.device, tuple(e.text for e in part))
            for part in (trial.parts.train, trial.parts.test)
        )
        model = LogisticRegression().fit(train, [example.label for example in trial.parts.train])
        return Outcome(trial.score(trial.parts.test, model.predict(test)))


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

    def fit(self, model: Any, examples: list[Example], seed: int) -> int:
        """Returns the number of steps taken."""
        from datasets import Dataset
        from setfit import Trainer, TrainingArguments

        texts, labels = [e.text for e in examples], [e.label for e in examples]
        same = sum(labels.count(label) * (labels.count(label) + 1) // 2 for label in set(labels))
        pairs = 2 * max(same, len(labels) * (len(labels) + 1) // 2 - same)  # SetFit oversamples
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            arguments = TrainingArguments(
                output_dir=folder,
                max_steps=self.max_steps if pairs > 16 * self.max_steps else -1,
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
    return SentenceTransformer(encoder, device=where, model_kwargs={"use_safetensors": True})


@lru_cache(maxsize=16)  # so that the test sets outlast the training sets between their uses
def _sentence_vectors(encoder: str, device: str, texts: tuple[str, ...]) -> Any:
    return _sentence_transformer(encoder, device).encode(list(texts), show_progress_bar=False)
