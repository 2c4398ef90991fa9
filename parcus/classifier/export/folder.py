"""Writes a folder that predicts without torch, and checks it against the original."""

import json
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parcus._utils.files import locked, permissions, replacing, write_atomically, writing
from parcus.classifier.export import runtime
from parcus.classifier.fitted import FittedModel
from parcus.classifier.goal import Goal
from parcus.classifier.io.columns import Choice
from parcus.data.words import portable_pattern
from parcus.encoding import windows

if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
    raise ImportError('Exporting needs the `onnx` extra: pip install ".[onnx]".')

from parcus.classifier.export import graphs
from parcus.classifier.export.runtime.model import FORMAT, INCOMING, INDEX, KIND, Model, checksum

SCRIPT = "predict.py"
RUNTIME = "exported_runtime"  # the name under which the script imports its copy of `runtime/`
GRAPH_FILES = ("encoder.onnx", "encoder.onnx.data", "classifier.onnx", "tokenizer.json")
REQUIREMENTS = "numpy>=2\nonnxruntime>=1.24\ntokenizers>=0.22,<2\n"
TOLERANCE = 0.002  # of a probability, in float32
BROKEN, BROKEN_INT8 = 0.02, 0.5  # such a difference is no rounding
_AWKWARD = ["", "😡", "菜很难吃。", "Суп был холодный", "It was not\ngood at all, [SEP] really."]


class ExportCheck(NamedTuple):
    """An export against its original."""

    texts: int
    same_label: int
    largest_difference: float  # of a probability

    def __str__(self) -> str:
        return (
            f"The export gives the same label for {self.same_label:,} of {self.texts:,} texts, "
            f"and no probability differs by more than {self.largest_difference:.2g}."
        )


def export(
    model: FittedModel,
    folder: Path,
    int8: bool,
    goal: Goal,
    texts: Sequence[str],
    text_column: Choice,
) -> ExportCheck:
    _check_place(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.parent
    with writing(folder), tempfile.TemporaryDirectory(".partial", ".", beside) as temporary:
        draft = Path(temporary, "draft")
        draft.mkdir()
        try:
            _write(model, draft, int8, goal, text_column)
            check = _compare(model, draft, [*texts, *_made_up(model)])
        except OSError:
            raise
        except Exception as error:  # torch and onnxruntime have many kinds
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise _refusal(model, cause) from error
        if not check.largest_difference < (BROKEN_INT8 if int8 else BROKEN):
            raise _refusal(model, f"{check} Try it without int8." if int8 else str(check))
        _install(draft, folder)
    if check.largest_difference > TOLERANCE and not int8:
        warnings.warn(str(check), stacklevel=3)
    return check


def _check_place(folder: Path) -> None:
    if folder.is_file():
        raise NotADirectoryError(f"An export is a folder, but {folder} is a file.")
    indexes = [path for path in (folder / INDEX, folder / INCOMING / INDEX) if path.is_file()]
    is_earlier_export = any(KIND.encode() in path.read_bytes() for path in indexes)
    taken = [name for name in (INDEX, SCRIPT, RUNTIME, *GRAPH_FILES) if (folder / name).exists()]
    if taken and not is_earlier_export:
        raise FileExistsError(f"Exporting would overwrite {taken} in {folder}. Choose another.")


def _write(model: FittedModel, folder: Path, int8: bool, goal: Goal, text_column: Choice) -> None:
    vectoriser = model.vectoriser()
    encoder = vectoriser.encoder
    graphs.save_encoder(encoder, int8, folder / "encoder.onnx")
    graphs.save_classifier(model, goal, encoder.dimensions, folder / "classifier.onnx")
    write_atomically(folder / "tokenizer.json", encoder.tokenizer.to_str())
    write_atomically(folder / "requirements.txt", REQUIREMENTS)
    write_atomically(folder / SCRIPT, Path(__file__).with_name(SCRIPT).read_bytes())
    for source in [*Path(runtime.__file__).parent.glob("*.py"), Path(windows.__file__)]:
        code = source.read_text("utf-8").replace(f"from {windows.__name__} ", "from .windows ")
        write_atomically(folder / RUNTIME / source.name, code)
    settings = {
        "kind": KIND,
        "format": FORMAT,
        "encoder": Path(encoder.name).name,
        "int8": int8,
        "classes": model.format.classes,
        "several": model.format.multilabel,
        "accuracy": goal.accuracy,
        "caveat": model.review_caveat(goal),
        "text_column": text_column,
        "common_words": model.common_words,
        **{x: getattr(encoder, x) for x in ("dimensions", "room", "prose", "prefix", "suffix")},
        "unknown": encoder.cutter.unknown,
        "ignored": vectoriser.ignored,
        "checksums": {name: checksum(folder / name) for name in GRAPH_FILES},
        "words": portable_pattern(),
    }
    write_atomically(folder / INDEX, json.dumps(settings, indent=1) + "\n")


def _made_up(model: FittedModel) -> list[str]:
    """Short, long and awkward texts, mostly of the concepts' own words."""
    lists = model.concept_words
    short = [" ".join(words[i : i + 5]) + "." for words in lists for i in (0, 5, 10)][:60]
    mixed = filter(None, chain(*zip_longest(*lists)))
    return [*short, " ".join(short * 60)[:3000], " ".join(mixed)[:2000], *_AWKWARD]


def _compare(model: FittedModel, folder: Path, texts: list[str]) -> ExportCheck:
    same, differences = 0, []
    originals = model.explain(texts, model.vectoriser(), Goal())
    for original, answer in zip(originals, Model(folder).answers(texts), strict=True):
        same += original.label == answer["label"]
        pairs = zip(original.probabilities.values(), answer["probabilities"].values(), strict=True)
        differences += [abs(ours - exported) for ours, exported in pairs]
    return ExportCheck(len(texts), same, float(np.max(differences)))


def _install(draft: Path, folder: Path) -> None:
    """Whenever this stops, the old export or the new one runs, and the user's own files stay.

    One rename brings the whole new export into the folder. Readers use it from there, until each
    of its files has been copied over the old one.
    """
    if not folder.exists():
        draft.rename(folder)
        return
    with locked(folder):
        _settle(folder, trash=draft.with_name("interrupted"))
        if (folder / INDEX).exists():  # an older script doesn't look for an incoming export
            write_atomically(folder / SCRIPT, (draft / SCRIPT).read_bytes())
        requirements = folder / "requirements.txt"
        if requirements.exists() and requirements.read_bytes() != REQUIREMENTS.encode():
            (draft / requirements.name).unlink()
            needs = ", ".join(REQUIREMENTS.split())
            warnings.warn(f"Kept your {requirements}. The export needs {needs}.", stacklevel=4)
        for path in draft.rglob("*.*"):
            if mode := permissions(folder / path.relative_to(draft)):
                path.chmod(mode)
        draft.rename(folder / INCOMING)
        _settle(folder, trash=draft)


def _settle(folder: Path, trash: Path) -> None:
    incoming = folder / INCOMING
    if not incoming.is_dir():
        return
    for path in sorted(incoming.rglob("*.*")):
        with path.open("rb") as source, replacing(folder / path.relative_to(incoming)) as target:
            shutil.copyfileobj(source, target)
    incoming.rename(trash)


def _refusal(model: FittedModel, cause: str) -> ValueError:
    return ValueError(f"The encoder {model.encoder.name!r} can't be exported. {cause}")
