"""Two sets of short posts with highlights, which the paper doesn't use."""

import ast
import csv
import hashlib
from collections import Counter
from functools import cache
from itertools import accumulate

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.studies.datasets.sources import fetch


def _rows(name: str) -> list[dict[str, str]]:
    with fetch(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def _tweets() -> Parts:
    train: list[Example] = []
    validation: list[Example] = []
    test: list[Example] = []
    for row in _rows("tweets/train.csv"):
        text, selected = row["text"], row["selected_text"]
        if not text:
            continue
        start = text.index(selected)
        label = TWEETS.classes.index(row["sentiment"])
        bucket = int(hashlib.sha1(text.encode()).hexdigest(), 16) % 100
        part = test if bucket < 10 else validation if bucket < 20 else train
        part.append(Example(text, label, ((start, start + len(selected)),)))
    return Parts(train, validation, test)


def _post(row: dict[str, str]) -> Example:
    tokens, masks = ast.literal_eval(row["post_tokens"]), ast.literal_eval(row["rationales"])
    [(label, _)] = Counter(ast.literal_eval(row["annotators"])["label"]).most_common(1)
    starts = list(accumulate((len(token) + 1 for token in tokens), initial=0))
    spans = tuple(
        (starts[i], starts[i + 1] - 1)
        for i, votes in enumerate(zip(*masks, strict=False))
        if 2 * sum(votes) >= len(masks)
    )
    return Example(" ".join(tokens), label, spans)


@cache
def _hatexplain() -> Parts:
    posts = list(map(_post, _rows("hatexplain/df_val_processed.csv")))
    return Parts(
        posts[::2], posts[1::2], list(map(_post, _rows("hatexplain/df_test_processed.csv")))
    )


TWEETS = Benchmark("Tweets", ("negative", "neutral", "positive"), "macro-f1", (24, 96), _tweets)
HATEXPLAIN = Benchmark(
    "HateXplain", ("hatespeech", "normal", "offensive"), "macro-f1", (24, 96), _hatexplain
)
