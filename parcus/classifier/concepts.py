"""What a classifier looks for: each concept, named by its nearest words."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from parcus._utils.escaping import html_table
from parcus.classifier.export.runtime.words import by_word, is_word
from parcus.classifier.vocabulary import FEWEST_TEXTS
from parcus.data.example import Label, word_spans
from parcus.encoding.tokens import Tokens

MOST_WORDS = 30
# scikit-learn's list has some words that could name a class.
STOP_WORDS = ENGLISH_STOP_WORDS - {
    *("amount", "bill", "call", "cry", "empty", "fire", "full", "interest", "name", "serious"),
    *("sincere", "system", "thick", "thin", "top"),
} | {"did", "does", "just"}


class Concept(NamedTuple):
    label: Label  # the class that it is evidence for
    words: list[str]  # those that were given for it, then the training texts' nearest
    weight: float


class Concepts(list[Concept]):
    def __repr__(self) -> str:
        return "\n".join(f"{concept.label!r}: {', '.join(concept.words)}" for concept in self)

    def _repr_html_(self) -> str:
        lines = [(concept.label, ", ".join(concept.words)) for concept in self]
        return html_table(["class", "nearest words"], lines)


def nearest_words(
    encoded: Sequence[Tokens], matches: NDArray[np.float64], nameable: Container[str]
) -> list[list[str]]:
    """For each column of the tokens' `matches`, the whole words with the highest mean.

    The lists are saved with the model, so a rare word appears only if it is `nameable`.
    """
    with_count = np.column_stack([matches, np.ones(len(matches))])
    by_text = np.split(with_count, np.cumsum([len(tokens) for tokens in encoded])[:-1])
    words, sums = [], []
    texts_with: Counter[str] = Counter()
    for tokens, values in zip(encoded, by_text, strict=True):
        spans = word_spans(tokens.text)
        in_text = [tokens.text[start:end].lower() for start, end in spans]
        texts_with.update(set(in_text))
        words += in_text
        sums.append(by_word(spans, tokens.offsets, values))
    distinct, indices = np.unique(np.array(words, object), return_inverse=True)
    totals = pd.DataFrame(np.concatenate(sums)).groupby(indices).sum()
    counts = totals.pop(matches.shape[1])
    is_shown = [
        _is_informative(word) and (texts_with[word] >= FEWEST_TEXTS or word in nameable)
        for word in distinct
    ]
    means = totals.div(counts, axis=0)[np.array(is_shown, bool) & (counts > 0)]
    return [distinct[means[concept].nlargest(MOST_WORDS).index].tolist() for concept in means]


def _is_informative(word: str) -> bool:
    plain = word.replace("’", "'").replace("`", "'")
    is_stop_word = plain.partition("'")[0] in STOP_WORDS or plain.endswith("n't")
    return is_word(word) and not is_stop_word and not (len(word) == 1 and word.isascii())
