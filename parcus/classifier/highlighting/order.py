"""Which text to ask about next."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parcus._utils.files import shuffled
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.io.answers import GIVEN
from parcus.classifier.io.columns import RANDOM, UNCERTAIN

ORDERS = (UNCERTAIN, RANDOM, GIVEN)  # the first did best on validation data
WARM_UP = 10  # answers taken at random first, because an early model's uncertainty means little
POOL_TEXTS, POOL_CHARACTERS = 2000, 400_000  # to choose among: more would keep the user waiting


def wants_uncertain(labelled: int) -> bool:
    """Every second text is drawn at random, so that scores, counts and the prior stay unbiased."""
    return labelled >= WARM_UP and labelled % 2 == 0


def by_margin(probabilities: NDArray[np.float64], multilabel: bool) -> list[int]:
    """The row numbers, the most uncertain first."""
    if multilabel:
        margins = np.abs(probabilities - 0.5).min(1)
    else:
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        margins = first - second
    return margins.argsort(kind="stable").tolist()


def pool_of(waiting: Sequence[str]) -> list[str]:
    """The first texts, as many as the model can score in some seconds."""
    lengths = np.cumsum([len(text) for text in waiting[:POOL_TEXTS]])
    return list(waiting[: 1 + int((lengths[:-1] < POOL_CHARACTERS).sum())])


def most_uncertain(classifier: ParcusClassifier, waiting: Sequence[str]) -> list[str]:
    pool = pool_of(waiting)
    ranked = by_margin(classifier.predict_proba(pool), classifier.model_.format.multilabel)
    return [pool[index] for index in ranked]


def next_texts(
    classifier: ParcusClassifier | None, waiting: Sequence[str], count: int
) -> dict[str, str]:
    """Texts to label, each with how it was drawn: at random and by uncertainty, in turn."""
    mixed = [waiting[index] for index in shuffled(len(waiting), "next", len(waiting))]
    if classifier is None:
        return dict.fromkeys(mixed[:count], RANDOM)
    random, others = mixed[: (count + 1) // 2], mixed[(count + 1) // 2 :]
    uncertain = most_uncertain(classifier, others)[: count // 2]
    drawn = {}
    for index, text in enumerate(random):
        drawn[text] = RANDOM
        if index < len(uncertain):
            drawn[uncertain[index]] = UNCERTAIN
    return drawn
