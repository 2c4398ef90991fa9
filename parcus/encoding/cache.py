"""Keeps token vectors for reuse: in memory, or on disk in a checksummed file for each text."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import safetensors.numpy
from tqdm.auto import tqdm

from parcus._utils.files import cache_dir, digest, write_atomically
from parcus.encoding.encoder import Encoder, Layers
from parcus.encoding.tokens import Tokens
from parcus.encoding.toy import toy_encoder
from parcus.encoding.windows import chunks

FORMAT = 1
MEMORY_BYTES = 2**30  # past this, further texts are encoded each time
PRIVATE = 0o600
_CHECK_TEXT = "A cold town.\nAlex, the wife " + "saw the river. and met a rival " * 25


class Cache(ABC):
    encoder: Encoder

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """The texts' tokens. Only those that the cache lacks are encoded."""
        known = {text: tokens for text in set(texts) if (tokens := self._read(text)) is not None}
        for chunk in chunks(text for text in dict.fromkeys(texts) if text not in known):
            known.update(zip(chunk, self._add(chunk), strict=True))
        return [known[text] for text in texts]

    def _add(self, texts: list[str]) -> list[Tokens]:
        encoded = self.encoder.encode(texts)
        for tokens in encoded:
            self._write(tokens)
        return encoded

    @abstractmethod
    def _read(self, text: str) -> Tokens | None: ...

    @abstractmethod
    def _write(self, tokens: Tokens) -> None: ...


class MemoryCache(Cache):
    """For a user's texts, which are never written to disk unless the user asks."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._tokens: dict[str, Tokens] = {}
        self._bytes = 0

    def _read(self, text: str) -> Tokens | None:
        return self._tokens.get(text)

    def _write(self, tokens: Tokens) -> None:
        if self._bytes < MEMORY_BYTES:
            self._tokens[tokens.text] = tokens
            self._bytes += tokens.vectors.nbytes


in_memory = lru_cache(maxsize=1)(MemoryCache)  # shared within the process


class VectorCache(Cache):
    """On disk. A text can be recovered from its tokens, so only the owner may read these files."""

    def __init__(self, encoder: Encoder, suffix: str = "") -> None:
        self.encoder = encoder
        root = cache_dir() / f"vectors-{FORMAT}"
        root.mkdir(parents=True, exist_ok=True)
        root.chmod(0o700)
        self.folder = root / (encoder.fingerprint + suffix)
        # After an edit to the way of encoding, the same encoder gets another folder.
        way, note = _way_of_encoding(encoder.layers, encoder.prose), self.folder / "way"
        if not note.exists():
            write_atomically(note, way, PRIVATE)
        if note.read_bytes() != way.encode():
            self.folder = self.folder.with_name(f"{self.folder.name}-{way}")

    def fill(self, texts: Sequence[str], progress: bool = True) -> None:
        """Encode ahead of use, without holding the vectors in memory."""
        missing = [text for text in dict.fromkeys(texts) if not self.path(text).exists()]
        quiet = not (progress and missing)
        with tqdm(total=len(missing), desc="Encoding", unit="text", disable=quiet) as bar:
            for chunk in chunks(missing):
                # Another process may have encoded some of them by now.
                self._add([text for text in chunk if not self.path(text).exists()])
                bar.update(len(chunk))

    def path(self, text: str) -> Path:
        key = digest(text)
        return self.folder / key[:2] / key[2:32]

    def _write(self, tokens: Tokens) -> None:
        arrays = {name: getattr(tokens, name) for name in ("vectors", "offsets", "ids")}
        body = safetensors.numpy.save(arrays)
        write_atomically(self.path(tokens.text), _checksum(tokens.text, body) + body, PRIVATE)

    def _read(self, text: str) -> Tokens | None:
        try:
            content = self.path(text).read_bytes()
        except FileNotFoundError:
            return None
        body = content[4:]
        if not body or content[:4] != _checksum(text, body):
            return None
        return Tokens(text, **safetensors.numpy.load(body))


def _way_of_encoding(layers: Layers, prose: bool) -> str:
    [tokens] = toy_encoder(layers, prose).encode([_CHECK_TEXT])
    return f"{zlib.crc32(tokens.vectors.tobytes() + tokens.offsets.tobytes()):08x}"


def _checksum(text: str, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(digest(text).encode())).to_bytes(4, "little")
