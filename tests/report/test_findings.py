"""What the notebooks' prose says of the committed runs. When one fails, rewrite that sentence."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from parcus.encoding.names import DEFAULT_ENCODER
from parcus.experiments import plan
from parcus.experiments.registry import SPOILT, TABLE_3, VARIANTS
from parcus.experiments.run import NAMING
from parcus.experiments.study import Study
from parcus.project import results_folder
from parcus.report import few_shot, gaps, tables
from parcus.report.paper import paper_table
from parcus.report.statistics import HOLDS, UNCLEAR, Interval, paired

pytestmark = pytest.mark.usefixtures("unchanged_code")
FEW = [10, 60]


@pytest.fixture(scope="module")
def rows():
    found = Study("spouse", [*TABLE_3, *VARIANTS]).rows()
    others = (
        found.assign(model=found.model + f" {field}", score=tables.detail(found, field))
        for field in ("winner", "unseen")
    )
    return pd.concat([found, *others])


@pytest.fixture(scope="module")
def lead(rows):
    return lambda first, second, sizes=FEW: paired(rows, "spouse", first, second)[sizes].mean()


def sweep(model, sizes, *keys):
    cells = tables.records(Study("spouse", model, sizes).rows(), "cells")
    return cells.groupby(list(keys)).score.mean().unstack()


def test_03_our_ngrams_are_far_above_the_quoted_ones(rows):
    ours = rows[rows.model == "ngram-logreg"].groupby("train_size").score.mean()
    quoted = paper_table().query("dataset == 'spouse' and model == 'ngram-logreg'")
    small = quoted[quoted.train_size <= 300].set_index("train_size").paper_mean.dropna()
    assert len(small) and (ours[small.index] > small + 3).all()


def test_03_fine_tuning_on_200_reviews_is_unstable():
    study = Study("movies", "bert-finetune", 200)
    found = study.rows()
    assert len(found) == 3 and np.ptp(found.score) > 25 and found.score.min() == 50
    assert found.validation.isna().all()
    assert tables.distances(tables.table3(study, found)).distance.item() < -2


def test_03_longer_training_scores_lower_on_spouse_and_higher_on_200_reviews():
    short, long = (
        Study(("spouse", "movies"), "parcus", protocol=name)
        .rows()
        .set_index(["dataset", "train_size", "split"])
        .score
        for name in ("cpu", "paper")
    )
    losses = (short - long).dropna().groupby(["dataset", "train_size"])
    assert (losses.mean()["spouse"] > 0).all()
    lower = [cell for cell, loss in losses if Interval.of(loss).above() == HOLDS]
    higher = [cell for cell, loss in losses if Interval.of(-loss).above() == HOLDS]
    assert lower == [("spouse", 30), ("spouse", 60)] and higher == [("movies", 200)]
    theirs = paper_table().query("model == 'parcus' and dataset == 'movies' and train_size == 200")
    assert round(long.sort_index()["movies", 200].mean(), 1) >= theirs.paper_mean.item()


def test_04_one_prototype_keeps_up_until_the_strictest_gate():
    grid = sweep("a-versus-n", 60, "prototypes", "a")
    behind = grid.drop(1).mean() - grid.loc[1]
    assert behind.drop(1000).max() < 1 and behind[1000] > 5
    assert grid.drop(1).mean().is_monotonic_increasing
    assert (grid.loc[50] <= grid.loc[5]).all()


@pytest.mark.parametrize("without", ["no-validation", "no-mask", "no-highlights"])
def test_07_each_help_is_worth_points(rows, without):
    losses = paired(rows, "spouse", "parcus", f"parcus-{without}")
    assert [Interval.of(losses[size]).above() for size in FEW] == [HOLDS, HOLDS]


def test_07_validation_matters_to_parcus_alone(lead):
    assert (lead("nbow", "nbow-no-validation").abs() < 1).all()
    assert (lead("parcus-no-validation", "nbow") > 0).all()


def test_07_the_mask_matters_more_than_the_threshold(lead):
    assert (lead("parcus-argmax", "parcus-no-mask") > 0).all()


@pytest.mark.parametrize("model", ["linear", "mlp", "nbow", "nbow2"])
def test_07_most_of_the_lead_survives_equal_terms(lead, model):
    assert (lead("parcus", f"{model}-mask-threshold") > lead("parcus", model) / 2).all()


def test_07_only_a_moderate_boost_helps():
    score = sweep("boost-sweep", FEW, "boost", "train_size")
    assert (score.loc[[2, 5]].min() > score.loc[1]).all() and (score.loc[10] <= score.loc[1]).all()
    assert (score.loc[30:].max() < score.loc[1] / 2).all()


def test_07_half_the_highlights_help_and_false_ones_do_not(lead):
    none = "parcus-no-highlights"
    half = lead("parcus-half-highlights", none)
    assert (half > 0).all() and (half < lead("parcus", none)).all()
    assert (lead("parcus-false-highlights", none) <= 0).all()


def test_07_the_printed_formula_loses_only_when_retrained(lead):
    assert (lead("parcus-xor-bias", "parcus") < 0).all()
    assert (lead("parcus-xor-bias winner", "parcus winner") >= 0).all()


@pytest.mark.parametrize("model", ["parcus", "nbow"])
def test_07_repeated_rows_flatter_no_score(lead, model):
    assert lead(f"{model} unseen", model).between(0, 2).all()


def test_08_the_cnn_nearly_catches_up_and_the_bags_do_not(lead):
    assert lead("parcus", "cnn", [150, 300]).between(0, 4).all()
    for bag in ("bow-logreg", "linear", "boe-tfidf"):
        assert (lead("parcus", bag, [150, 300]) > 10).all()


@pytest.mark.parametrize("rung", ["bow-logreg", "linear", "boe-tfidf", "cnn"])
def test_08_the_lead_on_reviews_is_gone_at_200(rung):
    leads = paired(Study("movies", ["parcus", rung]).rows(), "movies", "parcus", rung)
    assert (leads[[10, 20, 50]].mean() > 3).all()
    assert Interval.of(leads[200]).above() == UNCLEAR


def test_03_the_winner_closes_most_of_one_gap():
    both = [Study(("spouse", "movies"), "parcus", protocol=x).rows() for x in ("cpu", "paper")]
    found = gaps.shortfalls(pd.concat(both)).set_index("cell")
    cells = ["SPOUSE 10, paper", "SPOUSE 150, paper", "SPOUSE 300, paper"]
    assert found.index.tolist() == cells
    means = found.map(lambda cell: float(re.match(r"[-+\d.]*", cell)[0] or "nan"))
    gap = means["the paper"] - means.ours
    winner, epochs = (means[x] / gap for x in ("winner − retrained", "100 − 500 epochs"))
    assert 0.5 < winner.iloc[2] < 1 and max(*winner[:2], *epochs[:2]) < 1
    assert found.iloc[:2, 2:4].map(lambda cell: "[-" in cell).all(axis=None)
    assert (means["threshold 0.55"].iloc[1:3] >= 9).all()


def test_03_ten_spouse_examples_are_only_just_within_a_deviation():
    study = Study("spouse", "parcus", 10, protocol="paper")
    table = tables.table3(study, study.rows()).query("model == 'parcus' and train_size == 10")
    room = table.paper_std - (table.paper_mean - table["mean"])
    assert 0 < room.item() < 0.1


def test_12_what_highlights_and_explanations_are_worth(rows):
    reviews = Study("movies", ["loglinear-rationales", "loglinear-no-highlights"]).rows()
    means = reviews.groupby(["model", "train_size"]).score.mean()
    plain = means["loglinear-no-highlights"]
    worth = np.exp(np.interp(means["loglinear-rationales", 50], plain, np.log(plain.index)))
    assert round(worth / 50) == 3
    quoted = paper_table().set_index(["model", "train_size"]).paper_mean
    above = (means - quoted)["loglinear-rationales"].dropna()
    assert (above > 0).all() and (above > 3).tolist() == [False, True, False]

    spouse = pd.concat([rows, Study("spouse", "parcus-plus", 30).rows()]).query("train_size == 30")
    babble = spouse[spouse.model == "babble-labble"].score
    assert babble.mean() > quoted["babble-labble", 30] + 3 and babble.std() > 5
    leads = [paired(spouse, "spouse", "babble-labble", x)[30] for x in ("parcus", "parcus-plus")]
    assert [Interval.of(lead).above() for lead in leads] == [HOLDS, HOLDS]


@pytest.mark.parametrize("idea", ["power-gate", "logistic-gate", "adaptive-boost", "euclidean"])
def test_11_no_idea_is_a_clear_gain(rows, idea):
    """The notebook defines these models, and nbval checks that their rows are current."""
    paths = (results_folder("reports") / f"runs/spouse/parcus-{idea}").glob("*.json")
    both = pd.concat([rows, pd.DataFrame(json.loads(path.read_bytes()) for path in paths)])
    changes = paired(both, "spouse", f"parcus-{idea}", "parcus")
    few, more = (Interval.of(changes[size]) for size in FEW)
    assert few.n == more.n == 10 and few.above() == UNCLEAR
    assert 0 < more.low < 0.5 if idea == "euclidean" else more.high < 0


@pytest.fixture(scope="module")
def gain():
    """Between two models on the default encoder, by dataset and size."""
    studies = [
        x for x in plan.many_classes(Study("spouse", "parcus")) if x.encoder == DEFAULT_ENCODER
    ]
    found = pd.concat(study.rows() for study in studies).drop_duplicates(list(NAMING))
    scores = found.pivot(index=["dataset", "train_size", "split"], columns="model", values="score")
    return lambda a, b="parcus-plus": (scores[a] - scores[b]).dropna().groupby(level=[0, 1])


def test_13_extras_help_most_with_few_labels_and_never_cost_much(gain):
    both = gain("parcus-plus-both").mean()
    assert both[[("banking77", 385), ("clinc150", 750)]].round().between(1, 3).all()
    assert (both.groupby("dataset").first() > both.groupby("dataset").last()).all()
    assert all(gain(model).mean().abs().max() < 0.5 for model in SPOILT)
    assert (gain("parcus-plus-few-highlights", "parcus-plus-no-highlights").mean() > 0).all()


def test_13_the_regression_leads_only_with_ten_texts(gain):
    assert (gain("sentence-logreg").mean().filter(like="nlupp") < -4).all()
    leads = gain("sentence-logreg", "parcus-plus-no-highlights")
    assert leads.mean()[leads.mean() > 0.5].index.tolist() == [("movies", 10), ("spouse", 10)]
    assert leads.mean().max() < 2.5 and all(Interval.of(x).above() != HOLDS for _, x in leads)


def test_13_the_larger_encoder_is_the_best_on_validation():
    model = "parcus-plus-both-development"
    studies = [x for x in plan.many_classes(Study("spouse", "parcus")) if model in x.models]
    table = few_shot.encoders(pd.concat(study.rows() for study in studies), model)
    assert table.encoder[0] == few_shot.short(plan.BEST_FOR_INTENTS)
