"""The classifier's way from texts to token vectors."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm

from parcus.devices import flat_memory
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, chunks
from parcus.encoding.tokens import Tokens
from parcus.models.texts import Texts
from parcus.portable.windows import without


@dataclass(frozen=True)
class Vectoriser:
    encoder: Encoder
    cache: bool
    ignored: str  # a pattern. The encoder never sees these words, so they colour no neighbour

    def chunks(self, texts: Sequence[str]) -> Iterator[list[Tokens]]:
        source = VectorCache(self.encoder) if self.cache else self.encoder
        pieces = list(chunks(texts))
        quiet = len(pieces) < 2 or None  # None shows it on a terminal or in a notebook only
        with tqdm(total=len(texts), unit="text", leave=False, disable=quiet) as bar:
            for chunk in pieces:
                # The cache is shared with the experiments, so it takes torch's usual rounding.
                with nullcontext() if self.cache else flat_memory():
                    encoded = source.encode([without(text, self.ignored) for text in chunk])
                yield [replace(x, text=text) for x, text in zip(encoded, chunk, strict=True)]
                bar.update(len(chunk))

    def all(self, texts: Sequence[str]) -> list[Tokens]:
        return [tokens for chunk in self.chunks(texts) for tokens in chunk]

    def pack(self, encoded: Sequence[Tokens], marks: Sequence[NDArray[np.bool_]] = ()) -> Texts:
        if not encoded:
            return Texts.pack([torch.zeros(1, self.encoder.dimensions)]).select(torch.arange(0))
        vectors = [torch.from_numpy(tokens.vectors) for tokens in encoded]
        return Texts.pack(vectors, [torch.from_numpy(marked) for marked in marks])
