"""Cuts texts into the windows that an encoder sees together, and groups those into batches."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Window = tuple[int, ...]

CHUNK_TEXTS = 1000
SHORTEST_SENTENCE = 8  # tokens. A shorter one joins the next, so that "Dr." seldom ends one
_STOPS = tuple(".!?。！？")
_CLOSERS = (*_STOPS, *")]”’")
_LINE = re.compile(r"[\S\x1c-\x1f](?:[^\n]*[\S\x1c-\x1f])?")
_GAP = re.compile(r"\s{2,}|[^\S ]")  # any spacing but a single space
_SURROGATE = re.compile("[\ud800-\udfff]")


class Cut(NamedTuple):
    """The arrays have a row for each token of the windows."""

    windows: list[Window]
    offsets: NDArray[np.int32]  # the characters behind each token
    known: NDArray[np.bool_]  # whether the tokenizer knows it

    def join(
        self, vectors: Mapping[Window, NDArray[np.float16]], dimensions: int
    ) -> NDArray[np.float16]:
        """The vectors of the known tokens."""
        nothing = np.empty((0, dimensions), np.float16)
        joined = np.concatenate([nothing, *(vectors[window] for window in self.windows)])
        return joined if self.known.all() else joined[self.known]


@dataclass(frozen=True)
class Cutter:
    """The paper encodes each line alone. In `prose`, a line break is a space."""

    tokenizer: Any
    room: int  # for a text's own tokens in a window
    prose: bool = False
    unknown: int | None = None  # the id of the token that stands for anything unknown

    def cut(self, texts: Sequence[str]) -> list[Cut]:
        texts = list(map(encodable, texts))
        return self._as_prose(texts) if self.prose else self._by_line(texts)

    def _by_line(self, texts: list[str]) -> list[Cut]:
        lines = [list(_LINE.finditer(text)) for text in texts]
        encodings = iter(self._tokenize([line[0] for of_text in lines for line in of_text]))
        cuts = []
        for text, of_text in zip(texts, lines, strict=True):
            windows: list[Window] = []
            offsets = [np.empty((0, 2), np.int32)]
            for line, encoding in zip(of_text, encodings, strict=False):
                offsets.append(_offsets(encoding) + line.start())
                windows += self._fit(encoding.ids, encoding.word_ids, text, offsets[-1])
            joined = np.concatenate(offsets)
            cuts.append(Cut(windows, joined, np.ones(len(joined), bool)))
        return cuts

    def _as_prose(self, texts: list[str]) -> list[Cut]:
        """A text that fits one window stays whole. A longer one goes sentence by sentence."""
        flat = [_GAP.sub(" ", text.strip()) for text in texts]
        cuts = []
        for text, line, encoding in zip(texts, flat, self._tokenize(flat), strict=True):
            ids, words, offsets = encoding.ids, encoding.word_ids, _offsets(encoding)
            starts = _sentence_starts(line, offsets) if len(ids) > self.room else [0]
            windows: list[Window] = []
            for first, end in pairwise([*starts, len(ids)]):
                windows += self._fit(ids[first:end], words[first:end], line, offsets[first:end])
            # Some tokenizers put a mark for "a word starts" on an unknown character, too.
            unknown_starts = offsets[np.array(ids) == self.unknown, 0]
            known = ~np.isin(offsets[:, 0], unknown_starts)
            cuts.append(Cut(windows, _places(text)[offsets], known))
        return cuts

    def _tokenize(self, pieces: list[str]) -> list[Any]:
        return self.tokenizer.encode_batch(pieces, add_special_tokens=False)

    def _fit(
        self, ids: list[int], words: list[int], text: str, offsets: NDArray[np.int32]
    ) -> Iterator[Window]:
        """Cut after a sentence if one ends in the window's second half, or else after a word."""

        def merit(cut: int) -> tuple[bool, bool, int]:
            return text[offsets[cut - 1, 1] - 1] in _STOPS, words[cut] != words[cut - 1], cut

        start = 0
        while len(ids) - start > self.room:
            cut = max(range(start + self.room // 2, start + self.room + 1), key=merit)
            yield tuple(ids[start:cut])
            start = cut
        if ids:
            yield tuple(ids[start:])


def chunks(texts: Iterable[str], characters: int = 300_000) -> Iterator[list[str]]:
    """Runs of texts, large enough to fill the batches and small enough to bound memory."""
    chunk: list[str] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text)
        if size >= characters or len(chunk) == CHUNK_TEXTS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def batches(windows: Iterable[Window], tokens: int) -> Iterator[list[Window]]:
    """Each holds one length only: no work goes to padding, and no vector depends on it."""
    by_length = defaultdict(list)
    for window in dict.fromkeys(windows):
        by_length[len(window)].append(window)
    for length, group in by_length.items():
        count = math.ceil(len(group) * length / tokens)
        yield from (group[i::count] for i in range(count))


def encodable(text: str) -> str:
    """A tokenizer refuses half a surrogate pair."""
    return _SURROGATE.sub("\ufffd", text)


def without(text: str, pattern: str) -> str:
    """Replaces the matches by spaces, so that all other characters keep their positions."""
    return re.sub(pattern, lambda match: " " * len(match[0]), text) if pattern else text


def _offsets(encoding: Any) -> NDArray[np.int32]:
    return np.array(encoding.offsets, np.int32).reshape(-1, 2)


def _sentence_starts(text: str, offsets: NDArray[np.int32]) -> list[int]:
    """In tokens. A sentence ends at a stop before a space, or at a Chinese or Japanese one."""
    starts = [0]
    for token, ((_, end), (start, stop)) in enumerate(pairwise(offsets.tolist()), 1):
        last, following = text[end - 1 : end], text[start:stop].strip()
        is_end = last in _STOPS and (text[end : end + 1].isspace() or not last.isascii())
        if is_end and following not in _CLOSERS and token - starts[-1] >= SHORTEST_SENTENCE:
            starts.append(token)
    return starts


def _places(text: str) -> NDArray[np.int32]:
    """Maps each position in the text with single spaces to its position in the original."""
    first = len(text) - len(text.lstrip())
    stripped = text.strip()
    kept = np.ones(len(stripped) + 1, bool)
    for gap in _GAP.finditer(stripped):
        kept[gap.start() + 1 : gap.end()] = False
    return (first + np.flatnonzero(kept)).astype(np.int32)
