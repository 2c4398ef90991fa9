"""96 one-line restaurant reviews, model-written and model-labelled. No claim rests on them."""

import csv
from functools import cache
from pathlib import Path

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.data.markup import parse_markup

SAMPLE_FILE = Path(__file__).with_suffix(".csv")


@cache
def _load() -> Parts:
    examples = []
    for row in csv.DictReader(SAMPLE_FILE.read_text("utf-8").splitlines()):
        text, spans = parse_markup(row["text"])
        examples.append(Example(text, SAMPLE.classes.index(row["label"]), spans))
    return Parts(examples[:64], (), examples[64:])


SAMPLE = Benchmark("Sample", ("negative", "positive"), "accuracy", (10, 30), _load)
