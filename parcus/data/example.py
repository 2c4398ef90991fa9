"""A labelled text, and the words and lines that its character spans stand for."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import regex

Span = tuple[int, int]

# In scripts written without spaces each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[\w--[{_UNSPACED}]]+"
_WORD = regex.compile(rf"(?V1){_LETTERS}(?:['’`]{_LETTERS})*|(?!\s)\X")
_LINE = regex.compile(r"\S(?:[^\n]*\S)?")


@dataclass(frozen=True)
class Example:
    """`highlights` are half-open character spans: each stands for `text[start:end]`."""

    text: str
    label: Any = None
    highlights: tuple[Span, ...] = ()


def word_spans(text: str) -> list[Span]:
    """Words, punctuation marks and emoji, in order."""
    return [match.span() for match in _WORD.finditer(text)]


def line_spans(text: str) -> list[Span]:
    """The lines that aren't blank, without their outer spaces."""
    return [match.span() for match in _LINE.finditer(text)]


def whole_words(text: str, spans: Iterable[Span]) -> list[Span]:
    """The words that the spans touch: a cut word counts whole, a stray space marks nothing."""
    spans = [(start, end) for start, end in spans if start < end]
    if not spans:
        return []
    words = word_spans(text)
    starts, ends = [start for start, _ in words], [end for _, end in words]
    touched = {i for a, b in spans for i in range(bisect_right(ends, a), bisect_left(starts, b))}
    return [words[i] for i in sorted(touched)]


def find_phrase(text: str, phrase: str) -> list[Span]:
    """Where a phrase stands, whatever its case and spacing: as whole words if it can."""
    pieces = [_either_form(piece) for piece in phrase.split()]
    if not pieces:
        return []
    pattern = regex.compile(r"\s+".join(pieces), regex.IGNORECASE | regex.FULLCASE)
    found = [match.span() for match in pattern.finditer(text)]
    edges = {edge for word in word_spans(text) for edge in word} if found else set()
    return [span for span in found if edges.issuperset(span)] or found


def _either_form(word: str) -> str:
    """A pattern that ignores how accents are composed and whether apostrophes are curly."""
    forms = dict.fromkeys(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))
    return regex.sub("['’]", "['’]", f"(?:{'|'.join(map(regex.escape, [word, *forms]))})")


def is_offset_pair(value: Any) -> bool:
    sized = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return sized and len(value) == 2 and all(map(_is_whole, value))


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


def _is_whole(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
