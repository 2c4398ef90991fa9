"""Tests whether the labelled texts look like a random sample of their file."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

LEVEL = 0.01  # per test. A truly random sample fails one of the five in about 4% of the files
PERMUTATIONS = 999
MOST_TEXTS = 1000  # of each kind. More would add little power
FEWEST_UNLABELLED = 10
FEWEST_CORRECTIONS, MOSTLY = 5, 0.7


class Texts(NamedTuple):
    """Texts, each with the output of a model that hadn't seen it."""

    rows: NDArray[np.int64]  # positions in the file
    probabilities: NDArray[np.float64]
    vectors: NDArray[np.float64]  # sentence vectors, or no columns if they are unknown

    def take(self, which: NDArray[np.bool_] | slice) -> "Texts":
        return Texts(self.rows[which], self.probabilities[which], self.vectors[which])


class Doubt(NamedTuple):
    reason: str
    is_within_classes: bool  # if not, each class's texts may be typical, and its recall is valid


def doubt(
    labelled: Texts, truth: NDArray[np.bool_], is_right: NDArray[np.bool_], unlabelled: Texts
) -> Doubt | None:
    """Why the labelled texts are not a random sample, if the tests show that they aren't."""
    # In a file that is sorted by class, errors at the end only show that the last class is hard.
    is_sorted = (truth[1:] != truth[:-1]).any(1).sum() < len(np.unique(truth, axis=0))
    if not is_sorted and _errors_at_the_end(~is_right) < LEVEL:
        return Doubt("the last ones are mostly predicted wrongly, as added corrections are", True)
    if len(unlabelled.rows) < FEWEST_UNLABELLED or len(labelled.rows) < 2:
        return None
    counts = truth.sum(0)
    if len(counts) > 1 and np.ptp(counts) == 0 and (truth.sum(1) == 1).all():
        return Doubt("every class has exactly the same number of labels", False)

    samples = [
        x.take(slice(None, None, -(-len(x.rows) // MOST_TEXTS))) for x in (labelled, unlabelled)
    ]
    rows, probabilities, vectors = (np.concatenate(pair) for pair in zip(*samples, strict=True))
    is_labelled = np.arange(len(rows)) < len(samples[0].rows)
    predicted = probabilities.argmax(1)
    # The first rows of a shuffled file are a random sample, but those of a sorted file are not.
    is_clustered = stats.ks_2samp(samples[0].rows, samples[1].rows).pvalue < LEVEL
    is_late = samples[1].rows > np.median(samples[1].rows)
    if is_clustered and _difference(samples[1].probabilities, is_late) < LEVEL:
        return Doubt("they come from one part of a file whose texts are in some order", False)
    confidence = np.abs(probabilities - 0.5).min(1) + probabilities.max(1)
    if _association(confidence, is_labelled, strata=predicted) < LEVEL:
        return Doubt("they are harder or easier than the other texts", True)
    if _difference(probabilities, is_labelled) < LEVEL:
        return Doubt("their predicted classes differ from those of the other texts", False)
    if _difference(vectors, is_labelled) < LEVEL:
        return Doubt("their contents differ from those of the other texts", False)
    return None


def _errors_at_the_end(is_wrong: NDArray[np.bool_]) -> float:
    """The p-value of a scan for a last stretch that is mostly wrong, and more so than the rest."""
    total = len(is_wrong)
    errors = _permuted(is_wrong[::-1], np.zeros(total)).cumsum(1)[:, :-1]
    lengths = np.arange(1, total)
    excess = (errors - lengths * is_wrong.sum() / max(total, 1)) / np.sqrt(
        lengths * (total - lengths)
    )
    is_candidate = (lengths >= FEWEST_CORRECTIONS) & (errors >= MOSTLY * lengths)
    return _p_value((excess * is_candidate).max(1, initial=0))


def _difference(features: NDArray[np.float64], is_first: NDArray[np.bool_]) -> float:
    """The p-value of a permutation test on the distance between two groups' means."""
    centred = features - features.mean(0)
    return _p_value(np.linalg.norm(_permuted(is_first, np.zeros(len(centred))) @ centred, axis=1))


def _association(
    values: NDArray[np.number], is_first: NDArray[np.bool_], strata: NDArray[np.int64]
) -> float:
    """The p-value of a rank test for a difference between two groups, within each stratum."""
    ranks = np.zeros(len(values))
    for stratum in np.unique(strata):
        members = strata == stratum
        ranks[members] = stats.rankdata(values[members]) / (members.sum() + 1) - 0.5
    return _p_value(np.abs(_permuted(is_first, strata) @ ranks))


def _permuted(is_first: NDArray[np.bool_], strata: NDArray[np.number]) -> NDArray[np.float64]:
    """The true grouping, and then random ones with the same size in each stratum."""
    groupings = np.tile(is_first.astype(float), (1 + PERMUTATIONS, 1))
    random = np.random.default_rng(0)
    for stratum in np.unique(strata):
        members = strata == stratum
        groupings[1:, members] = random.permuted(groupings[1:, members], axis=1)
    return groupings


def _p_value(statistics: NDArray[np.float64]) -> float:
    return float((statistics >= statistics[0] - 1e-9).mean())
