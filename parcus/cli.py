"""The `parcus` command: arguments in, library calls out. Nothing slow loads before they parse."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from parcus import commands

OPENING = {
    "text_column": "the column of the texts, unless it has a usual name",
    "format": "table, label-studio, doccano, prodigy or parcus",
    "encoding": "such as cp1250",
    "separator": "between a CSV file's cells",
    "sheet": "of a workbook",
}
LABELS = {
    "label_column": "the column of the labels",
    "highlights_column": "the column of the highlights",
    "offsets": "code-points, utf-16 or graphemes",
    "label_separator": "between a cell's several labels, such as ';'",
}
LEARNING = {
    "encoder": "a Hugging Face name or a folder",
    "method": "plus or paper",
    "descriptions": """'labels' for the labels' own words, or '{"refund": "wants money back"}'""",
    "words": """words that speak for a class, such as '{"refund": ["chargeback"]}'""",
    "ignore": "words to take out of every text, such as 'acme,regards'",
    "class_prior": """the classes' shares in use, such as '{"spam": 0.02, "ham": 0.98}'""",
    "layers": "last or mean",
    "random_state": "the seed of the method 'paper'",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    run = options.pop("run")
    given = {name: value for name, value in options.items() if value is not None}
    reader = {*OPENING, *LABELS, "markup", "label_from_spans", "multi_label"}
    if reading := {name: given.pop(name) for name in reader & set(given)}:
        given["reading"] = reading
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that a partial file is removed
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: commands.warn(message)
            run(**given)
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, TypeError, ImportError, LookupError) as error:
        commands.warn(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    purpose = "A few-shot text classifier, and a companion to the PARCUS paper."
    parser = _Parser(prog="parcus", description=purpose)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, **paths: str) -> argparse.ArgumentParser:
        own = choices.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        own.set_defaults(run=run)
        for name, meaning in paths.items():
            own.add_argument(name, type=_path, help=meaning)
        return own

    files, model = "CSV, TSV, XLSX, JSON Lines or a tool's export", "a saved or an exported model"
    fit = command(commands.fit, train=files, model="the folder to save it in")
    _add_learning(fit.add_argument_group("the classifier"))
    _add_reading(fit.add_argument_group("the file"), with_labels=True)
    source, output = f"{files}; - is JSON Lines on standard input", "a .csv, .xlsx or .jsonl, or -"
    predict = command(commands.predict, model=model, source=source, output=output)
    _add_reading(predict.add_argument_group("the file"), with_labels=False)
    explain = command(commands.explain, model=model)
    explain.add_argument("text")
    export = command(commands.export, model="a saved model", folder="where to write it")
    export.add_argument("--int8", action="store_true", help="8-bit weights: smaller and quicker")
    export.add_argument("--check", type=_path, metavar="FILE", help="also check it on these texts")
    for own in (predict, explain, export):
        own.add_argument("--accuracy", type=float, help="of what passes without review (0.95)")
        own.add_argument("--encoder", help="where the model's encoder is now, if it has moved")
    for own in (fit, predict, explain):
        own.add_argument("--device", help="auto, cpu, cuda or mps")
    command(commands.init, folder="a file that you have changed there is kept")
    return parser


def _add_learning(group: Any) -> None:
    for name, meaning in LEARNING.items():
        group.add_argument(_flag(name), help=meaning, type=int if name == "random_state" else str)
    group.add_argument("--unlabelled", type=_path, metavar="FILE", help="more texts of this kind")
    group.add_argument(
        "--validation", type=_path, metavar="FILE", help="classes as common as in use"
    )
    group.add_argument("--cache", action="store_true", help="keep the token vectors on disk")


def _add_reading(group: Any, with_labels: bool) -> None:
    for name, meaning in (OPENING | LABELS if with_labels else OPENING).items():
        group.add_argument(_flag(name), help=meaning)
    group.add_argument("--no-markup", dest="markup", action="store_false", help="** is just text")
    if with_labels:
        switch = {"action": "store_const", "const": True}
        group.add_argument("--multi-label", **switch, help="every text has a list of labels")
        group.add_argument("--label-from-spans", **switch, help="a span's name is the class")
        absent = {"action": "store_const", "const": False, "dest": "highlights_column"}
        group.add_argument("--no-highlights-column", **absent, help="look for none")


if __name__ == "__main__":
    main()
