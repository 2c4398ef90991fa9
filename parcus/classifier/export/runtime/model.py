"""An exported classifier. Its two graphs encode and decide; this feeds them."""

import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from parcus.encoding.windows import Cut, Cutter, Window, batches, chunks, without

from .tokenizing import load_tokenizer
from .words import by_word, deciding_words

FORMAT, KIND, INDEX = 1, "parcus-export", "export.json"
INCOMING = ".incoming"  # holds a whole new export while it replaces an old one
BATCH_TOKENS = 384  # so that a layer's values stay in the processor's cache

Answer = dict[str, Any]


class Model:
    """Threads can share it. Each call encodes on `threads` cores: by default, all.

    `default_words` gives the pattern of a word, for the first exports, which don't hold theirs.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        threads: int | None = None,
        default_words: Callable[[], str] = lambda: r"\w+|\S",
    ) -> None:
        folder = Path(folder, INCOMING) if Path(folder, INCOMING).is_dir() else Path(folder)
        self.settings = settings = _checked_settings(folder)
        self.classes, self.threads = settings["classes"], threads or _cores()
        self._words = re.compile(settings.get("words") or default_words())
        tokenizer = load_tokenizer(folder / "tokenizer.json", settings["unknown"])
        self._cutter = Cutter(tokenizer, settings["room"], settings["prose"], settings["unknown"])
        self._encoder = _session(folder / "encoder.onnx")
        self._classifier = _session(folder / "classifier.onnx")

    def predict(self, texts: Iterable[str], shares: bool = False) -> list[Answer]:
        """With `shares`, each answer also lists the `words` with their shares of the decision."""
        return list(self.answers(texts, shares))

    def answers(self, texts: Iterable[str], shares: bool = False) -> Iterator[Answer]:
        for chunk in chunks(_strings(texts), characters=100_000):
            cuts = self._cutter.cut([without(text, self.settings["ignored"]) for text in chunk])
            groups = batches((window for cut in cuts for window in cut.windows), BATCH_TOKENS)
            with ThreadPoolExecutor(self.threads) as pool:
                vectors = dict(pair for pairs in pool.map(self._embed, groups) for pair in pairs)
            for text, cut in zip(chunk, cuts, strict=True):
                yield self._answer(
                    text, cut, cut.join(vectors, self.settings["dimensions"]), shares
                )

    def _embed(self, batch: list[Window]) -> Iterable[tuple[Window, NDArray[np.float16]]]:
        prefix, suffix = self.settings["prefix"], self.settings["suffix"]
        ids = np.array([[*prefix, *window, *suffix] for window in batch], np.int64)
        [states] = self._encoder.run(None, {"ids": ids})
        return zip(batch, states[:, len(prefix) :][:, : len(batch[0])], strict=True)

    def _answer(
        self, text: str, cut: Cut, vectors: NDArray[np.float16], with_shares: bool
    ) -> Answer:
        # A zero vector stands for no token, since a graph can't take an empty input.
        given = vectors if len(vectors) else np.zeros((1, vectors.shape[1]), np.float16)
        probabilities, chosen, needs_review, token_shares = self._classifier.run(
            None, {"vectors": given}
        )
        spans = [match.span() for match in self._words.finditer(text)]
        words = [text[start:end] for start, end in spans]
        shares = by_word(spans, cut.offsets[cut.known], token_shares[: len(vectors)])[:, 0].tolist()
        labels = [self.classes[place] for place in np.flatnonzero(chosen)]
        answer = {
            "label": labels if self.settings["several"] else labels[0],
            "probabilities": dict(zip(self.classes, probabilities[0].tolist(), strict=True)),
            "needs_review": bool(needs_review[0]),
            "deciding_words": deciding_words(words, shares),
        }
        return answer | {"words": list(zip(words, shares, strict=True))} if with_shares else answer


def checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def _checked_settings(folder: Path) -> dict[str, Any]:
    advice = "Copy the whole folder again, or export again."
    try:
        settings = json.loads((folder / INDEX).read_bytes())
        version, checksums = settings["format"], settings["checksums"]
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError(f"{folder / INDEX} is missing or damaged. {advice}") from None
    if version != FORMAT:
        raise ValueError(f"{folder} has format {version}. Run its predict.py, or upgrade parcus.")
    for name, expected in checksums.items():
        if not (folder / name).is_file() or checksum(folder / name) != expected:
            raise ValueError(f"{folder / name} is missing or damaged. {advice}")
    return settings


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # whole batches in parallel are quicker than shared ones
    options.enable_mem_pattern = False  # it would keep a plan for every shape
    options.log_severity_level = 3
    # That fused step is slower than its parts.
    where = {"providers": ["CPUExecutionProvider"], "disabled_optimizers": ["SkipLayerNormFusion"]}
    return onnxruntime.InferenceSession(str(path), options, **where)


def _cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (int(asked) if asked.isdecimal() else allowed) or 1


def _strings(texts: Iterable[str]) -> Iterator[str]:
    if isinstance(texts, str | bytes | dict):
        raise TypeError("predict takes a list of texts. Put one text in a list: ['...'].")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"The text in row {row} is a {type(text).__name__}, not a string.")
        yield text
