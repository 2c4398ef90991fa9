"""Retrains a slice of the real data, and compares it with the committed rows."""

from dataclasses import replace

import pytest
import torch

from parcus._utils.project import results_folder
from parcus.encoding.names import MINILM
from parcus.experiments import reproduce
from parcus.experiments.run import Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import RowStore
from parcus.experiments.study import Study
from parcus.experiments.trial import Trial

COMMITTED = RowStore(results_folder("reports"))
PROBE = Run("spouse", "loss-probe", 10)


def agrees(runs, folder):
    complete(runs, rerun := RowStore(folder), progress=False)
    return reproduce.compare(runs, COMMITTED, rerun).agrees.all()


def test_the_real_slice_agrees(benchmark_data, tmp_path):
    """BERT encodes only the training set here: the test set would take it many minutes."""
    small = Study(
        "spouse",
        ["parcus", "nbow", "regexp", "regexp-masked"],
        10,
        3,
        protocol="cpu",
        encoder=MINILM,
    )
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
        rerun.write(run, blind | run.identity() | {"origin": COMMITTED.read(run)["origin"]})
    assert not reproduce.compare(runs, COMMITTED, rerun).agrees.any()


KINDS = [
    "nbow",
    "boost-sweep",
    "loss-probe",
    "prototype-words-rare",
    "trained-movies",
    "cnn-filters",
]
KINDS += ["parcus-plus-development", "order-random"]


@pytest.mark.parametrize("model", KINDS)
def test_every_kind_of_row_fails_on_a_broken_model(model, tmp_path, monkeypatch):
    # With 20 of the sample's texts, NBOW is hardly above chance even when it isn't broken.
    runs = [Run("sample", model, 30 if model == "nbow" else 20, encoder=MINILM)]
    first, same, broken = (RowStore(tmp_path / name) for name in "abc")
    for store in (first, same):
        complete(runs, store, progress=False)
    texts = Trial.texts

    def scrambled(*arguments, **options):
        packed = texts(*arguments, **options)
        order = torch.randperm(len(packed.rows), generator=torch.Generator().manual_seed(0))
        return replace(packed, rows=packed.rows[order])

    monkeypatch.setattr(Trial, "texts", scrambled)
    complete(runs, broken, progress=False)
    assert reproduce.compare(runs, first, same).agrees.all()
    assert not reproduce.compare(runs, first, broken).agrees.any()


def test_a_heatmap_with_the_same_mean_and_other_cells_fails(tmp_path):
    runs, rerun = Study("spouse", "a-versus-n", 60).runs(), RowStore(tmp_path)
    for run in runs:
        row = COMMITTED.read(run)
        rerun.write(run, row | {"details": {"cells": row["details"]["cells"][::-1]}})
    assert not reproduce.compare(runs, COMMITTED, rerun).agrees.any()
