"""Gets missing runs done: in local processes, or on a Dask cluster."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import torch
from filelock import Timeout
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from parcus.devices import resolve_device
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, load_encoder
from parcus.experiments.origin import Origin, Present
from parcus.experiments.run import Row, Run
from parcus.experiments.store import RowStore
from parcus.experiments.trial import texts_of

WORKER_BYTES = 4 * 2**30


class _Order(NamedTuple):
    """A run, and what the caller means by it. A worker knows nothing of a notebook's changes."""

    run: Run
    settings: str
    origin: Origin


class _Report(NamedTuple):
    order: _Order
    state: Literal["done", "busy", "foreign"]  # foreign: this worker would compute something else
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
    orders = [_Order(replace(run), run.settings, store.present.origin(run)) for run in missing]
    if scheduler:
        reports = _on_dask(orders, store, device, scheduler)
    else:
        _encode(missing, device, progress)
        reports = _locally(orders, store, device)
    # Weighing runs by their size makes the time left a fair guess.
    total = sum(run.train_size + 10 for run in missing)
    layout = "{l_bar}{bar}| {elapsed} so far, {remaining} left{postfix}"
    bar = tqdm(total=total, desc="Training", bar_format=layout, smoothing=0, disable=not progress)
    said = set()
    with bar:
        for count, report in enumerate(reports, 1):
            for notice in report.notices:
                if str(notice) not in said:
                    said.add(str(notice))
                    warnings.warn(notice, stacklevel=3)
            bar.set_postfix_str(f"{count}/{len(missing)} runs", refresh=False)
            bar.update(report.order.run.train_size + 10)


def _encode(runs: Sequence[Run], device: str, progress: bool) -> None:
    """Up front and on all cores, so that no two workers encode the same text."""
    texts: dict[Encoder, dict[str, None]] = defaultdict(dict)
    parts = {}
    for run in runs:
        key = (run.dataset, run.train_size, run.split, run.seed)
        if key not in parts:
            parts[key] = run.parts()
        if examples := run.recipe.to_encode(parts[key]):
            encoder = load_encoder(run.encoder, run.layers, device, run.recipe.prose)
            texts[encoder].update(dict.fromkeys(texts_of(examples)))
    for encoder, wanted in texts.items():
        VectorCache(encoder).fill(list(wanted), progress)


def _locally(orders: Sequence[_Order], store: RowStore, device: str) -> Iterator[_Report]:
    """First all that nobody else is working on. This process waits for, or takes, the rest."""
    rest = []
    workers = _workers(orders, device)
    pool = Parallel(workers, return_as="generator_unordered", batch_size=1)
    attempts = (delayed(_attempt)(x, store, device, wait=False, away=workers > 1) for x in orders)
    for report in pool(attempts):
        if report.state == "done":
            yield report
        else:
            rest.append(report.order)
    for order in rest:
        yield _attempt(order, store, device, wait=True, away=False)


def _workers(orders: Sequence[_Order], device: str) -> int:
    is_quick = len(orders) == 1 or all(order.run.dataset == "sample" for order in orders)
    if is_quick or resolve_device(device).type != "cpu":
        return 1
    if not hasattr(os, "sysconf"):  # Windows doesn't tell its memory this way
        return min(torch.get_num_threads(), 2)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(torch.get_num_threads(), memory // WORKER_BYTES))


def _attempt(order: _Order, store: RowStore, device: str, wait: bool, away: bool) -> _Report:
    if away and _is_foreign(order):
        return _Report(order, "foreign")
    try:
        with store.lock(order.run).acquire(blocking=wait):
            if store.has(order.run):
                return _Report(order, "done")
            report = _execute(order, device)
            assert report.row is not None
            store.write(order.run, report.row)
    except Timeout:
        return _Report(order, "busy")
    return report


def _on_dask(
    orders: Sequence[_Order], store: RowStore, device: str, scheduler: str | int
) -> Iterator[_Report]:
    """Workers fetch the data and encode for themselves, and send rows back: no shared disk."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError("A scheduler needs Dask: install parcus's `cluster` extra.") from error
    if isinstance(scheduler, int):
        client = Client(n_workers=scheduler, threads_per_worker=1, dashboard_address=None)
    else:
        client = Client(scheduler, set_as_default=False)
    with client:
        futures = [
            client.submit(_remotely, order, device, priority=-place, pure=False)
            for place, order in enumerate(orders)
        ]
        for future in as_completed(futures, loop=client.loop):
            report = future.result()
            store.write(report.order.run, report.row)
            yield report


def _remotely(order: _Order, device: str) -> _Report:
    if _is_foreign(order):
        raise RuntimeError(
            f"A worker has other code, data or weights for {order.run.model!r} than this process. "
            "Install the same parcus on every worker, or train without a scheduler."
        )
    return _execute(order, device)


def _is_foreign(order: _Order) -> bool:
    run = replace(order.run)  # a copy, whose recipe and settings are this worker's own
    try:
        return run.settings != order.settings or bool(
            Present().origin(run).change_since(order.origin)
        )
    except KeyError:  # the caller added it to a registry
        return True


def _execute(order: _Order, device: str) -> _Report:
    """Warnings go back with the row, since nobody reads a worker's."""
    run, origin = replace(order.run), order.origin
    with warnings.catch_warnings(record=True) as caught:
        row = run.execute(device)
        if isinstance(origin.probe, str):
            message = (
                f"{run.model!r} fails on the made-up data of its probe ({origin.probe}), "
                "so its rows won't go stale when its code changes."
            )
            warnings.warn(message, stacklevel=1)
    if origin.examples is None or (run.encoder and origin.encoder is None):
        origin = Present().origin(run)  # the run has downloaded what was unknown
    notices = [x.category(str(x.message)) for x in caught if issubclass(x.category, UserWarning)]
    return _Report(order, "done", row | {"origin": origin._asdict()}, notices)
