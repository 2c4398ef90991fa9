"""Text to token vectors, with any Hugging Face encoder."""

import hashlib
import math
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from parcus._utils.devices import resolve_device
from parcus._utils.files import digest
from parcus.encoding.configuration import pooling_of, prompt_of
from parcus.encoding.names import commit_of
from parcus.encoding.pretrained import Pretrained, load_pretrained
from parcus.encoding.tokens import Tokens
from parcus.encoding.windows import Cutter, Window, batches, encodable

Layers = Literal["mean", "last"]

WINDOW = 128  # tokens encoded together, special ones included
BATCH_TOKENS = 2048
# Below this many rows a matrix product takes another code path and rounds differently.
MIN_BATCH_TOKENS = 16
LARGEST_FLOAT16 = 65504.0
_MPS_LOCK = threading.Lock()
_TOKENIZER_CHECK = "The Café wasn't GOOD, 12 times over: 菜很难吃!"


class Encoder:
    """A token's vector is the mean of all layers' outputs (the paper's choice) or the last layer's.

    The paper encodes each line alone. As `prose`, line breaks are spaces, unknown tokens get no
    vector, and each window starts with the `prompt`. With a `pooling` other than the mean, a
    window's vectors are shifted so that their mean is the pooled vector. Both default to what the
    encoder's configuration asks for.
    """

    def __init__(
        self,
        name: str,
        layers: Layers = "mean",
        device: str = "cpu",
        pretrained: Pretrained | None = None,  # if it is already loaded
        prose: bool = False,
        prompt: str | None = None,
        pooling: str | None = None,
    ) -> None:
        if layers not in ("mean", "last"):
            raise ValueError(f"layers must be 'mean' or 'last', not {layers!r}.")
        self.name, self.layers, self.device = name, layers, resolve_device(device)
        tokenizer, model = pretrained or load_pretrained(name)
        self.model = model.to(self.device).eval()
        # Threads that use an MPS device at the same time crash it.
        self.lock = _MPS_LOCK if self.device.type == "mps" else nullcontext()
        self.tokenizer = tokenizer.backend_tokenizer
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # a user's "[SEP]" is just text
        probe = self.tokenizer.encode("a")
        inner = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        if prompt is None:
            prompt = prompt_of(name, self.weights_digest) if prose else ""
        if pooling is None:
            pooling = pooling_of(name) if prose and layers == "last" else "mean"
        self.prose, self.prompt, self.pooling = prose, prompt, pooling
        asked = self.tokenizer.encode(prompt.strip(), add_special_tokens=False).ids
        self.prefix, self.suffix = probe.ids[: inner[0]] + asked, probe.ids[inner[-1] + 1 :]
        if len(asked) > WINDOW // 2:
            raise ValueError(f"The prompt has {len(asked)} tokens, and the limit is {WINDOW // 2}.")
        self.cutter = Cutter(self.tokenizer, self.room, prose, tokenizer.unk_token_id)
        try:
            [vectors] = self._embed([tuple(probe.ids[inner[0] : inner[-1] + 1])]).values()
        except (AttributeError, TypeError, ValueError, IndexError, RuntimeError) as error:
            raise ValueError(
                f"The encoder {name!r} is unsupported: a {type(model).__name__} doesn't give a "
                f"vector for each token of a text ({error})."
            ) from error
        self.dimensions: int = vectors.shape[1]

    @property
    def room(self) -> int:
        """The number of a text's own tokens that fit in a window."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or -1
        window = min(WINDOW, positions - 2) if positions > 0 else WINDOW  # XLNet's is -1: no limit
        return window - len(self.prefix) - len(self.suffix)

    @property
    def weights_digest(self) -> str:
        return _weights_digest(self.model)

    @cached_property
    def tokenizer_digest(self) -> str:
        """A hash of what it does, because its file's layout changes with the library."""
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        return digest(vocabulary, self.tokenizer.encode(_TOKENIZER_CHECK).ids)[:16]

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the vectors."""
        config = self.model.config.to_json_string(use_diff=False)
        config = re.sub(r'"(_name_or_path|transformers_version)": .*', "", config)
        settings = [self.layers, self.room, self.device.type]
        if self.prose:
            settings.append(self.prompt)
        if self.pooling != "mean":
            settings.append(self.pooling)
        return digest(self.weights_digest, config, self.tokenizer.to_str(), settings)[:16]

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """All at once: pass a long collection through `chunks` first."""
        cuts = self.cutter.cut(texts)
        vectors = self._embed(window for cut in cuts for window in cut.windows)
        encoded = []
        for text, cut in zip(texts, cuts, strict=True):
            ids = np.array([token for window in cut.windows for token in window], np.int32)
            joined = cut.join(vectors, self.dimensions)
            encoded.append(Tokens(text, joined, cut.offsets[cut.known], ids[cut.known]))
        return encoded

    def knows_whole(self, word: str) -> bool:
        """Whether the word is one token of the vocabulary."""
        ids = self.tokenizer.encode(f" {encodable(word)}", add_special_tokens=False).ids
        return len(ids) == 1 and ids != [self.cutter.unknown]

    @torch.inference_mode()
    def _embed(self, windows: Iterable[Window]) -> dict[Window, NDArray[np.float16]]:
        vectors: dict[Window, NDArray[np.float16]] = {}
        for batch in batches(windows, BATCH_TOKENS):
            rows = [[*self.prefix, *window, *self.suffix] for window in batch]
            rows *= math.ceil(MIN_BATCH_TOKENS / (len(rows) * len(rows[0])))
            with self.lock:
                states = self.states(torch.tensor(rows, device=self.device))
                inner = states[:, len(self.prefix) :][:, : len(batch[0])]
                vectors.update(zip(batch, inner.half().cpu().numpy(), strict=False))
        return vectors

    def states(self, ids: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=ids, output_hidden_states=self.layers == "mean")
        return self.states_in(output)

    def states_in(self, output: Any) -> torch.Tensor:
        """The tokens' vectors, from the network's output."""
        if self.layers == "last":
            states = output.last_hidden_state
        else:
            first, *others = output.hidden_states[1:]
            states = sum(others, first) / (1 + len(others))
        if self.pooling != "mean":
            pooled = {"cls": states[:, 0], "lasttoken": states[:, -1], "max": states.amax(1)}
            inner = states[:, len(self.prefix) : -len(self.suffix) or None]
            states = states + (pooled[self.pooling] - inner.mean(1))[:, None]
        # A vector that would overflow float16, as T5's can, shrinks and keeps its direction.
        excess = states.abs().amax(-1, keepdim=True) / LARGEST_FLOAT16
        return states / excess.clamp(min=1)


def best_layers(name: str) -> Layers:
    """A sentence encoder is trained for its last layer; a plain language model isn't."""
    plain = re.search(r"(^|/)(distil|xlm-)?(bert|roberta)-(base|large)", name)
    return "mean" if plain and not name.startswith("sentence-transformers/") else "last"


