"""What the notebooks' prose says of the committed runs. When one fails, rewrite that sentence."""

import json

import numpy as np
import pandas as pd
import pytest

from parcus.experiments.registry import TABLE_3, VARIANTS
from parcus.experiments.study import Study, rows_of
from parcus.project import results_folder
from parcus.report import agreement, claims, tables
from parcus.report.paper import paper_table
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR, Interval, paired

pytestmark = pytest.mark.usefixtures("unchanged_code")
FEW = [10, 60]


@pytest.fixture(scope="module")
def rows():
    return rows_of(claims.studies(Study("spouse", "parcus")))


@pytest.fixture(scope="module")
def variant_rows():
    """Those of notebooks 07 and 11."""
    runs = Study("spouse", [*TABLE_3, *VARIANTS], FEW).rows()
    others = (
        runs.assign(model=runs.model + f" {field}", score=tables.detail(runs, field))
        for field in ("winner", "unseen")
    )
    return pd.concat([runs, *others])


@pytest.fixture(scope="module")
def lead(variant_rows):
    return lambda first, second: paired(variant_rows, "spouse", first, second)[FEW].mean()


def sweep(study, *keys):
    return tables.records(study.rows(), "cells").groupby(list(keys)).score.mean().unstack()


def is_clear_gain(differences):
    return Interval.of(differences).low > 0


def is_unclear(differences):
    interval = Interval.of(differences)
    return interval.low < 0 < interval.high


def test_the_summary_says_where_parcus_reproduces(rows):
    cells = agreement.distances(rows[rows.model == "parcus"])
    short = cells[~cells.agrees]
    assert list(zip(short.dataset, short.train_size, strict=True)) == [
        ("spouse", 150),
        ("spouse", 300),
    ]
    assert len(cells) == 10 and round((short.paper_mean - short.score).mean()) == 3
    assert round(paired(rows, "spouse", "parcus", "parcus-no-highlights")[10].mean()) == 7


def test_the_summary_follows_the_verdicts(rows):
    verdict = claims.all_claims(rows).set_index("claim").verdict
    holding = [
        "Highlights help when data is scarce on SPOUSE",
        "The gain from highlights fades with more data on SPOUSE",
        *(f"Averaging the tokens hurts on {task}" for task in ("SPOUSE", "MovieReview")),
        *(f"K-means prototypes hurt on {task}" for task in ("SPOUSE", "MovieReview")),
        "The top words on SPOUSE are about marriage",
        "Some top words about marriage were never highlighted",
    ]
    failing = [
        "The opposite matches help on SPOUSE",
        "The logical features help on SPOUSE",
        "At a = 100, one prototype is too few",
        "60 SPOUSE examples match the n-gram model's 3,000",
        "300 SPOUSE examples without highlights come close to Babble Labble",
    ]
    assert set(verdict[holding]) == {HOLDS} and set(verdict[failing]) == {FAILS}
    unclear = [
        "Highlights help when data is scarce on MovieReview",
        "The opposite matches help on MovieReview",
        "The logical features help on MovieReview",
    ]
    assert set(verdict[unclear]) == {UNCLEAR}


def test_03_our_ngrams_are_far_above_the_quoted_ones(rows):
    ours = (
        rows[(rows.model == "ngram-logreg") & (rows.dataset == "spouse")]
        .groupby("train_size")
        .score.mean()
    )
    quoted = paper_table().query("dataset == 'spouse' and model == 'ngram-logreg'")
    small = quoted[quoted.train_size <= 300].set_index("train_size").paper_mean.dropna()
    assert len(small) and (ours[small.index] > small + 3).all()


def test_03_fine_tuning_on_200_reviews_reaches_the_paper_but_varies_more(rows):
    cell = "model == 'bert-finetune' and dataset == 'movies' and train_size == 200"
    runs, [paper] = rows.query(cell), paper_table().query(cell).itertuples()
    assert len(runs) == 3 and np.ptp(runs.score) == pytest.approx(13)
    assert runs.validation.isna().all()
    assert runs.score.mean() >= paper.paper_mean
    assert runs.score.std() > paper.paper_std


def test_04_one_prototype_falls_behind_only_at_the_strictest_gate():
    grid = sweep(Study("spouse", "a-versus-n", 60), "prototypes", "a")
    behind = grid.loc[5:].mean() - grid.loc[1]
    assert grid[100].idxmax() == 1 and behind.drop(1000).max() < 1 < behind[1000]
    assert grid.loc[3:10].mean().is_monotonic_increasing
    assert set(grid.stack().nsmallest(2).index) == {(50, 100), (50, 1000)}


@pytest.mark.parametrize("without", ["no-validation", "no-mask", "no-highlights"])
def test_07_each_help_is_worth_points(variant_rows, without):
    losses = paired(variant_rows, "spouse", "parcus", f"parcus-{without}")
    assert all(is_clear_gain(losses[size]) for size in FEW)


