"""Interruptions and clusters, with real processes."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

from parcus.experiments.study import Study

RERUN = """
import json, sys
from parcus.experiments.study import Study
Study(**json.loads(sys.argv[1])).rows()
"""


@pytest.fixture(scope="module")
def settings(tiny):
    return {
        "datasets": "sample",
        "models": "parcus,nbow",
        "splits": 4,
        "protocol": "cpu",
        "encoder": tiny,
        "train": True,
    }


@pytest.fixture(scope="module")
def expected(settings, tmp_path_factory):
    return timeless(Study(**settings, results_dir=tmp_path_factory.mktemp("rows")).rows())


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(*arguments, **variables):
        environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
        log = (tmp_path / f"{len(processes)}.log").open("w")
        command = [sys.executable, *arguments]
        processes.append(subprocess.Popen(command, env=environment, stderr=log, cwd=tmp_path))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def timeless(rows):
    return rows.drop(columns="seconds").to_dict("records")


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def test_a_killed_rerun_resumes_and_two_can_share(settings, expected, start, tmp_path, own_cache):
    settings = settings | {"results_dir": str(tmp_path)}
    victim = start("-c", RERUN, json.dumps(settings))
    until(lambda: len(list(tmp_path.glob("runs/*/*/*.json"))) >= 2)
    victim.kill()
    victim.wait()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/*/*.json")}
    assert len(kept) < len(expected)
    for path in [path for path in own_cache.rglob("*") if path.is_file()][::2]:
        path.write_bytes(path.read_bytes()[:-7])

    pair = [start("-c", RERUN, json.dumps(settings)) for _ in range(2)]
    assert [process.wait(300) for process in pair] == [0, 0]
    assert timeless(Study(**settings | {"train": False}).rows()) == expected
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    logs = "".join((tmp_path / f"{i}.log").read_text() for i in (1, 2))
    assert f"of {len(expected)} runs are missing" in logs and "left" in logs


def test_a_cluster_gives_the_same_rows_though_a_worker_dies(settings, expected, start, tmp_path):
    contact, local = tmp_path / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    options = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
    start("-m", "distributed.cli.dask_scheduler", *local, *options)
    until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    worker = ["-m", "distributed.cli.dask_worker", address, *local, "--no-nanny", "--nthreads", "1"]
    worker += ["--dashboard-address", "127.0.0.1:0"]
    workers = [start(*worker, PARCUS_CACHE=str(tmp_path / name)) for name in "ab"]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)

    study = Study(**settings, results_dir=tmp_path, scheduler=address)
    with ThreadPoolExecutor(1) as pool:
        rows = pool.submit(study.rows)
        until(lambda: rows.done() or all(any((tmp_path / x).glob("*/*/*")) for x in "ab"))
        workers[0].kill()
        assert study.missing()
        assert timeless(rows.result(300)) == expected


def test_local_workers_give_the_same_rows(settings, expected, tmp_path):
    study = Study(**settings | {"splits": 1}, results_dir=tmp_path, scheduler=1)
    assert timeless(study.rows()) == expected[:4]
