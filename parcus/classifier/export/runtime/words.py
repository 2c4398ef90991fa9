"""From tokens' shares to words' shares."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def by_word(
    spans: Sequence[tuple[int, int]], offsets: NDArray[np.int32], values: NDArray[np.floating]
) -> NDArray[np.float64]:
    """For each word's span, the sum of its tokens' rows of `values`. No token is left out."""
    sums = np.zeros((len(spans), values.shape[1]))
    if len(spans):
        starts, ends = np.array(spans).T
        firsts = ends.searchsorted(offsets[:, 0], "right").clip(max=len(spans) - 1)
        counts = (starts.searchsorted(offsets[:, 1]) - firsts).clip(min=1)  # Chinese has several
        places = np.arange(counts.sum()) + (firsts + counts - counts.cumsum()).repeat(counts)
        np.add.at(sums, places, (values / counts[:, None]).repeat(counts, axis=0))
    return sums


def deciding_words(words: Sequence[str], shares: Sequence[float], count: int = 3) -> list[str]:
    """The strongest words in favour, without those under a fifth of the first."""
    pairs = zip(words, shares, strict=True)
    ranked = sorted((x for x in pairs if x[1] > 0 and is_word(x[0])), key=lambda x: -x[1])
    return list(dict.fromkeys(word for word, share in ranked if share >= ranked[0][1] / 5))[:count]


def is_word(text: str) -> bool:
    """Punctuation takes on its sentence's meaning in the encoder, but tells a reader nothing."""
    return text[0].isalnum() or unicodedata.category(text[0]) == "So"
