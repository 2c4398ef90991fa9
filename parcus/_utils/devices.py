"""Choosing where and how torch computes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

CPU = torch.device("cpu")

_ONE_AT_A_TIME = threading.RLock()  # thread counts belong to the process
_FLAG_LOCK = threading.Lock()
_FLAGS_FOUND: list[bool] = []


def resolve_device(name: str) -> torch.device:
    """`auto` takes CUDA or Apple's MPS where present, and the CPU otherwise."""
    if name == "cpu":  # without asking CUDA, whose driver may be broken
        return CPU
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.append("mps")
    if torch.cuda.is_available():
        present += [f"cuda:{i}" for i in range(torch.cuda.device_count())] + ["cuda"]
    if name == "auto":
        return torch.device(present[-1] if _works(present[-1]) else "cpu")
    if name not in present:
        raise ValueError(f"No device {name!r} here. Valid devices: auto, {', '.join(present)}.")
    return torch.device(name)


@cache
def _works(device: str) -> bool:
    """torch reports a GPU even if this build of it has no kernels for that GPU."""
    try:
        return bool((torch.ones(1, device=device) + 1).item())
    except RuntimeError:
        return False


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch's generators within this context. Work on the CPU touches no other device."""
    if device.type == "cpu":
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    else:
        with torch.random.fork_rng(devices=[device], device_type=device.type):
            torch.manual_seed(seed)
            yield


@contextmanager
def one_thread() -> Iterator[None]:
    with _ONE_AT_A_TIME:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with ThreadpoolController().limit(limits=1):
                yield
        finally:
            torch.set_num_threads(threads)


@contextmanager
def flat_memory() -> Iterator[None]:
    """Switches oneDNN off where MKL does the products anyway. Vectors change by rounding only.

    oneDNN keeps a kernel for each batch shape, and over many batches these fragment the heap.
    """
    onednn: Any = torch.backends.mkldnn
    with _FLAG_LOCK:  # threads share the flag, so the last one to leave restores it
        _FLAGS_FOUND.append(onednn.enabled)
        onednn.enabled = onednn.enabled and not torch.backends.mkl.is_available()
    try:
        yield
    finally:
        with _FLAG_LOCK:
            onednn.enabled = _FLAGS_FOUND.pop()
