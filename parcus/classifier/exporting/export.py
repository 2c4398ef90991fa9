"""Writes a folder that predicts without torch, and checks it against the original."""

import json
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parcus import portable
from parcus.classifier.trained import Machine, Trained
from parcus.classifier.vectors import Vectoriser
from parcus.files import write_atomically

RUNTIME = "exported_runtime"  # the name under which predict.py imports `parcus.portable`
GRAPH_FILES = ("encoder.onnx", "encoder.onnx.data", "classifier.onnx", "tokenizer.json")
TOLERANCE = 0.002  # of a probability, in float32
BROKEN = {False: 0.02, True: 0.5}  # such a difference is no rounding, without and with int8
_AWKWARD = ["", "😡", "菜很难吃。", "Суп был холодный", "It was not\ngood at all, [SEP] really."]


class Agreement(NamedTuple):
    """Between an export and its original."""

    texts: int
    same_label: int
    largest_difference: float  # of a probability

    def __str__(self) -> str:
        return (
            f"The export gives the same label for {self.same_label:,} of {self.texts:,} texts, "
            f"and no probability differs by more than {self.largest_difference:.2g}."
        )


def export(
    trained: Trained, folder: Path, int8: bool, accuracy: float, texts: Sequence[str]
) -> Agreement:
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise ImportError('Exporting needs the `onnx` extra: pip install ".[onnx]".')
    _check_place(folder)
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.absolute().parent
    with tempfile.TemporaryDirectory(".partial", ".", beside) as temporary:
        draft = Path(temporary, "draft")
        draft.mkdir()
        try:
            _write(trained, draft, int8, accuracy)
            agreement = _compare(trained, draft, [*texts, *_made_up(trained)])
        except OSError:
            raise
        except Exception as error:  # torch and onnxruntime have many kinds
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise _refusal(trained, cause) from error
        if not agreement.largest_difference < BROKEN[int8]:
            raise _refusal(trained, f"{agreement}{' Try it without int8.' * int8}")
        _move(draft, folder)
    if agreement.largest_difference > TOLERANCE and not int8:
        warnings.warn(str(agreement), stacklevel=3)
    return agreement


def _check_place(folder: Path) -> None:
    from parcus.portable.model import INDEX, KIND

    if folder.is_file():
        raise NotADirectoryError(f"An export is a folder, but {folder} is a file.")
    is_earlier_export = (folder / INDEX).is_file() and KIND.encode() in (
        folder / INDEX
    ).read_bytes()
    taken = [x for x in (INDEX, "predict.py", RUNTIME, *GRAPH_FILES) if (folder / x).exists()]
    if taken and not is_earlier_export:
        raise FileExistsError(f"Exporting would overwrite {taken} in {folder}. Choose another.")


def _write(trained: Trained, folder: Path, int8: bool, accuracy: float) -> None:
    from parcus.classifier.exporting import graphs
    from parcus.portable.model import FORMAT, INDEX, KIND, checksum

    vectoriser = trained.vectoriser(Machine())
    encoder = vectoriser.encoder
    graphs.save_encoder(encoder, int8, folder / "encoder.onnx")
    graphs.save_classifier(trained, accuracy, encoder.dimensions, folder / "classifier.onnx")
    encoder.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    shutil.copyfile(Path(__file__).with_name("predict.py"), folder / "predict.py")
    for source in Path(portable.__file__).parent.glob("*.py"):
        write_atomically(folder / RUNTIME / source.name, source.read_bytes())
    settings = {"kind": KIND, "format": FORMAT, "encoder": Path(encoder.name).name, "int8": int8}
    settings |= {"classes": trained.target.classes, "several": trained.target.several}
    settings |= {"accuracy": accuracy, "caveat": trained.review_caveat(accuracy)}
    settings |= _way_of_encoding(vectoriser)
    settings["checksums"] = {name: checksum(folder / name) for name in GRAPH_FILES}
    write_atomically(folder / INDEX, json.dumps(settings, indent=1) + "\n")


def _way_of_encoding(vectoriser: Vectoriser) -> dict[str, Any]:
    encoder = vectoriser.encoder
    way = {x: getattr(encoder, x) for x in ("dimensions", "room", "prose", "prefix", "suffix")}
    return way | {"unknown": encoder.cutter.unknown, "ignored": vectoriser.ignored}


def _made_up(trained: Trained) -> list[str]:
    """Short, long and awkward texts, mostly of the concepts' own words."""
    short = [" ".join(words[i : i + 5]) + "." for words in trained.words for i in (0, 5, 10)][:60]
    mixed = filter(None, chain(*zip_longest(*trained.words)))
    return [*short, " ".join(short * 60)[:3000], " ".join(mixed)[:2000], *_AWKWARD]


def _compare(trained: Trained, folder: Path, texts: list[str]) -> Agreement:
    from parcus.portable.model import Model

    same, differences = 0, []
    originals = trained.explain(texts, Machine(), accuracy=1)
    for original, answer in zip(originals, Model(folder).answers(texts), strict=True):
        same += original.label == answer["label"]
        differences += [
            abs(p - answer["probabilities"][x]) for x, p in original.probabilities.items()
        ]
    return Agreement(len(texts), same, float(np.max(differences)))


def _move(draft: Path, folder: Path) -> None:
    """Into an existing folder file by file, so that the user's own stay. Checksums tell a mix."""
    if not folder.exists():
        draft.rename(folder)
        return
    (folder / RUNTIME).mkdir(exist_ok=True)
    for path in sorted(draft.rglob("*.*")):
        path.replace(folder / path.relative_to(draft))


def _refusal(trained: Trained, cause: str) -> ValueError:
    return ValueError(f"The encoder {trained.encoder['name']!r} can't be exported. {cause}")
