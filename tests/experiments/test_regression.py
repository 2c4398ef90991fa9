"""Retrains a slice of the real data, and compares it with the committed rows."""

import pytest

from parcus.experiments import reproduce
from parcus.experiments.plan import plan
from parcus.experiments.run import MINILM, Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import RowStore
from parcus.experiments.study import Study
from parcus.project import results_folder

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
    """BERT encodes only the training set here: the test set would take it many minutes."""
    small = Study("spouse", ["parcus", "nbow", "regexp", "regexp-masked"], 10, 3, encoder=MINILM)
    assert agrees([PROBE, *small.runs()], tmp_path)


@pytest.mark.filterwarnings("ignore:The fast path")
@pytest.mark.parametrize(
    ("part", "broken"),
    [
        ("gate", lambda d, a: a ** (0.9 * (d - 1))),
        ("Parcus.emphasis", lambda self, texts, logits: self.boost ** (texts.highlighted / 2)),
    ],
    ids=["a blunter gate", "a weaker boost"],
)
def test_a_broken_model_fails(benchmark_data, tmp_path, monkeypatch, part, broken):
    monkeypatch.setattr(f"parcus.models.parcus.{part}", broken)
    assert not agrees([PROBE], tmp_path)


def test_the_score_tolerance_notices_lost_highlights(tmp_path):
    runs, rerun = [run for run in reproduce.QUICK if run.model == "parcus"], RowStore(tmp_path)
    for run in runs:
        blind = COMMITTED.read(Run("spouse", "parcus-no-highlights", 10, run.split))
        rerun.write(run, blind | run.identity())
    assert not reproduce.compare(runs, COMMITTED, rerun).agrees.any()
