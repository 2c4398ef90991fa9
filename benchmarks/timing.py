"""Fair measures of time and memory on a busy machine."""

import math
import multiprocessing
import platform
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil


class Measure(NamedTuple):
    case: str
    unit: str
    ours: float
    reference: str = ""
    reference_value: float = math.nan


def processor() -> str:
    """Its name, and the instructions that decide the speed of 8-bit products."""
    source = Path("/proc/cpuinfo")
    info = source.read_text() if source.exists() else ""
    name = re.search(r"model name\s*: (.+)", info)
    known = {
        "amx_int8": "AMX",
        "avx512_vnni": "AVX-512 VNNI",
        "avx_vnni": "AVX-VNNI",
        "avx2": "AVX2",
    }
    best = [title for flag, title in known.items() if flag in info.split()][:1]
    return ", ".join([name[1] if name else platform.machine(), *best])


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's median seconds. They take turns, after one round to warm up."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: median(seconds[1:]) for name, seconds in times.items()}


def peak_memory(job: Callable[[], object]) -> tuple[float, float]:
    """The process's resident MiB before the job, and at its peak during it."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    job()
    done.set()
    return samples[0] / 2**20, max(samples) / 2**20


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that earlier jobs leave no memory behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
