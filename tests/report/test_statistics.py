import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from parcus.experiments.decisions import pack_decisions, unpack_decisions
from parcus.experiments.study import Study
from parcus.report import errors
from parcus.report.statistics import Interval, cell, difference, interval, one_decimal


def test_an_interval_is_students():
    x = Interval.of([1, 4, float("nan"), 2, 8])
    expected = stats.ttest_1samp([1, 4, 2, 8], 0).confidence_interval()
    assert (x.low, x.high) == pytest.approx(expected)


@pytest.mark.parametrize("values", [[5] * 4, [0.1 + 0.2, 0.3, 0.3, 0.3]])
def test_a_constant_difference_gets_a_sign_test(values):
    constant = Interval.of(values)
    assert (constant.p_above(0), constant.p_below(0)) == (1 / 16, 1)


def test_a_tie_rounds_up_and_zero_has_no_minus_sign():
    assert [one_decimal(x) for x in (79.45, 79.44999999999, -0.04)] == ["79.5", "79.5", "0.0"]


@given(st.lists(st.booleans(), max_size=100))
def test_decisions_come_back_as_they_were_stored(decisions):
    assert unpack_decisions(pack_decisions(decisions), len(decisions)).tolist() == decisions


def test_the_test_sets_noise_matches_a_bootstrap_and_cancels_between_equal_models(rows_of):
    random = np.random.default_rng(0)
    labels = random.random(1500) < 0.1
    predicted = labels ^ (random.random(1500) < 0.1)
    stored = {"count": 1500, "labels": pack_decisions(labels)}
    stored["reported"] = [pack_decisions(predicted)]
    rows = rows_of(parcus=[0] * 3, nbow=[0] * 3).assign(score=60.0, decisions=[stored] * 6)

    resamples = random.integers(1500, size=(400, 1500))
    bootstrap = np.std([100 * f1_score(labels[x], predicted[x]) for x in resamples])
    error = interval(cell(rows, "spouse", "parcus", 10)).standard_error
    assert error == pytest.approx(bootstrap, rel=0.1)
    assert difference(rows, "spouse", "parcus", "nbow", 10).standard_error == 0


@pytest.mark.parametrize("model", ["parcus", "mlp", "regexp-masked", "babble-labble"])
def test_the_committed_decisions_give_the_committed_scores(model):
    runs = Study("spouse", model, 60, splits=1).rows()
    labels, decisions = errors.decisions(runs)
    scores = [100 * f1_score(labels, predicted) for predicted in decisions]
    assert labels.sum() == 224 and np.mean(scores) == pytest.approx(runs.score[0], abs=0.002)
