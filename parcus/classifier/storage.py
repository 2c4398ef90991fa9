"""A saved model: `model.json`, and the safetensors file that it names."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from parcus._utils.files import digest, locked, permissions, write_atomically
from parcus.classifier.fitted import EncoderSpec, FittedModel
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.paper import PaperModel
from parcus.classifier.plus.model import ParcusPlus, TunedPlus
from parcus.classifier.plus.tuned_encoder import LayerChanges
from parcus.classifier.review import HeldOut

FORMAT, FROZEN_FORMAT = 3, 2  # releases that can't fine-tune still open a frozen model
KIND, INDEX = "parcus-classifier", "model.json"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")
_CHANGE = "change."  # before the name of a fine-tuned weight
_ADVICE = "Restore the folder from a copy, or fit and save again."

Index = dict[str, Any]


def check_folder(folder: Path) -> None:
    if folder.is_file():
        raise NotADirectoryError(f"A model is saved to a folder, but {folder} is a file.")
    if (folder / INDEX).exists() and KIND.encode() not in (folder / INDEX).read_bytes():
        raise FileExistsError(f"{folder / INDEX} isn't a parcus model's. Save to another folder.")


def guidance_in(folder: Path) -> list[str]:
    """Which of descriptions, words and ignore the model in this folder was given, if any."""
    try:
        index = _read_index(folder / INDEX)
    except (OSError, ValueError):
        return []
    keys = {"descriptions": "descriptions", "words": "given_words", "ignore": "ignore"}
    return [name for name, key in keys.items() if index.get(key)]


def save_model(model: FittedModel, folder: Path, notes: Mapping[str, object]) -> None:
    """The weights are named by their hash, so replacing the index switches all at once.

    `notes` are further entries for the index.
    """
    check_folder(folder)
    state = model.network.state_dict()
    state.update({f"record.{name}": x for name, x in model.held_out._asdict().items()})
    if model.layer_changes:
        state.update({_CHANGE + name: x for name, x in model.layer_changes.by_name.items()})
    weights = safetensors.torch.save({name: x.contiguous().clone() for name, x in state.items()})
    index = {
        "kind": KIND,
        "format": FORMAT if model.layer_changes else FROZEN_FORMAT,
        "weights": _name(weights),
        "method": model.method,
        "encoder": {name: x for name, x in model.encoder._asdict().items() if x is not None},
        **model.format._asdict(),
        "words": model.concept_words,
        "common_words": model.common_words,
        "sampling_doubt": model.sampling_doubt,
        "descriptions": list(model.descriptions.items()),  # JSON's keys are only text
        "given_words": list(model.words.items()),
        "ignore": model.ignore,
        "class_prior": model.class_prior if isinstance(model.class_prior, list) else None,
        "uniform_prior": model.class_prior == "uniform",
        **notes,
    }
    text = json.dumps(index | {"checksum": digest(index)[:16]}, indent=1)
    with locked(folder):  # or two saves could remove each other's weights
        write_atomically(folder / _name(weights), weights, _mode(folder))
        write_atomically(folder / INDEX, text + "\n")
        for path in _weights_in(folder):
            if path.name != _name(weights):
                path.unlink()


def load_model(folder: Path) -> tuple[FittedModel, Index]:
    index, state = _read(folder)
    if index["format"] == 1:
        _upgrade_from_format_1(index, state)
    empty = HeldOut.empty(state["prototypes"].shape[1])
    held_out = HeldOut(*(state.pop(f"record.{name}", x) for name, x in empty._asdict().items()))
    changed = [name for name in state if name.startswith(_CHANGE)]
    changes = {name.removeprefix(_CHANGE): state.pop(name) for name in changed}
    plus_class = TunedPlus if changes else ParcusPlus
    network_class = plus_class if index["method"] == "plus" else PaperModel
    model = FittedModel(
        network=network_class.from_state(state),
        held_out=held_out,
        format=LabelFormat(index["form"], index["classes"]),
        encoder=EncoderSpec(**index["encoder"]),
        concept_words=index["words"],
        descriptions=dict(index["descriptions"]),
        words=dict(index["given_words"]),
        ignore=index["ignore"],
        class_prior="uniform" if index.get("uniform_prior") else index["class_prior"],
        common_words=index.get("common_words"),
        sampling_doubt=index.get("sampling_doubt", ""),
        layer_changes=LayerChanges(changes) if changes else None,
    )
    return model, index


def _read(folder: Path) -> tuple[Index, dict[str, Tensor]]:
    index = _read_index(folder / INDEX)
    path = folder / Path(index["weights"]).name
    try:
        weights = path.read_bytes()
    except FileNotFoundError:
        if _read_index(folder / INDEX) != index:  # a new model was saved just now
            return _read(folder)
        raise FileNotFoundError(f"The model's weights, {path}, are missing. {_ADVICE}") from None
    if _name(weights) != path.name:
        raise ValueError(f"{path} is damaged or cut short. {_ADVICE}")
    return index, safetensors.torch.load(weights)


def _read_index(path: Path) -> Index:
    if not path.is_file():
        raise FileNotFoundError(f"No saved model in {path.parent}: {INDEX} is missing.")
    try:
        index = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged or cut short ({error}). {_ADVICE}") from None
    if not isinstance(index, dict) or index.get("kind") != KIND:
        raise ValueError(f"{path} doesn't describe a parcus model.")
    if index.get("format") not in range(1, FORMAT + 1):
        raise ValueError(
            f"{path} has format {index.get('format')}, and this parcus reads up to {FORMAT}. "
            "Upgrade parcus to open a model from a newer release."
        )
    if index.pop("checksum", None) != digest(index)[:16]:
        raise ValueError(f"{path} was changed or damaged: its checksum doesn't match. {_ADVICE}")
    return index


def _upgrade_from_format_1(index: Index, state: dict[str, Tensor]) -> None:
    """It encoded each line alone, and had one concept per class. It still computes the same."""
    index["encoder"] |= {"prose": False, "prompt": ""}
    index |= {"form": "one", "descriptions": [], "given_words": [], "ignore": []}
    if index["method"] == "plus":
        state["knee"] = state["knee"].expand_as(state["weights"])
        state["weights"] = state["weights"].diag()
        state |= {"rescales": state["sharpness"].new_zeros(()), "prior": state["bias"]}


def _weights_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _WEIGHTS.fullmatch(path.name)]


def _mode(folder: Path) -> int | None:
    """New weights have a new name, and get the permissions of the model that they replace."""
    modes = [permissions(path) for path in [folder / INDEX, *_weights_in(folder)]]
    return min((mode for mode in modes if mode is not None), default=None)


def _name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"
