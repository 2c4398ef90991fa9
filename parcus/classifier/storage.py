"""A saved model: `model.json`, and the safetensors file that it names."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from parcus.files import digest, write_atomically

FORMAT = 2
KIND = "parcus-classifier"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")

Saved = tuple[dict[str, Any], dict[str, Tensor]]


def check_folder(folder: Path) -> None:
    index = folder / "model.json"
    if folder.is_file():
        raise NotADirectoryError(f"A model is saved to a folder, but {folder} is a file.")
    if index.exists() and KIND.encode() not in index.read_bytes():
        raise FileExistsError(f"{index} isn't a parcus model's. Save to another folder.")


def save_model(folder: Path, description: dict[str, Any], state: dict[str, Tensor]) -> None:
    """The weights are named by their hash, so replacing `model.json` switches all at once."""
    check_folder(folder)
    weights = safetensors.torch.save({name: x.contiguous().clone() for name, x in state.items()})
    record = {"kind": KIND, "format": FORMAT, "weights": _name(weights), **description}
    text = json.dumps(record | {"checksum": digest(record)[:16]}, indent=1)
    write_atomically(folder / record["weights"], weights)
    write_atomically(folder / "model.json", text + "\n")
    for path in folder.iterdir():
        if _WEIGHTS.fullmatch(path.name) and path.name != record["weights"]:
            path.unlink()


def load_model(folder: Path) -> Saved:
    index, advice = folder / "model.json", "Restore the folder from a copy, or fit and save again."
    if not index.is_file():
        raise FileNotFoundError(f"No saved model in {folder}: {index.name} is missing.")
    try:
        record = json.loads(index.read_bytes())
    except ValueError as error:
        raise ValueError(f"{index} is damaged or cut short ({error}). {advice}") from None
    if not isinstance(record, dict) or record.get("kind") != KIND:
        raise ValueError(f"{index} doesn't describe a parcus model.")
    if record.get("format") not in range(1, FORMAT + 1):
        raise ValueError(
            f"{index} has format {record.get('format')}, and this parcus reads up to {FORMAT}. "
            "Upgrade parcus to open a model from a newer release."
        )
    if record.pop("checksum", None) != digest(record)[:16]:
        raise ValueError(f"{index} was changed or damaged: its checksum doesn't match. {advice}")
    path = folder / Path(record["weights"]).name
    if not path.is_file():
        raise FileNotFoundError(f"The saved model's weights, {path}, are missing. {advice}")
    weights = path.read_bytes()
    if _name(weights) != path.name:
        raise ValueError(f"{path} is damaged or cut short. {advice}")
    state = safetensors.torch.load(weights)
    return _from_format_1(record, state) if record["format"] == 1 else (record, state)


def _from_format_1(record: dict[str, Any], state: dict[str, Tensor]) -> Saved:
    """It encoded each line alone, and had one concept a class. It still computes the same."""
    record["encoder"] |= {"prose": False, "prompt": ""}
    record |= {"form": "one", "descriptions": [], "given_words": [], "ignore": []}
    if record["method"] == "plus":
        state["knee"] = state["knee"].expand_as(state["weights"])
        state["weights"] = state["weights"].diag()
        state |= {"rescales": state["sharpness"] * 0, "prior": state["bias"]}
    return record, state


def _name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"
