import datetime
import io
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from parcus import Example, ParcusClassifier, read_examples
from parcus.classifier import predictions
from parcus.classifier.cli import main
from parcus.classifier.io.writing import OutputRow
from parcus.classifier.plus import tuning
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
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "parcus.classifier.cli",
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_slow():
    assert not imported_by("fit", "--help") & {"numpy", "torch", "pandas"}


def test_the_documented_limits_of_fine_tuning_are_the_real_ones(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    guide = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    most_tokens = tuning.TOKEN_BUDGET // tuning.FEWEST_EPOCHS
    limits = (
        rf"{tuning.FEWEST_TEXTS} (distinct )?labelled texts, [^.]*at most {most_tokens:,} tokens"
    )
    for text in (capsys.readouterr().out, ParcusClassifier.__doc__, guide):
        assert re.search(limits, " ".join(text.split()))


def test_fit_reports_and_saves_the_librarys_model(parcus, tiny, tmp_path, own_cache):
    lines = SAMPLE_FILE.read_text().splitlines()[1:25]
    (tmp_path / "mine.csv").write_text("\n".join(["Said,Mood", *lines, "Not labelled,"]))
    options = ["--text-column", "said", "--label-column", "mood", "--descriptions", "labels"]
    code, said, errors = parcus(
        "fit", "mine.csv", "model", "--encoder", tiny, "--ignore", "the,a", *options
    )
    assert (code, errors) == (0, "") and not own_cache.exists()
    assert all(x in said for x in ("Read 25 texts", "1 unlabelled", "macro-F1", "Suspect labels"))
    examples = read_examples("mine.csv", text_column="said", label_column="mood")
    same = ParcusClassifier(tiny, descriptions="labels", ignore=["the", "a"]).fit(examples)
    np.testing.assert_array_equal(
        ParcusClassifier.load("model").predict_proba(TEXTS), same.predict_proba(TEXTS)
    )
    assert parcus("predict", "model", "mine.csv", "out.csv")[0] == 0  # it knows the column


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl"])
def test_a_bad_row_is_named_and_keeps_its_place(parcus, model, kind):
    code, said, errors = parcus("predict", model, "new.csv", f"out.{kind}")
    assert (code, said) == (0, "") and errors.startswith("parcus: new.csv, row 3: it has 3 cells")
    read = {"csv": pd.read_csv, "xlsx": partial(pd.read_excel, engine="openpyxl")}.get(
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
        ("predict MODEL new.csv nodir/../new.csv", "would overwrite the input"),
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
        yield [OutputRow({"text": "the first"}, {})]
        raise KeyboardInterrupt

    monkeypatch.setattr(predictions, "predicted", interrupted)
    (tmp_path / name).write_text("old")
    assert parcus("predict", model, "new.csv", name)[0] == 130
    assert (tmp_path / name).read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_no_rows_give_a_header(parcus, model):
    assert parcus("predict", model, "-", "out.csv")[0] == 0
    assert pd.read_csv("out.csv").columns[0] == "predicted_class"


def test_a_workbooks_cells_keep_their_types_and_formats(parcus, model):
    book, day = openpyxl.Workbook(), datetime.datetime(2026, 5, 4)
    book.active.append(["text", "price", "day", "paid", "zip"])
    book.active.append(["cold", 12.5, day, True, 501])
    book.active["E2"].number_format = "00000"
    book.save("new.xlsx")
    assert parcus("predict", model, "new.xlsx", "out.xlsx")[0] == 0
    cells = openpyxl.load_workbook("out.xlsx").active[2][:5]
    assert [cell.value for cell in cells] == ["cold", 12.5, day, True, 501]
    assert cells[3].value is True and cells[4].number_format == "00000"


def test_a_cell_too_long_for_a_workbook_is_named_before_any_work(parcus, tmp_path):
    (tmp_path / "long.csv").write_text("text\nfine\n" + "a" * 40_000)
    code, _, errors = parcus("predict", "no-model", "long.csv", "out.xlsx")
    assert code and "row 3 doesn't fit" in errors


def test_labels_that_the_output_cannot_show_cost_no_model(parcus, tiny, tmp_path, monkeypatch):
    lines = SAMPLE_FILE.read_text().replace("negative", "плохо").splitlines()[:9]
    (tmp_path / "mine.csv").write_text("\n".join(lines), "utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert parcus("fit", "mine.csv", "model", "--encoder", tiny)[0] == 0
    assert "плохо" in ParcusClassifier.load("model").classes_


def test_the_texts_to_label_next_go_to_a_file_that_trains_again(parcus, tiny, tmp_path):
    header, *lines = SAMPLE_FILE.read_text().splitlines()[:41]
    unlabelled = [line.rpartition(",")[0] + "," for line in lines[12:]]
    (tmp_path / "mine.csv").write_text("\n".join([header, *lines[:12], *unlabelled]))
    options = ["--encoder", tiny, "--next", "next.csv", "--next-count", "6"]
    assert parcus("fit", "mine.csv", "model", *options)[0] == 0
    table = pd.read_csv("next.csv")
    assert table.drawn[:6].tolist() == ["random", "uncertain"] * 3 and len(table) == 40
    assert table.label[:6].isna().all() and table.drawn.count() == 6
    table.loc[:5, "label"] = "positive"
    table.to_csv("next.csv", index=False)
    said = parcus("fit", "next.csv", "model", "--encoder", tiny)[1]
    assert "Tested on 15 labelled texts" in said and "not drawn at random (3)" in said


def test_advice_names_the_commands_options(parcus, tmp_path):
    (tmp_path / "mine.csv").write_text("text,label\n<POS>cold,bad")
    assert "pass --no-markup if" in parcus("fit", "mine.csv", "model")[2]


def test_labels_that_were_typed_into_the_next_file_are_not_overwritten(parcus, tiny, tmp_path):
    (tmp_path / "mine.csv").write_text("text\n@cold\nrude\nfresh\nlovely\n")
    command = ["fit", "mine.csv", "model", "--encoder", tiny, "--next", "next.csv"]
    assert parcus(*command)[0] == parcus(*command)[0] == 0 and not (tmp_path / "model").exists()
    table = pd.read_csv("next.csv")
    assert table.drawn.tolist() == ["random"] * 4
    table.assign(label=list("+-+-")).to_csv("next.csv", index=False)
    typed = (tmp_path / "next.csv").read_bytes()
    code, _, errors = parcus(*command)
    assert code and "next.csv, row 2" in errors and (tmp_path / "next.csv").read_bytes() == typed
    assert "@cold" in [example.text for example in read_examples("next.csv")]


def test_predictions_keep_the_inputs_separator(parcus, model, tmp_path):
    (tmp_path / "new.csv").write_text("id;text\n1;cold, wet\n")
    assert parcus("predict", model, "new.csv", "out.csv")[0] == 0
    assert pd.read_csv("out.csv", sep=";").text[0] == "cold, wet"


def test_a_new_sign_off_is_named(parcus, model, tmp_path, sample):
    for ending, is_named in (("", False), (" Kind regards, Acme", True)):
        pd.DataFrame({"text": [x.text + ending for x in sample.test]}).to_csv("new.csv")
        errors = parcus("predict", model, "new.csv", "out.csv")[2]
        assert ("unlike the training texts" in errors) == is_named
    assert "--ignore 'kind,regards,acme'" in errors


def test_fit_says_when_it_drops_the_descriptions(parcus, tiny):
    command = ["fit", SAMPLE_FILE, "model", "--encoder", tiny, "--no-evaluation"]
    assert "replaced" not in parcus(*command, "--descriptions", "labels")[1]
    assert "replaced had --descriptions" in parcus(*command)[1]


@pytest.mark.parametrize(("kind", "rows"), [("xlsx", 5_000), ("csv", 90_000)])
def test_a_full_disk_is_one_line_and_keeps_the_earlier_file(tmp_path, kind, rows):
    (tmp_path / f"out.{kind}").write_text("earlier")
    script = f"""
import resource, signal
from parcus.classifier import cli, commands
from parcus.classifier.io.writing import write_table, pd
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
def init(folder):
    write_table(pd.DataFrame({{"text": ["a"] * {rows}}}), "out.{kind}")
commands.init = init
cli.main(["init", "."])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (
        done.returncode and done.stderr == f"parcus: Could not write out.{kind}: File too large.\n"
    )
    assert (tmp_path / f"out.{kind}").read_text() == "earlier" and len([*tmp_path.iterdir()]) == 1


def write_labelled(path, examples, swap=False):
    names = ("positive", "negative") if swap else ("negative", "positive")
    rows = [(x.text, None if x.label is None else names[x.label]) for x in examples]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False)


def test_evaluate_scores_a_saved_model_and_compares_two(parcus, sample):
    texts = [example.text for example in sample.train[:20]]
    for name, classes in (("right", ("negative", "positive")), ("wrong", ("positive", "negative"))):
        labels = [classes[example.label] for example in sample.train[:20]]
        ParcusClassifier().fit(texts, labels).save(name)
    write_labelled("test.csv", sample.test)
    accuracy = ParcusClassifier.load("right").score(read_examples("test.csv"))

    code, said, _ = parcus("evaluate", "right", "test.csv", "--output", "kept")
    assert code == 0 and said.startswith(f"Accuracy: {accuracy:.0%} (")
    assert pd.read_csv("kept/scores.csv").estimate[0] == pytest.approx(accuracy, abs=1e-4)
    assert pd.read_csv("kept/review.csv").texts.iloc[-1] == len(sample.test)

    said = parcus("evaluate", "wrong", "right", "test.csv")[1]
    assert said.startswith(f"Accuracy: right is better, at {200 * accuracy - 100:+.1f} points")
    assert "not clearly different" in parcus("evaluate", "right", "right", "test.csv")[1]
    assert parcus("evaluate", "right", "new.csv", "--no-label-column")[0] == 1


def test_fit_saves_an_evaluation_without_texts_and_withdraws_its_promise(parcus, tiny, sample):
    quota = [x for label in (0, 1) for x in [y for y in sample.train if y.label == label][:6]]
    write_labelled("mine.csv", quota + [Example(x.text) for x in sample.test])
    said = parcus("fit", "mine.csv", "model", "--encoder", tiny)[1]
    assert [line.split(":")[0] for line in said.splitlines()[:3]] == ["Accuracy", "Review", "Next"]
    report = Path("model/evaluation/report.html").read_text()
    assert "withheld" in report and not any(x.text in report for x in quota)
    assert "don't look drawn at random" in parcus("predict", "model", "mine.csv", "out.csv")[2]

    said = parcus("fit", "mine.csv", "model", "--encoder", tiny, "--no-evaluation")[1]
    assert "Accuracy" not in said and not list(Path("model/evaluation").iterdir())
