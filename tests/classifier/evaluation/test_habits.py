"""The evaluation, on files that weren't labelled as a random sample of distinct texts."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from parcus import Example, ParcusClassifier, evaluate
from parcus.classifier.duplicates import duplicate_groups
from parcus.classifier.evaluation import estimates, sampling
from parcus.classifier.evaluation.estimates import Answers
from parcus.classifier.evaluation.suspects import find_suspects
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.plus.calibration import label_log_prior
from parcus.classifier.review import HeldOut

TWO_CLASSES = LabelFormat("one", [0, 1])


def unlabelled(examples):
    return [Example(example.text) for example in examples]


@given(st.integers(0, 10**9), st.sampled_from(["Fwd: {}", "{} (ticket {})", "RE: {} Sent {}"]))
def test_a_forwarded_text_joins_its_original_and_no_other(sample, number, form):
    texts = [example.text for example in sample.train[:30]]
    copied = number % len(texts)
    groups = duplicate_groups([*map(Example, texts), Example(form.format(texts[copied], number))])
    assert groups.tolist() == [*range(len(texts)), copied]


def test_texts_with_different_labels_are_not_joined():
    examples = [Example(f"I give it {stars} stars", stars > 2) for stars in (1, 5, 2, 4)]
    assert duplicate_groups(examples).tolist() == [0, 1, 0, 1]


def test_forwarded_copies_do_not_make_random_labels_look_learnable(sample):
    labels = np.random.default_rng(0).permutation(40) % 2
    originals = [Example(x.text, int(y)) for x, y in zip(sample.train, labels, strict=False)]
    examples = originals + [replace(x, text=f"Fwd: {x.text}") for x in originals]
    classifier = ParcusClassifier(fine_tune=False, cache="memory")
    accuracy = evaluate(classifier, examples).scores.loc["accuracy"]
    assert accuracy.low < 0.5 and accuracy.estimate < 0.75
    assert "can't promise" in classifier.fit(examples).review_caveat(0.9)


def test_two_labels_per_class_score_above_chance_and_are_not_suspect():
    pairs = {
        "billing": ["My invoice is wrong", "You charged the wrong amount on the invoice"],
        "delivery": ["The parcel is late", "My parcel has not been delivered"],
        "login": ["I forgot my password", "My password no longer lets me sign in"],
    }
    examples = [Example(text, name) for name, texts in pairs.items() for text in texts]
    evaluation = evaluate(ParcusClassifier(), examples)
    assert evaluation.scores.estimate["accuracy"] > 0.8 and not evaluation.suspects


def test_a_fixed_number_per_class_is_withheld_until_there_is_a_random_batch(sample):
    by_class = [[x for x in sample.train if x.label == label] for label in (0, 1)]
    quota, rest = by_class[0][:8] + by_class[1][:8], by_class[0][8:] + by_class[1][8:12]
    evaluation = evaluate(ParcusClassifier(), quota + unlabelled(rest))
    assert evaluation.counts.estimate.isna().all() and np.isnan(evaluation.scores.values[0, 0])
    assert evaluation.scores.estimate["recall_0"] > 0.5  # which a quota doesn't distort
    assert "withheld" in evaluation.summary() and "--next-random" in evaluation.summary()

    batch = [replace(x, is_random=True) for x in sample.test[:12]]
    evaluation = evaluate(ParcusClassifier(), quota + batch + unlabelled(rest))
    assert not evaluation.withheld and evaluation.counts.estimate.notna().all()


def doubt_about(choose, seed, sort=False):
    """A made-up file of 400 texts, and a classifier that is right about four times in five."""
    random = np.random.default_rng(seed)
    labels = (random.random(400) < 0.3).astype(int)
    labels = np.sort(labels + random.normal(0, 0.3, 400), stable=True) > 0.5 if sort else labels
    labels = labels.astype(int)
    second = 1 / (1 + np.exp(-(3 * labels - 1.8 + random.normal(0, 1.7, 400))))
    probabilities = np.c_[1 - second, second]
    is_right = probabilities.argmax(1) == labels
    texts = sampling.Texts(np.arange(400), probabilities, random.normal(size=(400, 4)))
    is_labelled = np.isin(np.arange(400), choose(is_right))
    truth = np.eye(2, dtype=bool)[labels[is_labelled]]
    return sampling.doubt(
        texts.take(is_labelled), truth, is_right[is_labelled], texts.take(~is_labelled)
    )


def test_the_sampling_tests_pass_random_samples_and_catch_the_others():
    def first_rows(_):
        return np.arange(60)

    def with_corrections(is_right):
        return np.r_[np.arange(60), 60 + np.flatnonzero(~is_right[60:])[:20]]

    def doubted(*arguments, **options):
        return sum(bool(doubt_about(*arguments, seed, **options)) for seed in range(20))

    assert doubted(first_rows) <= 2
    assert doubted(first_rows, sort=True) >= 18 and doubted(with_corrections) >= 18


def test_a_hard_last_class_in_a_sorted_file_is_not_taken_for_corrections():
    truth = np.eye(2, dtype=bool)[[0] * 50 + [1] * 10]
    labelled = sampling.Texts(np.arange(60), np.tile([0.8, 0.2], (60, 1)), np.zeros((60, 0)))
    assert not sampling.doubt(labelled, truth, truth[:, 0], labelled.take(slice(0)))


def test_added_corrections_are_found(sample):
    examples = [Example(x.text, x.label) for x in sample.train[:50]]
    corrections = [Example(x.text, 1 - x.label) for x in sample.test[:12]]  # all predicted wrongly
    classifier = ParcusClassifier(fine_tune=False, cache="memory")
    assert "corrections" in evaluate(classifier, examples + corrections).withheld
    assert not evaluate(classifier, sorted(examples, key=lambda example: example.label)).withheld


def test_the_counts_intervals_hold_when_texts_repeat():
    random, covered = np.random.default_rng(0), []
    copies = np.maximum(1, 600 // np.arange(1, 301))
    for _ in range(200):
        truth = np.eye(2, dtype=bool)[random.integers(2, size=600)]
        decisions = truth ^ (random.random((600, 1)) < 0.2)
        sample = estimates.Sample(truth[:300], 1.0 * decisions[:300], decisions[:300], None)
        predicted = 1.0 * decisions[300:].repeat(copies, axis=0)
        counts = estimates.counts(sample, TWO_CLASSES, np.zeros(2), predicted, copies)
        covered.append(counts.low[0] <= copies @ truth[300:, 0] <= counts.high[0])
    assert np.mean(covered) >= 0.9


def test_a_class_whose_labels_were_all_picked_keeps_its_prior():
    targets = torch.eye(3).double()[[0] * 30 + [1] * 30 + [2] * 10]
    shares = label_log_prior(targets, torch.arange(70) < 60).softmax(0)
    assert shares[2] > 0.1


def held_out_with(rare_probabilities, common):
    true_probabilities = torch.tensor([[0.99, -1]] * common + [[-1, x] for x in rare_probabilities])
    return HeldOut.empty(2)._replace(true_probabilities=true_probabilities.double())


def test_a_rare_class_is_watched_by_default_and_any_class_on_request():
    [watch] = held_out_with([0.4, 0.3, 0.2, 0.1], common=150).watches({})
    assert watch.column == 1 and watch.probability < 0.05 and watch.shown < watch.wanted

    balanced = held_out_with(np.linspace(0.01, 1, 100).tolist(), common=100)
    assert balanced.watches({}) == []
    [watch] = balanced.watches({1: 0.9})
    assert watch.shown >= 0.9 and 0.05 < watch.probability <= 0.11


def test_needs_review_catches_a_rare_class_and_says_how_much_may_be_missed(sample):
    good, bad = ([x for x in [*sample.train, *sample.test] if x.label == y] for y in (1, 0))
    classifier = ParcusClassifier().fit([Example(x.text, x.label) for x in good[:45] + bad[:2]])
    with pytest.warns(UserWarning, match=r"Up to \d+% of 0 may pass review"):
        is_caught = classifier.needs_review(bad[2:]) | (classifier.predict(bad[2:]) == 0)
    assert is_caught.mean() >= 0.8
    with pytest.raises(ValueError, match="recall names"):
        classifier.needs_review(bad, recall={"fraud": 0.9})


def test_a_label_is_not_suspect_because_its_class_is_rare():
    labels = [0] * 144 + [1] * 6
    labelled = [Example(str(row), label) for row, label in enumerate(labels)]
    answers = Answers.blank(150, 2, 0)
    answers.probabilities[:] = [0.9, 0.1]  # which favours the rare class, given how rare it is
    answers.probabilities[:144] = answers.probabilities[-1] = [0.999, 0.001]
    suspects = find_suspects(labelled, TWO_CLASSES.indicators(labels), answers, TWO_CLASSES, True)
    assert [suspect.example for suspect in suspects] == labelled[-1:]


def test_a_paired_difference_sees_a_gain_that_separate_intervals_would_miss():
    truth = np.eye(2, dtype=bool)[np.arange(200) % 2]
    first, second = (truth ^ (np.arange(200) < errors)[:, None] for errors in (60, 50))
    gain = estimates.differences(truth, first, second)
    assert gain.estimate.tolist() == pytest.approx([0.05, 0.05]) and (gain.low > 0).all()
    same = estimates.differences(truth, first, first).loc["accuracy"]
    assert same.low < 0 == same.estimate < same.high
