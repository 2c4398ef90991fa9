"""The paper's hand-written regular expression for SPOUSE."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch

from parcus.data.benchmark import Benchmark
from parcus.data.example import Example
from parcus.data.spouse import MARRIAGE_PATTERN, SPOUSE
from parcus.experiments.trial import Outcome, Recipe, Trial


@dataclass(frozen=True)
class Regexp(Recipe):
    uses_encoder: ClassVar[bool] = False
    pattern: str = MARRIAGE_PATTERN
    sentence_mask: bool = False

    def sizes(self, benchmark: Benchmark, asked: Sequence[int] | None) -> Sequence[int]:
        return [0] if benchmark.title == SPOUSE.title else []

    def run(self, trial: Trial) -> Outcome:
        pattern = re.compile(self.pattern)
        relevant_lines = trial.benchmark.relevant_lines

        def matches(example: Example) -> bool:
            if self.sentence_mask and relevant_lines:
                lines = relevant_lines(example.text)
                return any(pattern.search(example.text, *line) for line in lines)
            return bool(pattern.search(getattr(example, "original", example.text)))

        test, validation = trial.parts.test, trial.parts.validation
        predicted = torch.tensor([matches(example) for example in test])
        return Outcome(
            score=trial.score(test, predicted),
            validation=trial.score(validation, [matches(example) for example in validation]),
            decisions=predicted[None],
        )