def load_encoder(
    name: str,
    layers: Layers = "mean",
    device: str = "cpu",
    prose: bool = False,
    prompt: str | None = None,
    pooling: str | None = None,
) -> Encoder:
    """An encoder that is shared within the process, and loaded again if its folder has changed."""
    state = (folder_state(name), commit_of(name))
    encoder = _shared(name, layers, device, prose, prompt, pooling, state)
    # Naming the default prompt and pooling gives the same object, and so the same cached vectors.
    return _shared(name, layers, device, prose, encoder.prompt, encoder.pooling, state)


def folder_state(name: str) -> tuple[tuple[str, int, int], ...]:
    folder = Path(name)
    files = sorted([*folder.iterdir(), *folder.glob("*/config.json")]) if folder.is_dir() else []
    return tuple((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


@lru_cache(maxsize=4)
def _shared(
    name: str,
    layers: Layers,
    device: str,
    prose: bool,
    prompt: str | None,
    pooling: str | None,
    state: object,
) -> Encoder:
    pretrained = _shared_network(name, resolve_device(device), state)
    return Encoder(name, layers, device, pretrained, prose, prompt, pooling)


@lru_cache(maxsize=2)
def _shared_network(name: str, _device: torch.device, _state: object) -> Pretrained:
    return load_pretrained(name)


@lru_cache(maxsize=2)
def _weights_digest(model: torch.nn.Module) -> str:
    # The pooler is unused, and is random if a checkpoint lacks it.
    hashes = [
        hashlib.sha256(weight.detach().cpu().contiguous().numpy().data).hexdigest()
        for name, weight in model.named_parameters()
        if not name.startswith("pooler.")
    ]
    return digest(sorted(hashes))[:16]
