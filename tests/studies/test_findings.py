"""What notebook 13 and the manual say of the committed runs. When one fails, rewrite that."""

import pytest

from parcus.classifier.highlighting.order import ORDERS
from parcus.encoding.names import DEFAULT_ENCODER
from parcus.experiments.study import Study, rows_of
from parcus.report.tables import records
from parcus.studies import plan, tables
from parcus.studies.registry import MISLEADING

pytestmark = pytest.mark.usefixtures("unchanged_code")


@pytest.fixture(scope="module")
def rows():
    base = Study("spouse", "parcus")
    return rows_of(
        plan.many_classes(base) + plan.learning_curves(base) + plan.unequal_classes(base)
    )


@pytest.fixture(scope="module")
def gain(rows):
    """Between two models on the default encoder, by dataset and size."""
    runs = rows[rows.encoder == DEFAULT_ENCODER]
    scores = runs.pivot(index=["dataset", "train_size", "split"], columns="model", values="score")
    return lambda a, b="parcus-plus": (scores[a] - scores[b]).dropna().groupby(level=[0, 1])


def test_extras_help_most_with_few_labels_and_never_cost_much(gain):
    both = gain("parcus-plus-both").mean()
    assert both[[("banking77", 385), ("clinc150", 750)]].round().between(1, 3).all()
    helped = both.drop("hatexplain").groupby("dataset")
    assert (helped.first() > helped.last()).all() and both["hatexplain"].abs().max() < 0.5
    assert all(gain(model).mean().min() > -1 for model in MISLEADING)
    assert (gain("parcus-plus-few-highlights", "parcus-plus-no-highlights").mean() > 0).all()


def test_the_logistic_regression_is_far_behind_on_multilabel_data(gain):
    assert (gain("sentence-logreg").mean().filter(like="nlupp") < -4).all()


def test_the_larger_encoder_is_the_best_on_validation(rows):
    table = tables.encoders(rows, "parcus-plus-both-development")
    assert table.index[0] == tables.short(plan.BEST_FOR_INTENTS)


def test_with_unequal_classes_it_beats_the_plain_regression(rows):
    methods = records(rows, "methods").groupby(["method", "train_size"])
    means = methods[["accuracy", "macro_f1", "log_loss"]].mean()
    lead = means.loc["parcus-plus"] - means.loc["logistic regression"]
    assert (lead[["accuracy", "macro_f1"]] > 0).all(axis=None) and (lead.log_loss < 0).all()


def test_fine_tuning_helps_on_average_and_costs_no_pool_a_point(rows):
    methods = tables.method_lines(rows).query("train_size >= 100")
    means = methods.pivot_table("accuracy", ["train_size", "dataset"], "method")
    gains = means["parcus-plus"] - means["frozen"]
    assert gains.min() > -1 and gains.groupby("train_size").mean().min() > 1


def test_the_intervals_cover_the_truth(rows):
    intervals = records(rows[rows.model == "interval-coverage"], "intervals").dropna(
        subset="estimate"
    )
    covers = intervals.truth.between(intervals.low, intervals.high)
    coverage = covers.groupby([intervals.quantity, intervals.train_size]).mean()
    assert len(coverage) == 6 and coverage.min() >= 0.9


def test_the_corrected_counts_err_least(rows):
    errors = records(rows, "count_errors").groupby("train_size")[tables.WAYS_TO_COUNT].mean()
    assert errors.idxmin(axis=1).tolist() == ["evaluate", "evaluate"]


def test_the_default_order_is_the_better_on_validation(rows):
    means = records(rows, "scores").groupby("model")[["accuracy", "macro_f1"]].mean()
    assert means.accuracy.idxmax() == f"order-{ORDERS[0]}"
