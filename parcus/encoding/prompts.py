"""What an encoder's makers ask to have put before each text."""

import json
import re
from pathlib import Path

from parcus.encoding.names import downloaded

CONFIGURATION = "config_sentence_transformers.json"
# These ask in their model cards only. The digest finds the default encoder in any folder.
_BY_NAME = {
    r"(?<![a-z0-9])e5[-_](small|base|large)(?![-_]instruct)": "query: ",
    r"nomic[-_]embed": "classification: ",
}
_BY_WEIGHTS = {"d53be4c179b3b3b9": "query: "}


def prompt_of(name: str, weights_digest: str) -> str:
    folder = Path(name) if Path(name).is_dir() else downloaded(name)
    if folder and (folder / CONFIGURATION).is_file():
        configuration = json.loads((folder / CONFIGURATION).read_bytes())
        prompts = {key.lower(): x for key, x in (configuration.get("prompts") or {}).items()}
        default = (configuration.get("default_prompt_name") or "").lower()
        if prompt := prompts.get("classification") or prompts.get(default):
            return prompt
    for pattern, prompt in _BY_NAME.items():
        if re.search(pattern, Path(name).name.lower()):
            return prompt
    return _BY_WEIGHTS.get(weights_digest, "")
