import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from parcus import ParcusClassifier, read_examples
from parcus.classifier import serving
from parcus.cli import main
from parcus.data.sample import SAMPLE_FILE

NEW = 'Nr,Comment\n01,=Rude and cold\n02,one,too many\n03,"Fresh, lovely"\n'
TEXTS = ["=Rude and cold", "Fresh, lovely"]


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "model"
    ParcusClassifier(tiny).fit(read_examples(SAMPLE_FILE)[:20]).save(folder)
    return folder


@pytest.fixture
def parcus(tmp_path, monkeypatch, capsys, own_cache):
    """Runs the command in a folder with `new.csv`, and gives its code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "new.csv").write_text(NEW)

    def run(*arguments, given=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
        try:
            code = main(list(map(str, arguments))) or 0
        except SystemExit as exit:
            code = exit.code
        return code, *capsys.readouterr()

    return run


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "parcus.cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_slow():
    assert not imported_by("fit", "--help") & {"numpy", "torch", "pandas"}


def test_fit_reports_and_saves_the_librarys_model(parcus, tiny, tmp_path, own_cache):
    lines = SAMPLE_FILE.read_text().splitlines()[1:25]
    (tmp_path / "mine.csv").write_text("\n".join(["Said,Mood", *lines, "Not labelled,"]))
    options = ["--text-column", "said", "--label-column", "mood", "--descriptions", "labels"]
    code, said, errors = parcus(
        "fit", "mine.csv", "model", "--encoder", tiny, "--ignore", "the,a", *options
    )
    assert (code, errors) == (0, "") and not own_cache.exists()
    assert all(x in said for x in ("Read 25 texts", "1 unlabelled", "balanced accuracy", "  row "))
    examples = read_examples("mine.csv", text_column="said", label_column="mood")
    same = ParcusClassifier(tiny, descriptions="labels", ignore=["the", "a"]).fit(examples)
    np.testing.assert_array_equal(
        ParcusClassifier.load("model").predict_proba(TEXTS), same.predict_proba(TEXTS)
    )


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl"])
def test_a_bad_row_is_named_and_keeps_its_place(parcus, model, kind):
    code, said, errors = parcus("predict", model, "new.csv", f"out.{kind}")
    assert (code, said) == (0, "") and errors.startswith("parcus: new.csv, row 3: it has 3 cells")
    read = {"csv": pd.read_csv, "xlsx": pd.read_excel}.get(
        kind, lambda x: pd.read_json(x, lines=True)
    )
    table = read(f"out.{kind}")
    expected = ParcusClassifier.load(model).predict_proba(TEXTS)[:, 1]
    np.testing.assert_allclose(table.probability_positive[[0, 2]], expected, atol=1e-4)
    assert (
        table.error.notna().tolist()
        == table.predicted_class.isna().tolist()
        == [False, True, False]
    )
    assert table.Comment[0] == "'" * (kind == "csv") + TEXTS[0]


def test_a_pipe_and_an_export_give_the_same(parcus, model, tmp_path):
    assert "same label" in parcus("export", model, "deployed")[1]
    given = "".join(json.dumps({"id": 7, "text": text}) + "\n" for text in TEXTS)
    saved, exported = (parcus("predict", x, "-", "-", given=given)[1] for x in (model, "deployed"))
    first, second = (pd.read_json(io.StringIO(x), lines=True) for x in (saved, exported))
    pd.testing.assert_frame_equal(first, second, atol=0.002)
    assert first.id.tolist() == [7, 7]
    assert parcus("explain", "deployed", "So cold")[1] == parcus("explain", model, "So cold")[1]
    assert "torch" not in imported_by("predict", "deployed", "new.csv", "out.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict MODEL new.csv ./new.csv", "would overwrite the input"),
        ("predict MODEL new.csv out.txt", "must end in"),
        ("predict MODEL absent.csv out.csv", "There is no file"),
        ("predict nowhere new.csv out.csv", "No model in nowhere"),
        ("predict MODEL new.csv out.csv --text-column body", "Name it with --text-column"),
        ("predict MODEL new.csv out.csv --accuracy 95", "such as 0.95"),
        ("predict MODEL new.csv out.csv --encoding nonsense", "nonsense"),
        ("predict MODEL new.csv", "required: output"),
        ("fit new.csv model", "row 3"),
        ("fit new.csv new.csv", "would overwrite the input"),
        ("fit new.csv model --words refund", "must be a mapping"),
        ("export MODEL new.csv", "is a file"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(parcus, model, tmp_path, arguments, cause):
    code, _, errors = parcus(*(model if x == "MODEL" else x for x in arguments.split()))
    assert code and cause in errors and errors.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]
    assert (tmp_path / "new.csv").read_text() == NEW


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_interruption_keeps_the_old_output(parcus, model, tmp_path, monkeypatch, name):
    def interrupted(*_):
        yield [{"text": "the first"}]
        raise KeyboardInterrupt

    monkeypatch.setattr(serving, "predicted", interrupted)
    (tmp_path / name).write_text("old")
    assert parcus("predict", model, "new.csv", name)[0] == 130
    assert (tmp_path / name).read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_no_rows_give_a_header(parcus, model):
    assert parcus("predict", model, "-", "out.csv")[0] == 0
    assert pd.read_csv("out.csv").columns[0] == "predicted_class"
