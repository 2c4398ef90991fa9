"""Text to token vectors, with any Hugging Face encoder."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from parcus.data.example import line_spans
from parcus.devices import resolve_device
from parcus.encoding.names import commit_of
from parcus.encoding.pretrained import load_pretrained
from parcus.encoding.tokens import Tokens
from parcus.files import digest

Layers = Literal["mean", "last"]
Window = tuple[int, ...]

WINDOW = 128  # tokens encoded together, special ones included
BATCH_TOKENS = 2048
CHUNK_TEXTS = 1000
# Below this many rows a matrix product takes another route and rounds differently.
MIN_BATCH_TOKENS = 16
_TOKENIZER_CHECK = "The Café wasn't GOOD, 12 times over: 菜很难吃!"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Encoder:
    """Encodes each line of a text alone; a long line continues in further windows.

    A token's vector is the mean of all layers' outputs (the paper's choice) or the last layer's.
    """

    def __init__(
        self,
        name: str,
        layers: Layers = "mean",
        device: str = "cpu",
        pretrained: tuple[Any, Any] | None = None,  # a tokenizer and a network, already loaded
    ) -> None:
        if layers not in ("mean", "last"):
            raise ValueError(f"layers must be 'mean' or 'last', not {layers!r}.")
        self.name, self.layers, self.device = name, layers, resolve_device(device)
        tokenizer, model = pretrained or load_pretrained(name)
        self.model = model.to(self.device).eval()
        self.dimensions: int = model.config.hidden_size
        self.tokenizer = tokenizer.backend_tokenizer
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # a user's "[SEP]" is just text
        probe = self.tokenizer.encode("a")
        inner = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._prefix, self._suffix = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        try:
            self._embed([tuple(probe.ids[inner[0] : inner[-1] + 1])])
        except (AttributeError, TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"The encoder {name!r} is unsupported: a {type(model).__name__} doesn't give a "
                f"vector for each token of a text ({error})."
            ) from error

    @property
    def room(self) -> int:
        """For a text's own tokens in a window."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or -1
        window = min(WINDOW, positions - 2) if positions > 0 else WINDOW  # XLNet's is -1: no limit
        return window - len(self._prefix) - len(self._suffix)

    @cached_property
    def weights_digest(self) -> str:
        # The pooler is unused, and random where a checkpoint lacks it.
        hashes = [
            hashlib.sha256(weight.detach().cpu().contiguous().numpy().data).hexdigest()
            for name, weight in self.model.named_parameters()
            if not name.startswith("pooler.")
        ]
        return digest(sorted(hashes))[:16]

    @cached_property
    def tokenizer_digest(self) -> str:
        """Of what it does, since its file's layout changes with the library."""
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        return digest(vocabulary, self.tokenizer.encode(_TOKENIZER_CHECK).ids)[:16]

    def digests(self) -> dict[str, str]:
        return {"weights": self.weights_digest, "tokenizer": self.tokenizer_digest}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the vectors."""
        config = self.model.config.to_json_string(use_diff=False)
        config = re.sub(r'"(_name_or_path|transformers_version)": .*', "", config)
        settings = (self.layers, self.room, self.device.type)
        return digest(self.weights_digest, config, self.tokenizer.to_str(), settings)[:16]

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """All at once: pass a long collection through `chunks` first."""
        lines = [line_spans(text) for text in texts]
        pieces = [
            _SURROGATE.sub("\ufffd", text[start:end])
            for text, spans in zip(texts, lines, strict=True)
            for start, end in spans
        ]
        encodings = iter(self.tokenizer.encode_batch(pieces, add_special_tokens=False))
        plans = []
        for text, spans in zip(texts, lines, strict=True):
            windows: list[Window] = []
            offsets = [np.empty((0, 2), np.int32)]
            for (start, _), encoding in zip(spans, encodings, strict=False):
                offsets.append(np.array(encoding.offsets, np.int32).reshape(-1, 2) + start)
                windows += self._windows(encoding, text, offsets[-1])
            plans.append((text, windows, np.concatenate(offsets)))
        vectors = self._embed(window for _, windows, _ in plans for window in windows)
        nothing = np.empty((0, self.dimensions), np.float16)
        return [
            Tokens(
                text,
                np.concatenate([nothing, *(vectors[window] for window in windows)]),
                offsets,
                np.array([token for window in windows for token in window], np.int32),
            )
            for text, windows, offsets in plans
        ]

    def _windows(self, encoding: Any, text: str, offsets: NDArray[np.int32]) -> Iterator[Window]:
        """Cut after a sentence if one ends in the window's second half, or else after a word."""
        ids, start = encoding.ids, 0
        words = encoding.word_ids if len(ids) > self.room else []

        def merit(cut: int) -> tuple[bool, bool, int]:
            stop = text[offsets[cut - 1, 1] - 1] in ".!?。！？"
            return stop, words[cut] != words[cut - 1], cut

        while len(ids) - start > self.room:
            cut = max(range(start + self.room // 2, start + self.room + 1), key=merit)
            yield tuple(ids[start:cut])
            start = cut
        if ids:
            yield tuple(ids[start:])

    @torch.inference_mode()
    def _embed(self, windows: Iterable[Window]) -> dict[Window, NDArray[np.float16]]:
        """Batches hold one length only: no work goes to padding, and no vector depends on it."""
        by_length = defaultdict(list)
        for window in dict.fromkeys(windows):
            by_length[len(window)].append(window)
        vectors: dict[Window, NDArray[np.float16]] = {}
        for length, group in by_length.items():
            count = -(-len(group) * length // BATCH_TOKENS)
            for batch in (group[i::count] for i in range(count)):
                rows = [[*self._prefix, *window, *self._suffix] for window in batch]
                rows *= -(-MIN_BATCH_TOKENS // (len(rows) * len(rows[0])))
                states = self._states(torch.tensor(rows, device=self.device))
                inner = states[:, len(self._prefix) :][:, :length]
                vectors.update(zip(batch, inner.half().cpu().numpy(), strict=False))
        return vectors

    def _states(self, ids: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=ids, output_hidden_states=self.layers == "mean")
        if self.layers == "last":
            return output.last_hidden_state
        first, *others = output.hidden_states[1:]
        return sum(others, first) / (1 + len(others))


def best_layers(name: str) -> Layers:
    """A sentence encoder is trained for its last layer; a plain language model isn't."""
    plain = re.search(r"(^|/)(distil|xlm-)?(bert|roberta)-(base|large)", name)
    return "mean" if plain and not name.startswith("sentence-transformers/") else "last"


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


def load_encoder(name: str, layers: Layers = "mean", device: str = "cpu") -> Encoder:
    """An encoder shared within the process, and loaded anew if its folder has changed."""
    return _shared(name, layers, device, (folder_state(name), commit_of(name)))


def folder_state(name: str) -> tuple[tuple[str, int, int], ...]:
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return tuple((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


@lru_cache(maxsize=2)
def _shared(name: str, layers: Layers, device: str, _state: object) -> Encoder:
    return Encoder(name, layers, device)
