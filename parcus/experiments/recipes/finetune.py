"""The fine-tuning baseline: a linear head on CLS, with every weight of the encoder trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from parcus._utils.devices import resolve_device, seeded
from parcus._utils.files import derive_seed
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.data.spouse import Couple
from parcus.experiments.recipes.grid_search import RETRAININGS
from parcus.experiments.trial import Outcome, Recipe, Trial, mean_score

MAX_TOKENS = 512
BATCH_TOKENS = 1024
WARM_UP_SHARE = 0.1
MAX_GRADIENT_NORM = 1.0


class _Classifier(nn.Module):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.tokenizer, self.encoder = trial.pretrained()
        self.head = nn.Linear(self.encoder.config.hidden_size, trial.classes)
        self.dropout = nn.Dropout(0.1)
        self.to(resolve_device(trial.device))

    def forward(self, examples: Sequence[Example]) -> Iterator[tuple[list[int], Tensor]]:
        """Places and logits, a few texts of one length at a time: no padding, little memory."""
        room = min(MAX_TOKENS, self.encoder.config.max_position_embeddings)
        inputs = [self.tokenizer(*_segments(e), truncation=True, max_length=room) for e in examples]
        lengths = [len(row["input_ids"]) for row in inputs]
        order = sorted(range(len(inputs)), key=lengths.__getitem__)
        device = self.head.weight.device
        for length, group in groupby(order, key=lengths.__getitem__):
            for batch in torch.tensor(list(group)).split(max(1, BATCH_TOKENS // length)):
                places = batch.tolist()
                columns = {name: [inputs[place][name] for place in places] for name in inputs[0]}
                tensors = {name: torch.tensor(x, device=device) for name, x in columns.items()}
                cls = self.encoder(**tensors).last_hidden_state[:, 0]
                yield places, self.head(self.dropout(cls)).cpu()

    @torch.no_grad()
    def logits(self, examples: Sequence[Example]) -> Tensor:
        logits = torch.empty(len(examples), self.head.out_features)
        for places, rows in self.eval()(examples):
            logits[places] = rows
        return logits


def warm_up_and_decay(optimiser: Optimizer, warm_up_steps: int, steps: int) -> LambdaLR:
    """The learning rate rises linearly from zero, and then falls linearly to zero."""

    def factor(step: int) -> float:
        if step < warm_up_steps:
            return step / warm_up_steps
        return (steps - step) / (steps - warm_up_steps)

    return LambdaLR(optimiser, factor)


def _segments(example: Example) -> tuple[str, ...]:
    if isinstance(example, Couple):
        return example.original, " ; ".join(example.names)
    return (example.text,)


@dataclass(frozen=True)
class FineTune(Recipe):
    learning_rates: tuple[float, ...] = (2e-5, 3e-5, 5e-5)
    epochs: tuple[int, ...] = (2, 4, 10)
    batch_size: int = 4
    retrainings: int = RETRAININGS

    def to_encode(self, parts: Parts) -> list[Example]:
        return []

    def probe(self, trial: Trial) -> Outcome:
        """At the real learning rates, these few steps would hardly move a weight."""
        rates = tuple(300 * rate for rate in self.learning_rates[:2])
        return replace(self, learning_rates=rates, epochs=(1,)).run(trial)

    def run(self, trial: Trial) -> Outcome:
        validation, test = trial.parts.validation, trial.parts.test
        configs = list(product(self.learning_rates, self.epochs))
        best, validation_score = 0, None
        if len(configs) > 1:
            models = (self._train(trial, *config, start=0) for config in configs)
            validation_logits = torch.stack([model.logits(validation) for model in models])
            best, _, validation_score = trial.select(validation, validation_logits)
        rate, epochs = configs[best]
        starts = range(1, 1 + self.retrainings)
        logits = torch.stack([self._train(trial, rate, epochs, x).logits(test) for x in starts])
        decisions = logits.argmax(-1)
        scores = [trial.score(test, predicted) for predicted in decisions]
        chosen = {"learning_rate": rate, "epochs": epochs}
        details = {"retrained": scores}
        return Outcome(mean_score(scores), validation_score, chosen, details, logits, decisions)

    def _train(self, trial: Trial, rate: float, epochs: int, start: int) -> _Classifier:
        """Warm-up, decay and clipping are BERT's own remedies for unstable fine-tuning."""
        train = trial.parts.train
        steps = epochs * ceil(len(train) / self.batch_size)
        with seeded(derive_seed(trial.seed, rate, start), resolve_device(trial.device)):
            model = _Classifier(trial)
            adam = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
            schedule = warm_up_and_decay(adam, round(WARM_UP_SHARE * steps), steps)
            for _ in range(epochs):
                for batch in torch.randperm(len(train)).split(self.batch_size):
                    examples = [train[i] for i in batch.tolist()]
                    adam.zero_grad(set_to_none=False)
                    for places, logits in model.train()(examples):
                        labels = torch.tensor([examples[i].label for i in places])
                        (F.cross_entropy(logits, labels, reduction="sum") / len(batch)).backward()
                    nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
                    adam.step()
                    schedule.step()
        return model
