"""Why a classifier decided as it did, and what it looks for: as data, and in colour."""

import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus.data.example import Span, word_spans
from parcus.encoding.tokens import Tokens
from parcus.escaping import for_html, html_table


class Word(NamedTuple):
    word: str
    start: int
    end: int
    share: float  # in log-odds; positive speaks for the predicted class


@dataclass(frozen=True)
class Explanation:
    """`baseline` plus all the words' shares is the log-odds of `label` against `rival`."""

    text: str
    label: Any
    rival: Any  # the second likeliest class
    probabilities: dict[Any, float]
    baseline: float
    words: list[Word]

    @property
    def confidence(self) -> str:
        """The class's probability in words. It is never rounded up to certainty."""
        probability = self.probabilities[self.label]
        return "over 99%" if probability > 0.99 else f"{probability:.0%}"

    def deciding_words(self, count: int = 3) -> list[str]:
        """The strongest words for the predicted class, without those under a fifth of the first."""
        ranked = sorted((x for x in self.words if _is_word(x.word)), key=lambda x: -x.share)
        strong = [w.word for w in ranked if w.share > 0 and w.share >= ranked[0].share / 5]
        return list(dict.fromkeys(strong))[:count]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.words, columns=list(Word._fields))

    def __repr__(self) -> str:
        return f"Explanation({self.label!r}, deciding words {self.deciding_words()})"

    def _repr_html_(self) -> str:
        """Blue and bold is for, orange and italic against. The type still shows without CSS."""
        largest = max((abs(word.share) for word in self.words), default=0) or 1
        pieces, position = [], 0
        for word, start, end, share in self.words:
            strength, shown = abs(share) / largest, for_html(word)
            colour, tag = ("86,180,233", "b") if share > 0 else ("230,159,0", "i")
            if strength >= 0.3:
                shown = f"<{tag}>{shown}</{tag}>"
            if strength >= 0.05:
                style = f"background:rgba({colour},{0.75 * strength:.1f});border-radius:3px"
                shown = f'<span style="{style}" title="{share:+.1f}">{shown}</span>'
            pieces += [for_html(self.text[position:start]).replace("\n", "<br>"), shown]
            position = end
        verdict = f"<b>{for_html(self.label)}</b> ({self.confidence})"
        return (
            f'<div style="line-height:1.7;margin:0.4em 0"><small>{verdict}, '
            f'against {for_html(self.rival)}</small><div dir="auto">{"".join(pieces)}</div></div>'
        )


class Concept(NamedTuple):
    label: Any  # the class that it speaks for
    words: list[str]  # the nearest words of the training texts
    weight: float


class Concepts(list[Concept]):
    def __repr__(self) -> str:
        return "\n".join(f"{concept.label!r}: {', '.join(concept.words)}" for concept in self)

    def _repr_html_(self) -> str:
        lines = [(concept.label, ", ".join(concept.words)) for concept in self]
        return html_table(["speaks for", "nearest words"], lines)


def by_word(tokens: Tokens, values: NDArray[Any]) -> tuple[list[Span], NDArray[Any]]:
    """The text's words, and the sums of their tokens' rows of `values`. No token is left out."""
    spans = word_spans(tokens.text)
    sums = np.zeros((len(spans), values.shape[1]))
    if spans:
        starts, ends = np.array(spans).T
        firsts = ends.searchsorted(tokens.offsets[:, 0], "right").clip(max=len(spans) - 1)
        lasts = np.maximum(starts.searchsorted(tokens.offsets[:, 1]), firsts + 1)
        for first, last, row in zip(firsts, lasts, values, strict=True):
            sums[first:last] += row / (last - first)  # a token may cover several characters
    return spans, sums


def nearest_words(encoded: list[Tokens], matches: NDArray[Any], count: int = 30) -> list[list[str]]:
    """For each column of the tokens' `matches`, the words with the highest mean."""
    totals: dict[str, Any] = {}
    counted = np.column_stack([matches, np.ones(len(matches))])
    pieces = np.split(counted, np.cumsum([len(tokens) for tokens in encoded])[:-1])
    for tokens, own in zip(encoded, pieces, strict=True):
        for (start, end), row in zip(*by_word(tokens, own), strict=True):
            word = tokens.text[start:end].lower()
            if row[-1] and _is_word(word):
                totals[word] = totals.get(word, 0) + row
    return [
        sorted(totals, key=lambda word: -totals[word][k] / totals[word][-1])[:count]
        for k in range(matches.shape[1])
    ]


def _is_word(text: str) -> bool:
    """Punctuation takes on its sentence's meaning in the encoder, but tells a reader nothing."""
    return text[0].isalnum() or unicodedata.category(text[0]) == "So"
