"""Loading a Hugging Face model by name or folder, quietly and without unpickling."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parcus.encoding.names import COMMITS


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


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokenizer and the float32 model. The network is used only if they aren't on disk."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    def load(**where: Any) -> tuple[Any, Any]:
        where["revision"] = COMMITS.get(name, "main")
        model = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **where)
        tokenizer = AutoTokenizer.from_pretrained(name, **where)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("its tokenizer has no vocabulary")
        return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model

    try:
        with _quiet(progress=False):
            return load(local_files_only=True, trust_remote_code=False)
    except (OSError, ValueError):
        pass
    try:
        with _quiet(progress=True):
            return load(trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not load the encoder {name!r}. Give the name of a model on huggingface.co, "
            f"or a folder, with a tokenizer and safetensors weights. The cause: {error}"
        ) from error
