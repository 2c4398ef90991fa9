import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.data.registry import DATASETS
from parcus.data.spouse import SPOUSE
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.registry import MODELS
from parcus.experiments.run import Run
from parcus.experiments.store import DamagedRowWarning
from parcus.experiments.study import Study
from parcus.experiments.trial import Trial
from parcus.training.search import score

# Babble Labble needs explanations, and SetFit its extra. The others weigh the test texts.
ON_THE_SAMPLE = {name for name in MODELS if not name.startswith(("babble", "setfit"))}
ON_THE_SAMPLE -= {"sentence-logreg", "against-regression", "interval-coverage"}


@pytest.fixture
def study(tiny, tmp_path):
    return Study("sample", "nbow", 10, 1, encoder=tiny, results_dir=tmp_path, train=True)


def brief(recipe):
    return recipe.vary(epochs=(2,)) if isinstance(recipe, GridSearch) else recipe


@pytest.mark.parametrize("model", sorted(ON_THE_SAMPLE))
def test_every_recipe_runs_and_chooses_without_the_test_labels(model, tiny, own_cache):
    sample = DATASETS["sample"]
    parts, recipe = sample.draw(10, 0, 0), brief(MODELS[model].under("cpu"))
    flipped = replace(parts, test=[replace(e, label=1 - e.label) for e in parts.test])
    first, second = (
        recipe.run(Trial(sample, x, 0, 0, tiny, "mean", "cpu")) for x in (parts, flipped)
    )
    assert (first.chosen, first.validation) == (second.chosen, second.validation)
    if first.score is None:
        assert first.details or first.validation is not None
    else:
        assert first.score + second.score == pytest.approx(100, abs=0.01)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    f1 = f1_score(truth, predicted, labels=[0, 1], average=None, zero_division=0)
    expected = {"accuracy": accuracy_score(truth, predicted), "f1": f1[1], "macro-f1": f1.mean()}
    for metric, value in expected.items():
        assert score(metric, truth, predicted, 2) == pytest.approx(100 * value, abs=1e-3)


def test_ties_on_validation_go_to_the_lower_loss():
    trial = Trial(DATASETS["sample"], None, 0, 0, "", "mean", "cpu")
    logits = torch.stack([torch.eye(2), 3 * torch.eye(2), -torch.eye(2)])
    assert trial.select([Example("a", 0), Example("b", 1)], logits) == (1, None, 100)


def test_spouse_names_are_zeroed_and_other_sentences_masked(tiny, own_cache):
    examples = [Example("Alex and Chris left\nAlex left", 1)]
    trial = Trial(
        replace(SPOUSE, load=lambda: Parts((), (), ())),
        Parts((), (), ()),
        0,
        0,
        tiny,
        "mean",
        "cpu",
    )
    live = trial.texts(examples).vectors.any(1).tolist()  # a name is a token a letter here
    assert live == [False] * 4 + [True] + [False] * 5 + [True] + [False] * 4 + [True]
    assert trial.texts(examples, masked=True).lengths.tolist() == [11]


def test_a_row_is_the_same_whichever_others_are_run(study, tmp_path):
    alone = study.but(models="parcus").rows().drop(columns="seconds")
    among = study.but(models="nbow,parcus", train_sizes="6,10", results_dir=tmp_path / "b").rows()
    assert among.drop(columns="seconds").iloc[-1].to_dict() == alone.iloc[0].to_dict()


def test_a_row_made_under_other_settings_is_not_reused(study, monkeypatch, make_encoder):
    study.rows()
    assert not study.missing()
    for change in ({"seed": 1}, {"encoder": make_encoder(seed=1)}):
        assert study.but(**change).missing()
    monkeypatch.setitem(MODELS, "nbow", MODELS["nbow"].vary(l2=(1,)))
    assert study.missing()


def test_a_row_counts_for_both_protocols_only_if_they_compute_the_same(study):
    quick = study.but(models="nbow,parcus", protocol="cpu")
    quick.rows()
    rows = quick.but(protocol="paper", train=False).rows()
    assert rows[["model", "protocol"]].to_numpy().tolist() == [["nbow", "paper"]]


def test_work_on_the_cpu_never_touches_cuda(study, monkeypatch):
    def broken(*_):
        raise RuntimeError("The NVIDIA driver is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", broken)
    rows = study.but(models="parcus,bert-finetune", protocol="cpu", device="cpu").rows()
    assert len(rows) == 2


@pytest.mark.parametrize(
    "damage", [lambda x: x[:60], lambda x: x.replace('"score": ', '"score": 1')]
)
def test_a_damaged_row_is_reported_kept_and_retrained(study, damage):
    expected, path = study.rows().score, study.store.path(study.runs()[0])
    path.write_text(broken := damage(path.read_text()))
    with pytest.warns(DamagedRowWarning, match=path.name):
        assert study.but(train=False).rows(warn=False).empty
        assert study.rows().score.equals(expected)
    assert path.with_suffix(".damaged").read_text() == broken


def test_a_row_from_a_newer_release_is_left_alone(study):
    path = study.store.path(run := study.runs()[0])
    study.store.write(run, run.identity())
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(RuntimeError, match="format 2.*Upgrade"):
        study.rows()


def test_parameters_may_come_as_text():
    study = Study("['spouse']", "parcus, regexp", "30,10", "1", "2", train="false", scheduler="2")
    assert not study.train and study.scheduler == 2
    assert study.runs() == [
        *(Run("spouse", "parcus", size, 0, 2) for size in (10, 30)),
        Run("spouse", "regexp", 0, 0, 2, encoder=""),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"datasets": "imdb"}, "spouse, movies"),
        ({"models": ["parcus", "lstm"]}, "lstm.*nbow"),
        ({"protocol": "gpu"}, "paper, cpu"),
        ({"device": "tpu"}, "auto, cpu"),
        ({"splits": 0}, "from 1 up"),
        ({"train_sizes": [10, 2.5]}, "whole numbers"),
        ({"train": "maybe"}, "true or false"),
        ({"scheduler": "cluster"}, "number of local workers"),
    ],
)
def test_a_bad_parameter_names_the_valid_values(study, change, message):
    with pytest.raises(ValueError, match=message):
        study.but(**change)
