from dataclasses import replace

import numpy as np
import pytest

from parcus import Example, ParcusClassifier, evaluate
from parcus.classifier.evaluation import estimates
from parcus.classifier.inputs.labels import LabelFormat


@pytest.fixture(scope="module")
def file(sample):
    """30 labels, one of them wrong; a class with one text; and 66 texts without a label."""
    examples = [Example(x.text, ("bad", "good")[x.label]) for x in sample.train[:30]]
    examples[6] = replace(examples[6], label="good" if examples[6].label == "bad" else "bad")
    others = [Example(x.text) for x in [*sample.train[30:], *sample.test]]
    return [*examples, Example("Where do I park my bicycle?", "question"), *others]


@pytest.fixture(scope="module")
def evaluation(file):
    return evaluate(ParcusClassifier(), file)


def test_it_finds_the_wrong_label_and_few_others(file, evaluation):
    assert evaluation.suspects[0].example == file[6] and len(evaluation.suspects) <= 3


def test_a_class_of_one_counts_as_missed_and_is_named(evaluation):
    scores = evaluation.scores
    assert evaluation.untested == ["question"] and np.isnan(scores.estimate["recall_question"])
    assert scores.estimate["macro_f1"] < 2 / 3 < scores.estimate["accuracy"] < 30 / 31
    assert evaluation.largest_missed == pytest.approx(1 - 0.05 ** (1 / 31))
    assert "'question'" in str(evaluation)


def test_the_counts_are_for_all_the_texts(evaluation):
    counts = evaluation.counts
    assert counts.estimate.sum() == pytest.approx(97) and counts.low["question"] >= 1
    assert (counts.low[:2] <= 48).all() and (counts.high[:2] >= 48).all()


def test_the_review_is_that_of_the_fitted_classifier(file, evaluation):
    with pytest.warns(UserWarning):
        expected = ParcusClassifier().fit(file).needs_review(file[31:]).sum()
    assert evaluation.review.loc["all"].tolist()[:2] == [66, expected]
    assert evaluation.learning_curve.index.tolist() == [7, 15, 31]


def test_the_classifiers_prior_is_scored_and_the_classifier_left_alone(new, sample, own_cache):
    biased = new(class_prior={0: 1e-9, 1: 1})
    assert evaluate(biased, sample.train[:12]).scores.estimate["recall_0"] == 0
    assert not hasattr(biased, "classes_") and not own_cache.exists()


def test_picked_texts_and_copies_are_not_scored(new, sample):
    picked = [replace(x, is_sampled=False) for x in sample.train[8:12]]
    found = evaluate(new(), [*sample.train[:8], *sample.train[:8], *picked])
    assert "Tested on 8 " in found.notes["scores"] and found.counts.estimate.sum() == 20


def test_a_fold_may_have_one_class_only(new):
    examples = [Example("cold soup", "a"), Example("cold tea", "a"), Example("fine", "b")]
    assert evaluate(new(), examples).untested == ["b"]


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.4, 0.3, 0.15, 0.1, 0.04, 0.01]])
def test_the_intervals_cover_the_truth_and_correct_a_biased_classifier(shares):
    random, format = np.random.default_rng(0), LabelFormat("one", list(range(len(shares))))
    one_hot = np.eye(len(shares), dtype=bool)

    def predicted(labels, is_known):  # a fifth of the texts go to the first class
        is_lost = (random.random(len(labels)) < 0.2) | ~is_known[labels]
        return one_hot[np.where(is_lost, 0, labels)]

    many = random.choice(len(shares), 10_000, p=shares)
    covered, errors = [], []
    for _ in range(60):
        labels, others = np.split(random.choice(len(shares), 1500, p=shares), [100])
        is_tested = one_hot[labels].sum(0) >= 2
        decisions, tally = predicted(labels, is_tested), predicted(others, is_tested)
        sample = estimates.Sample(one_hot[labels], decisions * 1.0, decisions, np.zeros(100, bool))
        scores = estimates.scores(sample, format, ~is_tested)[:2]
        true_scores = [*estimates.accuracy_and_macro_f1(one_hot[many], predicted(many, is_tested))]
        counts = estimates.counts(sample, format, np.zeros(len(shares)), tally * 1.0)
        truth = one_hot[others].sum(0)
        covered.append(
            [*((scores.low <= true_scores) & (scores.high >= true_scores))]
            + [((counts.low <= truth) & (counts.high >= truth)).mean()]
        )
        errors.append([np.abs(x - truth).sum() for x in (counts.estimate, tally.sum(0))])
    ours, tallied = np.mean(errors, axis=0)
    assert np.mean(covered, axis=0).min() >= 0.9 and ours < tallied
