"""What a classifier looks for: each concept, named by its nearest words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from parcus.data.example import word_spans
from parcus.encoding.tokens import Tokens
from parcus.escaping import html_table
from parcus.portable.words import by_word, is_word

MOST_WORDS = 30
# scikit-learn's list has some that can well name a class.
STOP_WORDS = ENGLISH_STOP_WORDS - {
    *("amount", "bill", "call", "cry", "empty", "fire", "full", "interest", "name", "serious"),
    *("sincere", "system", "thick", "thin", "top"),
} | {"did", "does", "just"}


class Concept(NamedTuple):
    label: Any  # the class that it speaks for
    words: list[str]  # those that were given for it, then the training texts' nearest
    weight: float


class Concepts(list[Concept]):
    def __repr__(self) -> str:
        return "\n".join(f"{concept.label!r}: {', '.join(concept.words)}" for concept in self)

    def _repr_html_(self) -> str:
        lines = [(concept.label, ", ".join(concept.words)) for concept in self]
        return html_table(["speaks for", "nearest words"], lines)


def nearest_words(encoded: Sequence[Tokens], matches: NDArray[Any]) -> list[list[str]]:
    """For each column of the tokens' `matches`, the whole words with the highest mean."""
    counted = np.column_stack([matches, np.ones(len(matches))])
    pieces = np.split(counted, np.cumsum([len(tokens) for tokens in encoded])[:-1])
    words, sums = [], []
    for tokens, own in zip(encoded, pieces, strict=True):
        spans = word_spans(tokens.text)
        words += [tokens.text[start:end].lower() for start, end in spans]
        sums.append(by_word(spans, tokens.offsets, own))
    distinct, places = np.unique(np.array(words, object), return_inverse=True)
    totals = pd.DataFrame(np.concatenate(sums)).groupby(places).sum()
    counts = totals.pop(matches.shape[1])
    is_telling = np.array(list(map(_is_telling, distinct)), bool)
    means = totals.div(counts, axis=0)[is_telling & (counts > 0)]
    return [distinct[means[concept].nlargest(MOST_WORDS).index].tolist() for concept in means]


def _is_telling(word: str) -> bool:
    plain = word.replace("’", "'").replace("`", "'")
    is_stop_word = plain.partition("'")[0] in STOP_WORDS or plain.endswith("n't")
    return is_word(word) and not is_stop_word and not (len(word) == 1 and word.isascii())
