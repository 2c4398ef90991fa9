"""An exported model against its original, on the default encoder."""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from sklearn.metrics import f1_score

from benchmarks.timing import Measure, side_by_side
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.export.runtime.model import Model
from parcus.classifier.inputs.labels import LabelFormat
from parcus.data.registry import DATASETS
from parcus.encoding.names import COMMITS, DEFAULT_ENCODER

CELLS = {"tweets": 96, "hatexplain": 96, "banking77": 385, "nlupp-hotels": 2}
AWKWARD = ["", "😡", "菜很难吃，服务也慢。", "Суп был холодный", "كان الطعام رائعا"]


def exported() -> Iterator[Measure]:
    classifier = ParcusClassifier(device="cpu").fit(DATASETS["tweets"].draw(96, 0, 0).train)
    tweets = [example.text for example in DATASETS["tweets"].load().validation[:600]]
    reviews = [example.text for example in DATASETS["movies"].load().train[:16]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        classifier.save(folder / "saved")
        for kind in ("float32", "int8"):
            classifier.export(folder / kind, int8=kind == "int8")
            size = sum(path.stat().st_size for path in (folder / kind).rglob("*"))
            yield Measure(f"the folder, {kind}", "MB", size / 1e6)
        yield from _agreement(classifier, folder, [*tweets[:200], *reviews[:4], *AWKWARD])
        yield from _starting(folder)
        yield from _speed(folder, {"tweets": tweets, "reviews": reviews})
        for kind in ("saved", "int8"):
            yield _streaming(folder, kind, tweets)


def int8_accuracy() -> Iterator[Measure]:
    """On each test set, from its first split."""
    for dataset, size in CELLS.items():
        benchmark = DATASETS[dataset]
        parts = benchmark.draw(size, 0, 0)
        classifier = ParcusClassifier(device="cpu").fit(list(parts.train))
        texts = [example.text for example in parts.test]
        with tempfile.TemporaryDirectory() as folder:
            classifier.export(folder, int8=True)
            rounded = [answer["label"] for answer in Model(folder).answers(texts)]
        indicators = LabelFormat("lists", list(range(len(benchmark.classes)))).indicators
        truth = indicators(example.label for example in parts.test)
        guesses = [
            indicators(tuple(np.atleast_1d(label).tolist()) for label in labels)
            for labels in (rounded, classifier.predict(texts))
        ]
        average = "macro" if benchmark.metric == "macro-f1" else "micro"  # with one label, accuracy
        ours, theirs = (100 * f1_score(truth, guess, average=average) for guess in guesses)
        yield Measure(
            f"int8 on {benchmark.title}, {benchmark.metric_name}", "%", ours, "float32", theirs
        )


def _agreement(classifier: ParcusClassifier, folder: Path, texts: list[str]) -> Iterator[Measure]:
    def chances(model: Model, texts: list[str]) -> np.ndarray:
        return np.array([list(answer["probabilities"].values()) for answer in model.predict(texts)])

    for kind in ("float32", "int8"):
        model = Model(folder / kind)
        together, alone = chances(model, texts), np.vstack([chances(model, [x]) for x in texts])
        for other, theirs in (
            ("predict_proba", classifier.predict_proba(texts)),
            ("each text alone", alone),
        ):
            yield Measure(
                f"largest difference of {kind} from {other}", "", np.abs(together - theirs).max()
            )


def _starting(folder: Path) -> Iterator[Measure]:
    commands = {kind: [folder / kind / "predict.py"] for kind in ("float32", "int8")}
    commands["torch"] = ["-m", "parcus.classifier.cli", "predict", folder / "saved", "-", "-"]
    rounds = [{name: _run(*command) for name, command in commands.items()} for _ in range(3)]
    for kind in ("float32", "int8"):
        for place, (what, unit) in enumerate((("time", "s"), ("peak memory", "MiB"))):
            ours, theirs = (median(x[name][place] for x in rounds) for name in (kind, "torch"))
            yield Measure(f"{what} to the first answer, {kind}", unit, ours, "with torch", theirs)


def _speed(folder: Path, kinds: dict[str, list[str]]) -> Iterator[Measure]:
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(DEFAULT_ENCODER, device="cpu", revision=COMMITS[DEFAULT_ENCODER])
    ways = {kind: Model(folder / kind).predict for kind in ("float32", "int8")}
    ways["theirs"] = lambda texts: theirs.encode(texts, prompt="query: ")
    for name, texts in kinds.items():
        jobs = {kind: lambda way=way, texts=texts: way(texts) for kind, way in ways.items()}
        speed = {kind: len(texts) / x for kind, x in side_by_side(jobs, rounds=2).items()}
        for kind in ("float32", "int8"):
            yield Measure(
                f"{name}, {kind}", "texts/s", speed[kind], "sentence-transformers", speed["theirs"]
            )


def _streaming(folder: Path, kind: str, tweets: list[str]) -> Measure:
    peaks = []
    for rows in (10_000, 100_000):
        with (folder / "new.csv").open("w", newline="") as file:
            texts = islice(cycle(tweets[:20]), rows)  # repeats spare most of the encoding
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        files = (folder / name for name in (kind, "new.csv", "out.csv"))
        peaks.append(_run("-m", "parcus.classifier.cli", "predict", *files)[1])
    case = f"peak memory of parcus predict on 100000 rows, {kind}"
    return Measure(case, "MiB", peaks[1], "10000 rows", peaks[0])


def _run(*arguments: object) -> tuple[float, float]:
    """A new Python's seconds and peak MiB, with one text on its input."""
    start, peak = time.perf_counter(), 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, *map(str, arguments)], **pipes) as process:
        process.stdin.write(b'{"text": "The soup was cold"}\n')
        process.stdin.close()
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**20