def test_07_validation_matters_to_parcus_alone(lead):
    assert (lead("nbow", "nbow-no-validation").abs() < 1).all()
    assert (lead("parcus-no-validation", "nbow") > 0).all()


@pytest.mark.parametrize("size", FEW)
def test_07_the_mask_matters_and_the_threshold_does_not(variant_rows, size):
    assert round(paired(variant_rows, "spouse", "parcus", "parcus-no-mask")[size].mean()) == 4
    assert is_unclear(paired(variant_rows, "spouse", "parcus", "parcus-argmax")[size])


@pytest.mark.parametrize("model", ["linear", "mlp", "nbow", "nbow2"])
def test_07_most_of_the_lead_survives_equal_terms(lead, model):
    assert (lead("parcus", f"{model}-mask-threshold") > lead("parcus", model) / 2).all()


def test_07_only_a_moderate_boost_helps():
    score = sweep(Study("spouse", "boost-sweep", FEW), "boost", "train_size")
    assert (score.loc[[2, 5]].min() > score.loc[1]).all() and (score.loc[10] < score.loc[1]).all()
    assert (score.loc[30:].max() < score.loc[1] / 2).all()


def test_07_half_the_highlights_help_and_false_ones_do_not(lead):
    none = "parcus-no-highlights"
    half = lead("parcus-half-highlights", none)
    assert (half > 0).all() and (half < lead("parcus", none) / 2).all()
    assert (lead("parcus-false-highlights", none) <= 0).all()


@pytest.mark.parametrize("size", FEW)
def test_07_the_printed_formula_loses_only_when_retrained(variant_rows, size):
    retrained = paired(variant_rows, "spouse", "parcus", "parcus-xor-bias")
    winners = paired(variant_rows, "spouse", "parcus winner", "parcus-xor-bias winner")
    assert is_clear_gain(retrained[size]) and is_unclear(winners[size])


@pytest.mark.parametrize("model", ["parcus", "nbow"])
def test_07_repeated_rows_flatter_no_score(lead, model):
    assert lead(f"{model} unseen", model).between(0, 2).all()


def test_08_the_cnn_nearly_catches_up_and_the_bags_do_not(rows):
    def lead_over(rung):
        return paired(rows, "spouse", "parcus", rung)[[150, 300]].mean()

    assert lead_over("cnn").abs().max() < 3
    assert all(lead_over(bag).min() > 9 for bag in ("bow-logreg", "linear", "boe-tfidf"))


@pytest.mark.parametrize("rung", ["bow-logreg", "linear", "boe-tfidf", "cnn"])
def test_08_parcus_leads_on_reviews(rows, rung):
    assert (paired(rows, "movies", "parcus", rung).mean() > 0).all()


def test_03_the_winner_closes_most_of_one_gap(rows):
    runs = rows.query("dataset == 'spouse' and model == 'parcus'")
    luck = (tables.detail(runs, "winner") - runs.score).groupby(runs.train_size)
    cells = agreement.distances(runs).set_index("train_size")
    gap = cells.paper_mean - cells.score
    assert 0.5 < luck.mean()[300] / gap[300] < 1 and is_unclear(luck.get_group(150))
    assert set(agreement.shortfalls(runs)["threshold 0.55"]) <= {"9 of 10", "10 of 10"}
    assert 0 < cells.paper_std[10] - gap[10] < 0.1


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
    assert all(map(is_clear_gain, leads))


def idea_rows(idea):
    """The notebook defines these models, and nbval checks that their rows are current."""
    paths = (results_folder("reports") / f"runs/spouse/parcus-{idea}").glob("paper-*.json")
    return pd.DataFrame(json.loads(path.read_bytes()) for path in paths)


@pytest.mark.parametrize("idea", ["power-gate", "logistic-gate", "adaptive-boost", "euclidean"])
def test_11_no_idea_is_a_clear_gain(rows, idea):
    changes = paired(pd.concat([rows, idea_rows(idea)]), "spouse", f"parcus-{idea}", "parcus")
    assert (changes[FEW].count() == 10).all() and is_unclear(changes[10])
    loses = idea in ("logistic-gate", "adaptive-boost")
    assert is_clear_gain(-changes[60]) if loses else is_unclear(changes[60])


def test_11_the_euclidean_distance_is_mostly_ahead_but_unstable(rows):
    runs = idea_rows("euclidean").query("train_size == 60")
    changes = paired(pd.concat([rows, runs]), "spouse", "parcus-euclidean", "parcus")[60]
    zeros = [details["retrained"].count(0) for details in runs.details]
    assert (changes > 0).sum() > 5 and [count for count in zeros if count] == [2]
