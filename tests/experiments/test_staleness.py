"""A row follows the code, the data and the weights that made it."""

from dataclasses import replace

import pytest
import torch

from parcus._utils.project import results_folder
from parcus.data.registry import DATASETS
from parcus.encoding import names
from parcus.experiments import origin
from parcus.experiments.registry import MODELS
from parcus.experiments.run import Run
from parcus.experiments.store import RowStore
from parcus.experiments.study import RowsWarning, Study
from parcus.models.baselines import Nbow
from parcus.report.page import Page
from scripts.rows import plan

pytestmark = pytest.mark.filterwarnings("ignore:The fast path")


@pytest.fixture
def study(tiny, tmp_path):
    study = Study("sample", "parcus", 10, 1, encoder=tiny, results_dir=tmp_path, train=True)
    study.rows(progress=False)
    return study


def files(study):
    return {path: path.read_bytes() for path in study.store.folder.glob("*/*/*.json")}


def stale_because(study, cause):
    with pytest.warns(RowsWarning, match=cause):
        return study.but(train=False).rows().empty


def test_an_edited_gate_is_retrained_and_no_row_is_lost(study, monkeypatch, capsys):
    before, kept = study.rows(), files(study)
    with monkeypatch.context() as patch:
        patch.setattr("parcus.models.parcus.gate", lambda d, a: torch.sigmoid(-a * d))
        assert stale_because(study, "its code computes something else")
        Page("03_table_3", study.results_dir).read(study.but(train=False))
        assert "1 run is stale" in capsys.readouterr().out
        assert not study.rows(progress=False).details.equals(before.details)
    assert study.but(train=False).rows().equals(before)
    assert len(files(study)) == 2 and kept.items() <= files(study).items()


def test_a_patch_reaches_runs_that_would_go_to_workers(
    tiny, tmp_path, three_classes, monkeypatch, set_threads
):
    set_threads(2)
    monkeypatch.setattr(Nbow, "forward", lambda self, texts: 0 * self.linear(texts.vectors))
    study = Study(three_classes, "nbow", splits=2, encoder=tiny, results_dir=tmp_path, train=True)
    assert study.rows(progress=False).score.tolist() == [33.333] * 2


def test_a_tidy_up_keeps_the_rows(study, monkeypatch):
    monkeypatch.setattr("parcus.models.parcus.gate", lambda d, a: torch.exp(a.log() * d) / a)
    assert not study.missing()


def test_a_model_that_raises_shows_no_old_score(study, monkeypatch):
    monkeypatch.setattr("parcus.models.parcus.gate", lambda d, a: 1 / 0)
    assert stale_because(study, "raises ZeroDivisionError")
    with pytest.raises(ZeroDivisionError):
        study.rows(progress=False)


def test_other_examples_under_the_same_name(study):
    parts = DATASETS["sample"].load()
    first, *rest = parts.train
    changed = replace(parts, train=[replace(first, highlights=()), *rest])
    DATASETS["sample"] = replace(DATASETS["sample"], load=lambda: changed)
    assert stale_because(study, "other examples")


def test_other_weights_in_the_same_folder(make_encoder, tmp_path):
    folder = make_encoder(tmp_path / "encoder")
    study = Study("sample", "nbow", 10, 1, encoder=folder, results_dir=tmp_path, train=True)
    study.rows(progress=False)
    make_encoder(tmp_path / "encoder", seed=1)
    assert stale_because(study, "other weights")


def test_another_commit_of_a_named_encoder(monkeypatch):
    monkeypatch.setitem(names.COMMITS, names.BERT, "0" * 40)
    assert stale_because(Study("spouse", "parcus", 10), "other weights")


def test_a_row_without_an_origin_opens_as_unverified_and_nothing_is_written(tmp_path, tiny):
    study = Study("sample", "nbow", 10, 1, encoder=tiny, results_dir=tmp_path)
    [run] = study.runs()
    RowStore(tmp_path).write(run, run.execute())  # as release 0.1 wrote it
    before = sorted(tmp_path.rglob("*"))
    with pytest.warns(RowsWarning, match="1 run is unverified"):
        assert study.rows().verified.tolist() == [False]
    assert sorted(tmp_path.rglob("*")) == before


def test_an_empty_study_says_where_it_looked(tmp_path):
    with pytest.warns(RowsWarning, match=str(tmp_path)):
        assert Study("spouse", "parcus", results_dir=tmp_path).rows().empty


@pytest.fixture(scope="module")
def planned():
    return plan()


@pytest.mark.parametrize("model", MODELS)
def test_every_recipe_computes_what_its_committed_rows_did(model, origins, planned):
    """After a change that is meant, `make rows` retrains them."""
    studies = [study for study in planned if model in study.models]
    runs = [run for study in studies for run in study.runs() if run.model == model]
    if not runs:  # it has no rows, so its probe must just work
        assert isinstance(origin.Origins().of(Run("sample", model, 10)).probe, list)
    store = RowStore(results_folder("reports"), origins)
    assert not {store.find(run).stale for run in runs} - {""}


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("parcus", "training.plain.DECAY_EVERY", 50),
        ("parcus", "experiments.recipes.grid_search.RETRAININGS", 2),
        ("parcus", "encoding.encoder.WINDOW", 64),
        ("parcus-plus", "classifier.plus.model.HEADROOM", 1.0),
        ("a-versus-n", "models.parcus.gate", lambda d, a: a ** (1.01 * (d - 1))),
        ("prototype-words", "experiments.recipes.word_lists.TOP", 5),
        ("ngram-logreg", "experiments.recipes.bags_of_words.TOKEN", r"\w+"),
        ("bert-finetune", "experiments.recipes.finetune.MAX_TOKENS", 256),
        ("setfit", "studies.peers.BATCH_PAIRS", 4),
    ],
)
def test_a_probe_notices_a_changed_constant(model, name, value, monkeypatch):
    run = Run("sample", model, 10)
    before = origin.Origins().of(run)
    monkeypatch.setattr(f"parcus.{name}", value)
    assert origin.Origins().of(run).change_since(before) == origin.OTHER_CODE
