"""Gets missing runs done: in local processes, or on a Dask cluster."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import torch
from filelock import Timeout
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from parcus._utils.devices import resolve_device
from parcus.data.registry import DATASETS
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, load_encoder
from parcus.experiments.origin import Origin, Origins
from parcus.experiments.run import Row, Run
from parcus.experiments.store import RowStore
from parcus.experiments.trial import texts_of

WORKER_BYTES = 4 * 2**30


class _Task(NamedTuple):
    """A run, and what the caller means by it. A worker knows nothing of a notebook's patches."""

    run: Run
    settings: str
    origin: Origin


class _Result(NamedTuple):
    task: _Task
    state: Literal["done", "busy", "mismatched"]  # mismatched: the worker has other code
    row: Row | None = None
    notices: Sequence[Warning] = ()


def complete(
    runs: Sequence[Run],
    store: RowStore,
    device: str = "cpu",
    scheduler: str | int | None = None,
    progress: bool = True,
) -> None:
    """Train the runs that have no current row. Each row is saved as it comes."""
    missing = [run for run in runs if not store.has(run)]
    if not missing:
        return
    if progress:
        print(f"{len(missing)} of {len(runs)} runs are missing.", file=sys.stderr, flush=True)
    tasks = [_Task(run, run.settings, store.origins.of(run)) for run in missing]
    if scheduler:
        results = _on_dask(tasks, store, device, scheduler)
    else:
        _encode(missing, device, progress)
        results = _locally(tasks, store, device)
    # Weighing runs by their size makes the time left a fair guess.
    total = sum(run.train_size + 10 for run in missing)
    layout = "{l_bar}{bar}| {elapsed} so far, {remaining} left{postfix}"
    bar = tqdm(total=total, desc="Training", bar_format=layout, smoothing=0, disable=not progress)
    shown = set()
    with bar:
        for count, result in enumerate(results, 1):
            for notice in result.notices:
                if str(notice) not in shown:
                    shown.add(str(notice))
                    warnings.warn(notice, stacklevel=3)
            bar.set_postfix_str(f"{count}/{len(missing)} runs", refresh=False)
            bar.update(result.task.run.train_size + 10)


def _encode(runs: Sequence[Run], device: str, progress: bool) -> None:
    """Up front and on all cores, so that no two workers encode the same text."""
    texts: dict[Encoder, dict[str, None]] = defaultdict(dict)
    parts = {}
    for run in runs:
        if run.benchmark.is_private:
            continue
        key = (run.dataset, run.train_size, run.split, run.seed)
        if key not in parts:
            parts[key] = run.parts()
        if examples := run.recipe.to_encode(parts[key]):
            encoder = load_encoder(run.encoder, run.layers, device, run.recipe.prose)
            texts[encoder].update(dict.fromkeys(texts_of(examples)))
    for encoder, wanted in texts.items():
        VectorCache(encoder).fill(list(wanted), progress)


def _locally(tasks: Sequence[_Task], store: RowStore, device: str) -> Iterator[_Result]:
    """First all that nobody else is working on. This process waits for, or takes, the rest."""
    rest = []
    workers = _workers(tasks, device)
    pool = Parallel(workers, return_as="generator_unordered", batch_size=1)
    # A worker looks at the code and the data for itself.
    workers_store = store if workers == 1 else RowStore(store.folder.parent)
    attempts = (delayed(_attempt)(task, workers_store, device, wait=False) for task in tasks)
    for result in pool(attempts):
        if result.state == "done":
            yield result
        else:
            rest.append(result.task)
    for task in rest:
        yield _attempt(task, store, device, wait=True)


def _workers(tasks: Sequence[_Task], device: str) -> int:
    is_quick = len(tasks) == 1 or all(task.run.dataset == "sample" for task in tasks)
    if is_quick or resolve_device(device).type != "cpu":
        return 1
    if not hasattr(os, "sysconf"):  # Windows doesn't tell its memory this way
        return min(torch.get_num_threads(), 2)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(torch.get_num_threads(), memory // WORKER_BYTES))


def _attempt(task: _Task, store: RowStore, device: str, wait: bool) -> _Result:
    if _is_mismatched(task, store.origins):
        return _Result(task, "mismatched")
    try:
        with store.lock(task.run).acquire(blocking=wait):
            if store.has(task.run):
                return _Result(task, "done")
            result = _execute(task, device)
            assert result.row is not None
            store.write(task.run, result.row)
    except Timeout:
        return _Result(task, "busy")
    return result


def _on_dask(
    tasks: Sequence[_Task], store: RowStore, device: str, scheduler: str | int
) -> Iterator[_Result]:
    """Workers fetch the data and encode for themselves, and send rows back: no shared disk."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError("A scheduler needs Dask: install parcus's `cluster` extra.") from error
    if isinstance(scheduler, int):
        workers = scheduler if resolve_device(device).type == "cpu" else 1  # a GPU takes one
        client = Client(n_workers=workers, threads_per_worker=1, dashboard_address=None)
    else:
        client = Client(scheduler, set_as_default=False)
    with client:
        futures = [
            client.submit(_remotely, task, device, priority=-place, pure=False)
            for place, task in enumerate(tasks)
        ]
        for future in as_completed(futures, loop=client.loop):
            result = future.result()
            store.write(result.task.run, result.row)
            yield result


def _remotely(task: _Task, device: str) -> _Result:
    if _is_mismatched(task, Origins()):
        raise RuntimeError(
            f"A worker has other code, data or weights for {task.run.model!r} than this process. "
            "Install the same parcus on every worker, or train without a scheduler."
        )
    return _execute(task, device)


def _is_mismatched(task: _Task, origins: Origins) -> bool:
    run = task.run
    if run.own_data is None and run.dataset not in DATASETS:  # only the caller has it
        return True
    # A variant's own code is sent along with the task, but without its source text.
    origin = origins.of(run)._replace(own_code=None)
    return run.hash_settings() != task.settings or bool(origin.change_since(task.origin))


def _execute(task: _Task, device: str) -> _Result:
    """Warnings go back with the row, since nobody reads a worker's."""
    run, origin = task.run, task.origin
    with warnings.catch_warnings(record=True) as caught:
        row = run.execute(device)
        if isinstance(origin.probe, str):
            message = (
                f"{run.model!r} fails on the made-up data of its probe ({origin.probe}), "
                "so its rows won't go stale when its code changes."
            )
            warnings.warn(message, stacklevel=1)
    if origin.examples is None or (run.encoder and origin.encoder is None):
        # The run has downloaded what was unknown.
        origin = Origins().of(run)._replace(own_code=origin.own_code)
    notices = [x.category(str(x.message)) for x in caught if issubclass(x.category, UserWarning)]
    return _Result(task, "done", row | {"origin": origin._asdict()}, notices)
