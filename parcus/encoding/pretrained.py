"""Loading a Hugging Face model by name or folder, quietly and without unpickling."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from parcus.encoding.names import COMMITS, downloaded

Pretrained = tuple[Any, Any]  # a tokenizer and a network, of any of transformers' classes
Loaded = tuple[Any, Any, list[str]]  # the tokenizer, the model, and the weights that it lacks
_ONE_AT_A_TIME = threading.Lock()  # loading changes settings of the whole process


@contextmanager
def _quiet(progress: bool) -> Iterator[None]:
    # Loading reports every unused pre-training head, which is expected here.
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.ERROR)
    if not progress:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _without_conversion() -> Iterator[None]:
    """transformers would otherwise ask the Hub to convert a model that has no safetensors."""
    name = "DISABLE_SAFETENSORS_CONVERSION"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


def load_pretrained(name: str) -> Pretrained:
    """The tokenizer and the float32 model. The network is used only if they aren't on disk."""
    with _ONE_AT_A_TIME, _without_conversion():
        try:
            tokenizer, model, missing = _from_disk(name) or _load(name, progress=_is_watched())
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise _refusal(name, error) from error
    if missing:
        cause = f"its file lacks {len(missing)} of the {type(model).__name__}'s weights"
        raise _refusal(name, f"{cause}, such as {missing[0]}, and those would be random.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise _refusal(name, "a slow tokenizer is unsupported: highlights need a tokenizer.json.")
    return tokenizer, model


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _from_disk(name: str) -> Loaded | None:
    """Loads from the download's folder. Given the name, transformers would use the network."""
    if os.path.isdir(name):
        return _load(name)
    if folder := downloaded(name):
        with suppress(OSError, ValueError):  # the download was cut short
            return _load(str(folder))
    return None


def _load(name: str, progress: bool = False) -> Loaded:
    import torch
    from transformers import AutoModel, AutoTokenizer

    where = {"revision": COMMITS.get(name, "main"), "trust_remote_code": False}
    with _quiet(progress):
        model, report = AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **where
        )
        tokenizer = AutoTokenizer.from_pretrained(name, **where)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError("its tokenizer has no vocabulary")
    missing = [key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))]
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    return tokenizer, encoder, sorted(missing)


def _refusal(name: str, cause: object) -> OSError:
    return OSError(
        f"Could not load the encoder {name!r}. Give the name of a model on huggingface.co, "
        f"or a folder, with a tokenizer and safetensors weights. The cause: {cause}"
    )
