"""How a sentence encoder's makers ask for it to be used: its prompt and its pooling."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from parcus.encoding.names import COMMITS, commit_of

POOLINGS = ("mean", "cls", "max", "lasttoken")
# These ask for a prompt in their model cards only.
_PROMPT_BY_NAME = {
    r"(?<![a-z0-9])e5[-_](small|base|large)(?![-_]instruct)": "query: ",
    r"nomic[-_]embed": "classification: ",
}
_PROMPT_BY_WEIGHTS = {"d53be4c179b3b3b9": "query: "}  # the default encoder, in any folder


def prompt_of(name: str, weights_digest: str) -> str:
    configuration = _read(name, "config_sentence_transformers.json") or {}
    prompts = {key.lower(): x for key, x in (configuration.get("prompts") or {}).items()}
    default = (configuration.get("default_prompt_name") or "").lower()
    if prompt := prompts.get("classification") or prompts.get(default):
        return prompt
    for pattern, prompt in _PROMPT_BY_NAME.items():
        if re.search(pattern, Path(name).name.lower()):
            return prompt
    return _PROMPT_BY_WEIGHTS.get(weights_digest, "")


def pooling_of(name: str) -> str:
    modules = _read(name, "modules.json") or []
    folders = [module["path"] for module in modules if module["type"].endswith("Pooling")]
    configuration = _read(name, f"{folders[0] if folders else '1_Pooling'}/config.json") or {}
    modes = [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, is_on in configuration.items()
        if is_on is True and key.startswith("pooling_mode_")
    ]
    mode = configuration.get("pooling_mode") or "+".join(modes) or "mean"
    if mode not in POOLINGS:
        raise ValueError(
            f"The encoder {name!r} asks for the pooling {mode!r}, not one of {POOLINGS}."
        )
    return mode


def _read(name: str, file: str) -> Any:
    """One of the encoder's JSON files, downloaded if need be. None if there is no such file."""
    from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

    if name in COMMITS:  # the pinned encoders use the mean, and configure no prompt
        return None
    path: object = Path(name, file)
    if not Path(name).is_dir():
        path = try_to_load_from_cache(name, file, revision=commit_of(name))
    if path is _CACHED_NO_EXIST:
        return None
    try:
        path = path or hf_hub_download(name, file, revision=commit_of(name))
        return json.loads(Path(str(path)).read_bytes())
    except errors.LocalEntryNotFoundError:
        message = f"Could not check whether {name!r} asks for a prompt or a pooling: no network."
        warnings.warn(message, stacklevel=1)
    except (errors.HfHubHTTPError, FileNotFoundError):
        pass
    return None
