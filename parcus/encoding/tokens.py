"""One text's token vectors, tied to its characters."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parcus.data.example import Span, whole_words


@dataclass(frozen=True)
class Tokens:
    text: str
    vectors: NDArray[np.float16]  # tokens × dimensions
    offsets: NDArray[np.int32]  # tokens × 2: the characters behind each token
    ids: NDArray[np.int32]  # places in the encoder's vocabulary

    def __len__(self) -> int:
        return len(self.ids)

    def within(self, spans: Iterable[Span]) -> NDArray[np.bool_]:
        """Which tokens share a character with a span."""
        covered = np.zeros(len(self.text) + 1, np.int32)
        for start, end in spans:
            covered[start + 1 : end + 1] = 1
        before = covered.cumsum()
        return before[self.offsets[:, 1]] > before[self.offsets[:, 0]]

    def marked(self, highlights: Iterable[Span]) -> NDArray[np.bool_]:
        """Which tokens belong to a highlighted word."""
        return self.within(whole_words(self.text, highlights))
