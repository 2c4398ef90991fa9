"""`ParcusClassifier`: the time to fit and to predict, and its working memory."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.timing import Measure, in_new_process, peak_memory, side_by_side
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.highlighting.labelling import Labelling
from parcus.data.movies import MOVIES
from parcus.encoding.encoder import Encoder
from parcus.encoding.names import DEFAULT_ENCODER, MINILM
from parcus.encoding.pretrained import load_pretrained
from parcus.studies.datasets.intents import BANKING77, CLINC150
from parcus.studies.datasets.social import TWEETS
from parcus.studies.datasets.unequal import UNEQUAL
from parcus.studies.peers import BATCH_PAIRS, SetFit, SetFitForManyClasses, load_setfit


def fitting() -> Iterator[Measure]:
    """Encoding included. Both have their encoder in memory already."""
    ours = side_by_side({"ours": _fitted}, rounds=5)["ours"]
    model, start = load_setfit(MINILM, "cpu"), time.perf_counter()
    SetFit().fit(model, list(TWEETS.draw(24, 0, 0).train), seed=0)
    yield Measure("fitting 24 tweets", "s", ours, "SetFit", time.perf_counter() - start)


def fine_tuning() -> Iterator[Measure]:
    """On the default encoder, with 100 random labels. Encoding and held-out folds are included."""
    train = list(UNEQUAL["tweets-natural"].draw(100, 0, 0).train)
    tuned, frozen = (ParcusClassifier(fine_tune=x, device="cpu") for x in ("auto", False))
    frozen.fit(train)  # loads the encoder
    start = time.perf_counter()
    tuned.fit(train)
    ours = time.perf_counter() - start

    model, start = load_setfit(DEFAULT_ENCODER, "cpu"), time.perf_counter()
    SetFitForManyClasses(max_steps=50).fit(model, train, seed=0)
    theirs = time.perf_counter() - start
    yield Measure("fitting 100 tweets", "s", ours, "the first 50 of SetFit's 250 steps", theirs)

    texts = [example.text for example in TWEETS.load().validation[:600]]
    jobs = {"tuned": lambda: tuned.predict(texts), "frozen": lambda: frozen.predict(texts)}
    seconds = side_by_side(jobs, rounds=3)
    yield Measure("predicting 600 tweets", "s", seconds["tuned"], "frozen", seconds["frozen"])
    with tempfile.TemporaryDirectory() as folder:
        tuned.save(folder)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    yield Measure("a fine-tuned model, saved", "MB", size / 1e6)


def refitting() -> Iterator[Measure]:
    """What a user waits for after an answer. The refit runs in the background."""
    pool = TWEETS.load().train
    texts = [*pool[:60], *(example.text for example in pool[60:500])]
    with tempfile.TemporaryDirectory() as folder:
        job = Labelling(texts, range(3), Path(folder, "answers.jsonl"), "uncertain")
        seconds = side_by_side({"ours": lambda: job.answer(0)}, rounds=5)["ours"]
    yield Measure("a highlighter's answer after 60 tweets", "s", seconds)


def prediction() -> Iterator[Measure]:
    """Against the encoder as it is usually run: batches of 32, sorted by length."""
    classifier, (tokenizer, model) = _fitted(), load_pretrained(MINILM)
    texts = [example.text for example in TWEETS.load().validation[:1500]]

    @torch.inference_mode()
    def bare() -> None:
        ordered = sorted(texts, key=len)
        for first in range(0, len(texts), 32):
            model(**tokenizer(ordered[first : first + 32], padding=True, return_tensors="pt"))

    seconds = side_by_side({"ours": lambda: classifier.predict(texts), "bare": bare}, rounds=2)
    ours, theirs = (len(texts) / seconds[name] for name in ("ours", "bare"))
    yield Measure("predicting tweets", "texts/s", ours, "the encoder alone", theirs)


def against_setfit() -> Iterator[Measure]:
    """As `fitting`, with many classes. All of SetFit's steps would take a quarter of an hour."""
    train = list(BANKING77.draw(385, 0, 0).train)
    ours = side_by_side({"ours": lambda: ParcusClassifier(MINILM, device="cpu").fit(train)}, 1)
    model, start = load_setfit(MINILM, "cpu"), time.perf_counter()
    SetFitForManyClasses(max_steps=100).fit(model, train, seed=0)
    theirs = time.perf_counter() - start
    steps = math.ceil(2 * SetFitForManyClasses.iterations * len(train) / BATCH_PAIRS)
    reference = f"the first 100 of SetFit's {steps} steps"
    yield Measure("fitting Banking77, 5 per class", "s", ours["ours"], reference, theirs)


def many_classes() -> Iterator[Measure]:
    whole, encoding, peak = in_new_process(_large_fit)
    case = "fitting 150 classes, 1500 labelled and 10000 unlabelled texts"
    yield Measure(case, "s", whole, "its encoding", encoding)
    yield Measure("peak memory of that fit", "MiB", peak)


def book() -> Iterator[Measure]:
    yield Measure("peak memory, explaining 200000 words", "MiB", in_new_process(_explain_book))


def _large_fit() -> tuple[float, float, float]:
    train, encode, spent = CLINC150.draw(1500, 0, 0).train, Encoder.encode, []
    others = sorted({x.text for x in CLINC150.load().train} - {x.text for x in train})[:10_000]
    descriptions = dict(enumerate(CLINC150.descriptions()))
    classifier = ParcusClassifier(descriptions=descriptions, device="cpu")
    ParcusClassifier(fine_tune=False, device="cpu").fit(train[:300])  # loads the encoder

    def timed(*arguments: Any) -> Any:
        start, encoded = time.perf_counter(), encode(*arguments)
        spent.append(time.perf_counter() - start)
        return encoded

    start = time.perf_counter()
    with patch.object(Encoder, "encode", timed):
        _, peak = peak_memory(lambda: classifier.fit(train, unlabelled=others))
    return time.perf_counter() - start, sum(spent), peak


def _explain_book() -> float:
    classifier = ParcusClassifier(device="cpu").fit(TWEETS.draw(24, 0, 0).train)
    words = " ".join(example.text for example in MOVIES.load().train[:400]).split()[:200_000]
    return peak_memory(lambda: classifier.explain(" ".join(words)))[1]


def _fitted() -> ParcusClassifier:
    return ParcusClassifier(MINILM, device="cpu").fit(TWEETS.draw(24, 0, 0).train)
