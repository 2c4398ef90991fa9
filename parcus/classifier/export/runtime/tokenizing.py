"""One interface over `tokenizers` before and after 1.0, which no longer says where a token is."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

_WORD_STARTS = ("▁", "Ġ")  # SentencePiece's mark and byte-level BPE's. WordPiece marks the rest


class Encoding(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    word_ids: list[int]


def load_tokenizer(path: Path, unknown: int | None) -> Any:
    """In its input, a user's "[SEP]" is just text."""
    tokenizer = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        return _Aligning(tokenizer.compile(), unknown)
    tokenizer.encode_special_tokens = True
    return tokenizer


class _Aligning:
    """Finds each token's letters in the text, one token after another."""

    def __init__(self, compiled: Any, unknown: int | None) -> None:
        self._compiled, self._unknown = compiled, unknown
        self._describe = lru_cache(maxsize=None)(self._letters_and_mark)

    def encode_batch(self, texts: list[str], add_special_tokens: bool) -> list[Encoding]:
        encodings = self._compiled.encode_batch(
            texts, add_special_tokens=add_special_tokens, encode_special_tokens=True
        )
        return [self._aligned(x, list(y.ids)) for x, y in zip(texts, encodings, strict=True)]

    def _aligned(self, text: str, ids: list[int]) -> Encoding:
        letters, marks = zip(*map(self._describe, ids), strict=True) if ids else ((), ())
        if any(mark in _WORD_STARTS for mark in marks):
            starts_word = [mark in _WORD_STARTS for mark in marks]
        else:
            starts_word = [mark != "##" for mark in marks]
        return Encoding(ids, _offsets(text, letters), list(accumulate(map(int, starts_word))))

    def _letters_and_mark(self, token_id: int) -> tuple[str | None, str]:
        """The letters are None for an unknown token, and for a part of a character."""
        token = self._compiled.id_to_token(token_id)
        mark = next((x for x in ("##", *_WORD_STARTS) if token.startswith(x) and token != "##"), "")
        text = self._compiled.decode([token_id], skip_special_tokens=False)
        if token_id == self._unknown or "\ufffd" in text:
            return None, mark
        return _folded(text.removeprefix("##") if mark == "##" else text), mark


def _offsets(text: str, tokens: tuple[str | None, ...]) -> list[tuple[int, int]]:
    pieces = list(map(_folded, text))
    folded = "".join(pieces)
    origins = [index for index, piece in enumerate(pieces) for _ in piece] + [len(text)]
    offsets: list[tuple[int, int]] = []
    position, waiting = 0, 0  # tokens without letters wait for the next one that has some
    for letters in (*tokens, "\0"):  # no folded text holds the last, so it marks the end
        if not letters:
            waiting += 1
            continue
        skipped = tokens[len(offsets) : len(offsets) + waiting]
        start = _find(letters, folded, position, text, origins, after_unknown=None in skipped)
        offsets += _share_out(skipped, text, origins[position], origins[start])
        position, waiting = min(start + len(letters), len(folded)), 0
        offsets.append(
            (origins[start], origins[position - 1] + 1 if position > start else len(text))
        )
    return offsets[:-1]


def _find(
    letters: str, folded: str, position: int, text: str, origins: list[int], after_unknown: bool
) -> int:
    if letters == "\0":
        return len(folded)
    if not after_unknown:
        return (
            position if folded.startswith(letters, position) else _near(letters, folded, position)
        )
    # An unknown word may hold the same letters, so a place where a word starts comes first.
    starts = []
    for match in re.compile(f"(?={re.escape(letters)})").finditer(folded, position + 1):
        starts.append(match.start())
        before = text[origins[match.start()] - 1]
        if not (before.isalnum() and letters[0].isalnum()) or len(starts) > 3:
            return starts[-1] if len(starts) <= 3 else starts[0]
    return starts[0] if starts else position


def _near(letters: str, folded: str, position: int) -> int:
    """Where a tokenizer drops or changes a character in a way of its own, we soon catch up."""
    return max(position, folded.find(letters, position, position + len(letters) + 8))


def _share_out(
    tokens: tuple[str | None, ...], text: str, start: int, end: int
) -> list[tuple[int, int]]:
    """Unknown tokens take the words that no other has. A bare mark goes with what follows it."""
    words = [match.span() for match in re.compile(r"\S+").finditer(text, start, end)]
    spans, taken = [], 0
    for letters in tokens:
        following = (min(end, max(0, len(text) - 1)), min(end + 1, len(text)))
        first, last = words[taken] if taken < len(words) else following
        if letters is None and words:
            first, last = words[min(taken, len(words) - 1)]
            taken += 1
        spans.append((first, last if letters is None else first + 1))
    return spans


@lru_cache(maxsize=2**16)
def _folded(text: str) -> str:
    """Without what a tokenizer may change: case, accents, spaces and control characters."""
    characters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(
        x for x in characters if not unicodedata.category(x).startswith(("Mn", "Z", "C"))
    )
