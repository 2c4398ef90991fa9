"""A labelled text, and the words and lines that its character spans stand for."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any, Self

import regex

from parcus.data.words import WORD

Span = tuple[int, int]
Label = Any  # a string, number or boolean; a tuple of them where a text has several; or None
Mark = tuple[Span, Label]  # a highlight and its class, or None for all of the text's

_SPACES_OR_LETTER = regex.compile(r"(?s)\s+|.")
_LINE = regex.compile(r"\S(?:[^\n]*\S)?")


@dataclass(frozen=True)
class Example:
    """A text with its label and its highlights.

    Parameters
    ----------
    text : str
        The text.
    label : str, int, bool, tuple or None, default=None
        Its class, a tuple of classes in multilabel data, or None if it has no label.
    highlights : tuple of (int, int), default=()
        Character offsets. Each pair stands for ``text[start:end]``.
    highlighted_for : tuple, default=()
        In multilabel data, the class of each highlight. None stands for all of the text's classes.
    is_sampled : bool, default=True
        False for a text that was picked for labelling. It is used for training, but not to
        estimate scores or the classes' shares.
    is_random : bool, default=False
        True for a text that is known to be drawn at random. If the other labelled texts don't look
        like a random sample, the evaluation uses only these.

    Examples
    --------
    >>> example = Example("The soup was cold", "bad", ((13, 17),))
    >>> [example.text[start:end] for start, end in example.highlights]
    ['cold']
    """

    text: str
    label: Label = None
    highlights: tuple[Span, ...] = ()
    highlighted_for: tuple[Label, ...] = field(default=(), kw_only=True, repr=False)
    is_sampled: bool = field(default=True, kw_only=True, repr=False, compare=False)
    is_random: bool = field(default=False, kw_only=True, repr=False, compare=False)

    @classmethod
    def with_marks(
        cls,
        text: str,
        label: Label,
        marks: Iterable[Mark],
        is_sampled: bool = True,
        is_random: bool = False,
    ) -> Self:
        marks = list(marks)
        names = tuple(name for _, name in marks)
        if all(name is None for name in names):
            names = ()
        spans = tuple(span for span, _ in marks)
        return cls(
            text, label, spans, highlighted_for=names, is_sampled=is_sampled, is_random=is_random
        )

    @property
    def marks(self) -> list[Mark]:
        names = self.highlighted_for or [None] * len(self.highlights)
        return list(zip(self.highlights, names, strict=False))


def classes_in(label: Label) -> tuple[Label, ...]:
    """A label's classes: none, one or several."""
    return () if label is None else label if isinstance(label, tuple) else (label,)


def label_set(classes: Iterable[Label]) -> tuple[Label, ...]:
    """As one label, which doesn't depend on their order."""
    return tuple(sorted(set(classes), key=lambda name: (isinstance(name, str), name)))


def spelt_out(label: Label) -> Label:
    """For a reader or a spreadsheet."""
    return "; ".join(map(str, label)) if isinstance(label, tuple | list) else label


def in_prose(label: Label) -> str:
    return str(spelt_out(label)) or "no class"


def in_words(label: Label) -> str:
    """`card_arrival` and `CardArrival` as people write them. Empty for a code such as 3 or `C7`."""
    parted = regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", label if isinstance(label, str) else "")
    words = regex.sub(r"[_\s/-]+", " ", parted).strip()
    is_code = regex.fullmatch(r"(?i)(label|class|category|cluster)? ?[a-z]?[\d .]*", words)
    return "" if is_code else words


def word_spans(text: str) -> list[Span]:
    """Words, punctuation marks and emoji, in order."""
    return [match.span() for match in WORD.finditer(text)]


def line_spans(text: str) -> list[Span]:
    """The lines that aren't blank, without their outer spaces."""
    return [match.span() for match in _LINE.finditer(text)]


def whole_words(text: str, spans: Iterable[Span]) -> list[Span]:
    """The words that the spans touch: a partly covered word counts, and a stray space doesn't."""
    spans = [(start, end) for start, end in spans if start < end]
    if not spans:
        return []
    words = word_spans(text)
    starts, ends = [start for start, _ in words], [end for _, end in words]
    touched = {i for a, b in spans for i in range(bisect_right(ends, a), bisect_left(starts, b))}
    return [words[i] for i in sorted(touched)]


def find_phrase(text: str, phrase: str) -> list[Span]:
    """Where a phrase occurs, as whole words if possible.

    Letter case, spacing, curly apostrophes and how accents are composed make no difference.
    """
    return list(_find(text, phrase))


@lru_cache(maxsize=16)  # a reader asks for a phrase once to split a cell, and again to place it
def _find(text: str, phrase: str) -> list[Span]:
    wanted = " ".join(_fold(phrase).split())
    folded, origins = _searchable(text)
    spans = []
    at = folded.find(wanted) if wanted else -1
    while at >= 0:
        stop = at + len(wanted)
        splits_a_letter = any(i and origins[i] == origins[i - 1] for i in (at, stop))
        if not splits_a_letter:
            spans.append((origins[at], origins[stop]))
        at = folded.find(wanted, at + 1 if splits_a_letter else stop)
    return [span for span in spans if all(_is_word_edge(text, edge) for edge in span)] or spans


def _fold(text: str) -> str:
    return unicodedata.normalize("NFD", text.casefold()).replace("’", "'")


@lru_cache(maxsize=1)
def _searchable(text: str) -> tuple[str, Sequence[int]]:
    """The text folded, with single spaces, and where in it each character and the end came from."""
    folded = _fold(text)
    if len(folded) == len(text) and text.isprintable() and "  " not in text:
        return folded, range(len(text) + 1)
    pieces, origins = [], []
    for match in _SPACES_OR_LETTER.finditer(text):
        pieces.append(" " if match[0].isspace() else _fold(match[0]))
        origins += [match.start()] * len(pieces[-1])
    return "".join(pieces), [*origins, len(text)]


def _is_word_edge(text: str, place: int) -> bool:
    if place in (0, len(text)) or text[place - 1].isspace() or text[place].isspace():
        return True
    return place in _word_edges(text)


@lru_cache(maxsize=1)
def _word_edges(text: str) -> set[int]:
    return {edge for word in word_spans(text) for edge in word}


def is_offset_pair(value: object) -> bool:
    if isinstance(value, list | tuple) and list(map(type, value)) == [int, int]:  # the quick case
        return True
    if not isinstance(value, Collection) or isinstance(value, str | bytes | Mapping):
        return False
    return len(value) == 2 and all(map(_is_whole, value))


def checked_span(text: str, value: Any) -> Span:
    if not is_offset_pair(value):
        raise ValueError(f"the highlight {value!r} is neither a phrase nor a (start, end) pair")
    start, end = map(int, value)
    if start > end:
        raise ValueError(f"the highlight ({start}, {end}) is reversed: it ends before it starts")
    if start < 0 or end > len(text):
        raise ValueError(
            f"the highlight ({start}, {end}) is outside the {len(text)}-character text"
        )
    return start, end


def _is_whole(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
