"""The stored models, the interactive figure and the error analysis."""

import shutil

import numpy as np
import pytest
import torch

from parcus._utils.project import results_folder
from parcus.data.spouse import Couple
from parcus.data.spouse_groups import text_groups
from parcus.experiments.store import DamagedRowWarning
from parcus.experiments.study import Study
from parcus.models.texts import Texts
from parcus.report import errors, tables
from parcus.report.explorer import Explorer
from parcus.report.trained import TRAIN_SIZES, TrainedParcus


@pytest.fixture(scope="module")
def spouse():
    return TrainedParcus.load("spouse")


@pytest.mark.parametrize("dataset", TRAIN_SIZES)
def test_it_is_table_3s_best_run_and_needs_no_bert_for_its_own_sentences(dataset, monkeypatch):
    monkeypatch.delattr("parcus.report.trained.load_encoder")
    trained = TrainedParcus.load(dataset)
    [run] = Study(dataset, "parcus", TRAIN_SIZES[dataset], splits=1).rows().itertuples()
    assert trained.row["score"] == pytest.approx(run.details["winner"], abs=2)
    labels = [trained.read(text).label for text in trained.sentences[:2]]
    assert labels == list(trained.benchmark.classes[::-1])


def test_the_votes_add_up_to_the_log_odds(spouse):
    reading = spouse.read("Alex and his wife Chris came. The wedding was lovely.")
    assert reading.votes.sum() == pytest.approx(np.log(1 / (1 / reading.probability - 1)), abs=1e-4)
    assert reading.label == "married" and reading.votes[reading.words.index("wedding")] == 0


def test_stored_vectors_are_berts(spouse):
    stored, encoded = (spouse.read(spouse.sentences[0] + end) for end in ("", " "))
    assert stored.votes == pytest.approx(encoded.votes, abs=0.01)


def test_other_names_are_explained_and_text_stays_text(spouse):
    reading = spouse.read("<b>Ann</b> is his wife")
    assert "doesn't name Alex and Chris" in reading.summary and "<b>" not in reading._repr_html_()


@pytest.mark.parametrize("text", ["", "  ", None, "a" * 20_001])
def test_a_bad_text_is_refused(spouse, text):
    with pytest.raises(ValueError, match="The text"):
        spouse.read(text)


def test_the_weights_go_stale_with_their_row(monkeypatch):
    monkeypatch.setattr("parcus.models.parcus.gate", lambda d, a: a ** (2 * (d - 1)))
    with pytest.raises(LookupError, match="stale"):
        TrainedParcus.load("spouse")


def test_changed_weights_count_as_a_damaged_row(tmp_path):
    folder = "runs/spouse/trained-spouse"
    shutil.copytree(results_folder("reports") / folder, tmp_path / folder)
    [weights] = (tmp_path / folder).glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.warns(DamagedRowWarning, match="weights"), pytest.raises(LookupError):
        TrainedParcus.load("spouse", tmp_path)


def test_the_sliders_show_the_models_own_training_votes(spouse):
    reading = spouse.read(spouse.sentences[0])
    states = Explorer(spouse.model, reading, "husband").states
    log_a, boost = np.log10(spouse.model.a.item()), spouse.model.boost.item()
    state = states[np.isclose(states.log_a, log_a) & (states.boost == boost)]
    text = Texts.pack([reading.vectors], [torch.tensor(state.highlighted.to_numpy())])
    [[no, yes]] = spouse.model.train()(text).tolist()
    spouse.model.eval()
    assert state.vote.sum() == pytest.approx(yes - no, abs=0.01)
    shares = states[states.highlighted & np.isclose(states.log_a, log_a)].share
    assert shares.is_monotonic_increasing and state.share.sum() == pytest.approx(1, abs=0.01)


def test_each_text_is_in_the_group_that_its_rule_names():
    couples = {
        "masked out": Couple("Alex smiled.\nChris is his wife.", 1, (), "a"),
        "no marriage word": Couple("Alex is the widow of Chris.", 1, (), "b"),
        "marriage word": Couple("Alex married Chris.", 1, (), "c"),
        "third person": Couple("Alex saw Chris marry.", 0, (), "c"),
        "misleading marriage word": Couple("Alex won't marry Chris.", 0, (), "d"),
        "romance word": Couple("Alex and his girlfriend Chris.\nHis wife left.", 0, (), "e"),
        "neither word": Couple("Alex met Chris.", 0, (), "f"),
    }
    groups = text_groups(list(couples.values()))
    assert list(groups) == list(couples) and np.array_equal(list(groups.values()), np.eye(7))


def test_the_groups_account_for_every_error():
    groups = tables.records(TrainedParcus.study("spouse").rows(), "groups")
    labels, by_parcus = errors.decisions(Study("spouse", "parcus", 60).rows())
    _, by_regexp = errors.decisions(Study("spouse", "regexp-masked").rows())
    table = errors.by_group(groups, labels, by_parcus, by_regexp)
    assert table.texts.sum() == len(labels)
    assert table["PARCUS's errors"].sum() == pytest.approx((by_parcus != labels).sum(1).mean())
    assert table["PARCUS's errors"]["masked out"] == table.texts["masked out"]
    assert ((table.iloc[:, -1] == 0) | (table.iloc[:, -1] == table.texts)).all()
