"""The `parcus` command: arguments in, library calls out. Nothing slow loads before they parse."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from parcus._utils.parameters import as_mapping
from parcus.classifier import commands
from parcus.classifier.io.options import Option, spelt_by

OPENING = {
    "text_column": "the column of the texts, or several, such as 'title,abstract'",
    "format": "table, label-studio, doccano, prodigy or parcus",
    "encoding": "such as cp1250",
    "separator": "between a CSV file's cells",
    "sheet": "of a workbook",
}
LABELS = {
    "label_column": "the column of the labels, or several columns of 0 and 1",
    "highlights_column": "the column of the highlights",
    "offsets": "code-points, utf-16 or graphemes",
    "label_separator": "between a cell's several labels, such as ';'",
    "no_label": "values that mean no label, such as '-1'; '' takes every label as a class",
}
LEARNING = {
    "encoder": "a Hugging Face name or a folder",
    "method": "plus or paper",
    "descriptions": """'labels' for the labels' own words, or '{"refund": "wants money back"}'""",
    "words": """words that indicate a class, such as '{"refund": ["chargeback"]}'""",
    "ignore": "words to remove from every text, such as 'acme,regards'",
    "class_prior": """'uniform', or the shares in use, such as '{"spam": 0.02, "ham": 0.98}'""",
    "layers": "last or mean",
    "prompt": "what the encoder sees before each text, if not what its makers ask for",
    "random_state": "the seed for fine-tuning, and for the method 'paper'",
}
_READING = {*OPENING, *LABELS, "markup", "label_from_spans", "multi_label", "classes"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    run = options.pop("run")
    given = {name: value for name, value in options.items() if value is not None}
    if reading := {name: given.pop(name) for name in _READING & set(given)}:
        given["reading"] = reading
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that a partial file is removed
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected output may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), spelt_by(_as_flag):
            warnings.showwarning = lambda message, *_, **__: commands.warn(message)
            if "recall" in given:
                given["recall"] = as_mapping("recall", given["recall"])
            run(**given)
    except BrokenPipeError:  # the reader, such as `head`, has stopped reading
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, TypeError, ImportError, LookupError) as error:
        commands.warn(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _as_flag(option: Option) -> str:
    name, value = option
    if option == ("label_column", True):
        return "--indicator-columns"
    if value is None or value is True:
        return _flag(name)
    if value is False:
        return _flag(f"no_{name}")
    return f"{_flag(name)} {','.join(value) if isinstance(value, list) else value!r}"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def _parser() -> argparse.ArgumentParser:
    purpose = "A few-shot text classifier, and a companion to the PARCUS paper."
    parser = _Parser(prog="parcus", description=purpose)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., None], **paths: str) -> argparse.ArgumentParser:
        subparser = choices.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        for name, meaning in paths.items():
            subparser.add_argument(name, type=_path, help=meaning)
        return subparser

    files, model = "CSV, TSV, XLSX, JSON Lines or a tool's export", "a saved or an exported model"
    fit = command(commands.fit, train=files, model="the folder to save it in")
    _add_learning(fit)
    _add_reading(fit, with_labels=True)
    source, output = f"{files}; - is JSON Lines on standard input", "a .csv, .xlsx or .jsonl, or -"
    predict = command(commands.predict, model=model, source=source, output=output)
    _add_reading(predict, with_labels=False)
    evaluate = command(commands.evaluate)
    evaluate.add_argument("models", nargs="+", type=_path, metavar="model", help=f"{model}, or two")
    evaluate.add_argument("test", type=_path, help=files)
    evaluate.add_argument(
        "--output", type=_path, metavar="FOLDER", help="save the evaluation there"
    )
    _add_reading(evaluate, with_labels=True)
    explain = command(commands.explain, model=model)
    explain.add_argument("text")
    export = command(commands.export, model="a saved model", folder="where to write it")
    export.add_argument("--int8", action="store_true", help="8-bit weights: smaller and quicker")
    export.add_argument("--check", type=_path, metavar="FILE", help="also check it on these texts")
    for each in (fit, evaluate, predict, explain, export):
        recall = """the share of a class to predict or review, such as '{"fraud": 0.9}'"""
        each.add_argument("--recall", help=recall)
        each.add_argument("--accuracy", type=float, help="of what passes without review (0.95)")
    for each in (evaluate, predict, explain, export):
        each.add_argument("--encoder", help="where the model's encoder is now, if it has moved")
    for each in (fit, evaluate, predict, explain):
        each.add_argument("--device", help="auto, cpu, cuda or mps")
    command(commands.init, folder="a file that you have changed there is kept")
    return parser


def _add_learning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the classifier")
    for name, meaning in LEARNING.items():
        group.add_argument(_flag(name), help=meaning, type=int if name == "random_state" else str)
    meaning = (
        "always or never fine-tune the encoder's top layers. By default they are fine-tuned "
        "if there are at least 40 labelled texts, with at most 30,000 tokens in all"
    )
    group.add_argument("--fine-tune", action=argparse.BooleanOptionalAction, help=meaning)
    group.add_argument("--unlabelled", type=_path, metavar="FILE", help="more texts of this kind")
    group.add_argument("--validation", type=_path, metavar="FILE", help="classes as in use")
    group.add_argument("--cache", action="store_const", const=True, help="keep vectors on disk")
    group.add_argument("--no-evaluation", dest="evaluation", action="store_false", help="only fit")

    group = parser.add_argument_group("what to label next")
    meaning = "write your file again as a .csv, .xlsx or .jsonl, with the texts to label on top"
    group.add_argument("--next", dest="next_file", type=_path, metavar="FILE", help=meaning)
    group.add_argument("--next-random", action="store_true", help="draw them all at random")
    group.add_argument("--next-count", type=int, metavar="N", help="how many those are (20)")


def _add_reading(parser: argparse.ArgumentParser, with_labels: bool) -> None:
    group = parser.add_argument_group("the file")
    for name, meaning in (OPENING | LABELS if with_labels else OPENING).items():
        group.add_argument(_flag(name), help=meaning, type=_names if name == "no_label" else str)
    group.add_argument("--no-markup", dest="markup", action="store_false", help="** is just text")
    if not with_labels:
        return
    meaning = "a class whose name contains the label separator; repeat it for each"
    group.add_argument("--classes", action="append", metavar="CLASS", help=meaning)
    switches = {
        "--indicator-columns": ("label_column", True, "each column of 0 and 1 is a class"),
        "--multi-label": ("multi_label", True, "every text has a list of labels"),
        "--label-from-spans": ("label_from_spans", True, "a span's name is the class"),
        "--no-label-column": ("label_column", False, "look for none"),
        "--no-highlights-column": ("highlights_column", False, "look for none"),
    }
    for flag, (name, value, meaning) in switches.items():
        group.add_argument(flag, dest=name, action="store_const", const=value, help=meaning)


if __name__ == "__main__":
    main()
