"""Retrains a slice of the real data, and compares it with the committed rows."""

import numpy as np
import pytest

from parcus.experiments import reproduce
from parcus.experiments.plan import plan
from parcus.experiments.run import Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import RowStore
from parcus.experiments.study import results_folder
from parcus.training.fast import fused

COMMITTED = RowStore(results_folder("reports"))
PROBE = Run("spouse", "loss-probe", 10)


def agrees(runs, folder):
    complete(runs, rerun := RowStore(folder), progress=False)
    return reproduce.compare(runs, COMMITTED, rerun).agrees.all()


def test_every_committed_row_opens_and_matches_the_code_and_the_plan():
    stored = reproduce.stored_runs(COMMITTED)
    assert stored and len(set(stored)) == len(stored) and all(map(COMMITTED.has, stored))
    assert set(stored) <= {run for study in plan() for run in study.runs()}


def test_the_real_slice_agrees(benchmark_data, tmp_path):
    assert agrees(reproduce.QUICK, tmp_path)


@pytest.mark.parametrize(
    ("part", "damage"),
    [("_log_a", lambda log_a: log_a * 0.9), ("_boosts", np.ones_like), ("_boosts", np.sqrt)],
    ids=["a blunter gate", "no boost", "a weaker boost"],
)
def test_a_broken_trainer_fails(benchmark_data, tmp_path, monkeypatch, part, damage):
    build = fused.FusedStack.__init__

    def broken(self, models):
        build(self, models)
        setattr(self, part, damage(getattr(self, part)))

    monkeypatch.setattr(fused.FusedStack, "__init__", broken)
    assert not agrees([PROBE], tmp_path)


def test_a_broken_gate_in_the_plain_module_fails(benchmark_data, tmp_path, monkeypatch):
    monkeypatch.setattr("parcus.models.parcus.gate", lambda d, a: a**d)
    assert not agrees([PROBE], tmp_path)


def test_the_score_tolerance_notices_lost_highlights(tmp_path):
    runs, rerun = [run for run in reproduce.QUICK if run.model == "parcus"], RowStore(tmp_path)
    for run in runs:
        blind = COMMITTED.read(Run("spouse", "parcus-no-highlights", 10, run.split))
        rerun.write(run, blind | run.identity())
    assert not reproduce.compare(runs, COMMITTED, rerun).agrees.any()
