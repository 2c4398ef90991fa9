"""Gets missing runs done: in local processes, or on a Dask cluster."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from filelock import Timeout
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from parcus.data.registry import BUILT_IN_DATASETS, DATASETS
from parcus.devices import resolve_device
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, load_encoder
from parcus.experiments.registry import BUILT_IN_MODELS, MODELS
from parcus.experiments.run import Row, Run
from parcus.experiments.store import RowStore

WORKER_BYTES = 4 * 2**30


def complete(
    runs: Sequence[Run],
    store: RowStore,
    device: str = "cpu",
    scheduler: str | int | None = None,
    progress: bool = True,
) -> None:
    """Train the runs that have no row. Each row is saved as it comes."""
    missing = [run for run in runs if not store.has(run)]
    if not missing:
        return
    if progress:
        print(f"{len(missing)} of {len(runs)} runs are missing.", file=sys.stderr, flush=True)
    if scheduler:
        finished = _on_dask(missing, store, device, scheduler)
    else:
        _encode(missing, device, progress)
        finished = _locally(missing, store, device)
    # Weighing runs by their size makes the time left a fair guess.
    layout = "{l_bar}{bar}| {elapsed} so far, {remaining} left{postfix}"
    total = sum(run.train_size + 10 for run in missing)
    with tqdm(
        total=total, desc="Training", bar_format=layout, smoothing=0, disable=not progress
    ) as bar:
        for count, run in enumerate(finished, 1):
            bar.set_postfix_str(f"{count}/{len(missing)} runs", refresh=False)
            bar.update(run.train_size + 10)


def _encode(runs: Sequence[Run], device: str, progress: bool) -> None:
    """Up front and on all cores, so that no two workers encode the same text."""
    texts: dict[Encoder, dict[str, None]] = defaultdict(dict)
    parts = {}
    for run in runs:
        key = (run.dataset, run.train_size, run.split, run.seed)
        if key not in parts:
            parts[key] = run.parts()
        if examples := run.recipe.to_encode(parts[key]):
            encoder = load_encoder(run.encoder, run.layers, device)
            texts[encoder].update(dict.fromkeys(example.text for example in examples))
    for encoder, wanted in texts.items():
        VectorCache(encoder).fill(list(wanted), progress)


def _locally(runs: Sequence[Run], store: RowStore, device: str) -> Iterator[Run]:
    workers = min(torch.get_num_threads(), _memory() // WORKER_BYTES)
    quick = all(run.dataset == "sample" for run in runs) or len(runs) == 1
    # A new process knows nothing of what this one has added to the registries.
    added = MODELS != BUILT_IN_MODELS or DATASETS != BUILT_IN_DATASETS
    if quick or added or resolve_device(device).type != "cpu":
        workers = 1
    pool = Parallel(max(1, workers), return_as="generator_unordered", batch_size=1)
    # First all that nobody else is working on; then wait for, or take over, the rest.
    for wait in (False, True):
        busy = []
        for run, done in pool(delayed(_attempt)(run, store, device, wait) for run in runs):
            if done:
                yield run
            else:
                busy.append(run)
        if not (runs := busy):
            return


def _memory() -> int:
    if not hasattr(os, "sysconf"):  # Windows
        return 2 * WORKER_BYTES
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _attempt(run: Run, store: RowStore, device: str, wait: bool) -> tuple[Run, bool]:
    try:
        with store.lock(run).acquire(blocking=wait):
            if not store.has(run):
                store.write(run, _execute(run, run.settings, device))
    except Timeout:
        return run, False
    return run, True


def _on_dask(
    runs: Sequence[Run], store: RowStore, device: str, scheduler: str | int
) -> Iterator[Run]:
    """Workers fetch the data and encode for themselves, and send rows back: no shared disk."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError(
            'A scheduler needs Dask: pip install ".[cluster]" in the clone.'
        ) from error
    if isinstance(scheduler, int):
        client = Client(n_workers=scheduler, threads_per_worker=1, dashboard_address=None)
    else:
        client = Client(scheduler, set_as_default=False)
    with client:
        futures = {
            client.submit(_execute, run, run.settings, device, priority=-place, pure=False): run
            for place, run in enumerate(runs)
        }
        for future in as_completed(futures, loop=client.loop):
            store.write(futures[future], future.result())
            yield futures.pop(future)


def _execute(run: Run, settings: str, device: str) -> Row:
    run = replace(run)  # a copy, whose recipe and settings are this worker's own
    if run.settings != settings:
        raise RuntimeError(
            f"A worker has other settings for {run.model!r}, or another encoder in that folder. "
            "Install the same version of parcus on every worker."
        )
    return run.execute(device)
