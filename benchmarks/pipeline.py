"""The paper's pipeline beyond one step: encoding, whole cells, and growth with the tokens."""

import time
from collections.abc import Iterator

import torch

from benchmarks.step import random_case, stacked_step
from benchmarks.timing import Measure, in_new_process, peak_memory, side_by_side
from parcus.data.example import line_spans
from parcus.data.registry import DATASETS
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import BATCH_TOKENS, load_encoder
from parcus.encoding.names import BERT
from parcus.encoding.windows import chunks
from parcus.experiments.registry import PARCUS
from parcus.experiments.scheduling import WORKER_BYTES
from parcus.experiments.trial import Trial
from parcus.training.grids import expand


def encoding() -> Iterator[Measure]:
    """Against the bare model on as many tokens, in full batches of the mean sentence length."""
    encoder = load_encoder(BERT)
    texts = next(chunks(example.text for example in DATASETS["movies"].load().test))
    lines = list({text[a:b] for text in texts for a, b in line_spans(text)})
    tokens = sum(map(len, encoder.tokenizer.encode_batch(lines)))
    length = round(tokens / len(lines))
    ids = torch.randint(1000, 2000, (BATCH_TOKENS // length, length))

    @torch.inference_mode()
    def packed_token() -> float:
        job = {"bare": lambda: encoder.model(input_ids=ids)}
        return side_by_side(job, rounds=3)["bare"] / ids.numel()

    before, start = packed_token(), time.perf_counter()
    encoder.encode(texts)
    ours = tokens / (time.perf_counter() - start)
    packed = 2 / (before + packed_token())
    yield Measure("encoding reviews", "tokens/s", ours, "packed batches", packed)


def cells() -> Iterator[Measure]:
    """A cell's grid, selection, retrainings and test, against the grid's training alone."""
    recipe = PARCUS.under("cpu")
    for dataset, size in (("spouse", 300), ("movies", 20)):
        trial = _trial(dataset, size)
        recipe.vary(epochs=(1,)).run(trial)  # loads the sets that all splits share
        train, starts = recipe.training_texts(trial), [(c, 0) for c in expand(recipe.grid)]
        times = [time.perf_counter()]
        recipe.run(trial)
        times.append(time.perf_counter())
        recipe.fit(trial, train, starts)
        whole, grid = times[1] - times[0], time.perf_counter() - times[1]
        yield Measure(f"a whole cell, {dataset} {size}", "s", whole, "its grid's training", grid)


def memory() -> Iterator[Measure]:
    _trial("movies", 200)
    peak = in_new_process(_largest_cell)
    yield Measure(
        "peak memory, movies 200", "MiB", peak, "what a worker is given", WORKER_BYTES / 2**20
    )


def growth() -> Iterator[Measure]:
    usual, tenfold = (in_new_process(_step_cost, tokens) for tokens in (850, 8500))
    for i, (name, unit) in enumerate((("time", "s"), ("memory", "MiB"))):
        case = f"a step's {name} at 32 texts of 8500 tokens"
        yield Measure(case, unit, tenfold[i], "at 850 tokens", usual[i])


def _trial(dataset: str, size: int) -> Trial:
    benchmark = DATASETS[dataset]
    parts = benchmark.draw(size, 0, 0)
    trial = Trial(benchmark, parts, 0, 0, BERT, "mean", "cpu")
    VectorCache(trial.encoder).fill([example.text for example in PARCUS.to_encode(parts)])
    return trial


def _largest_cell() -> float:
    recipe = PARCUS.vary(epochs=(3,))  # further epochs reuse the same buffers
    return peak_memory(lambda: recipe.run(_trial("movies", 200)))[1]


def _step_cost(tokens: int) -> tuple[float, float]:
    stacked_step(*random_case(2, 10))()  # loads the compiled loops
    seconds: dict[str, float] = {}

    def job() -> None:
        seconds.update(side_by_side({"step": stacked_step(*random_case(32, tokens))}, rounds=3))

    before, peak = peak_memory(job)
    return seconds["step"], peak - before
