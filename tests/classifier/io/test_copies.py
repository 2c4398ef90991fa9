"""A file that parcus writes gives the same examples back, and holds no formula."""

import csv
import json
import re
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parcus import Example, read_examples
from parcus.classifier.io.copies import check_nothing_is_lost, write_copy

pytestmark = pytest.mark.filterwarnings("ignore::parcus.classifier.io.log.ReadWarning")
PIECES = st.sampled_from([*"'=+-@\t\n,;\" ", "**", "<POS>", "cold", "é", "🙂", "1"])
TEXTS = st.lists(PIECES, max_size=5).map(lambda pieces: "".join(pieces) + " soup")
LABELS = st.sampled_from(["+", "-", "=a", "'@b", "bad", None])
ROWS = st.lists(
    st.tuples(TEXTS, LABELS, st.booleans()), min_size=1, max_size=5, unique_by=lambda x: x[0]
)


def cells_of(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [cell for row in csv.reader(file) for cell in row]
    rows = openpyxl.load_workbook(path).active.rows
    return [cell.value for row in rows for cell in row if cell.data_type == "f"]


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("form", ["table", "doccano"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=ROWS)
def test_the_same_examples_come_back_twice(tmp_path, kind, form, rows):
    key, options = ("highlights" if form == "table" else "entities"), {"no_label": []}
    options |= {"markup": False} if form == "table" else {}
    records = [
        {
            "text": text,
            "label": label,
            key: [[len(text) - 4, len(text), "x"]] * marked,
            "note": "=A1",
        }
        for text, label, marked in rows
    ]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, records)))
    examples = read_examples(tmp_path / "mine.jsonl", format=form, offsets="code-points", **options)
    copy = examples
    for name in ("first", "second"):
        write_copy(copy, path := tmp_path / f"{name}.{kind}", to_label={examples[0].text: "random"})
        copy = read_examples(path, **options)
        assert copy == examples
        assert form != "table" or {record["note"] for record in copy.records.values()} == {"=A1"}
        assert kind == "jsonl" or not any(re.match(r"\s*[-=+@]", cell) for cell in cells_of(path))


@pytest.fixture
def copy_of(tmp_path):
    def copy_of(content, changed=None, **options):
        (tmp_path / "mine.csv").write_text(content)
        examples = read_examples(tmp_path / "mine.csv", **options)
        write_copy(examples, tmp_path / "next.csv", changed, {examples[-1].text: "uncertain"})
        return examples, tmp_path / "next.csv"

    return copy_of


def retype(path, old, new):
    text = path.read_text("utf-8-sig")
    assert old in text
    path.write_text(text.replace(old, new))


def test_labels_that_are_typed_into_class_columns_train(copy_of):
    _, path = copy_of("text,food,price\na,1,0\nb,,\n")
    retype(path, "b,,", "b,0,1")
    assert [(x.label, x.is_sampled) for x in read_examples(path)] == [
        (("price",), False),
        (("food",), True),
    ]


def test_an_answer_goes_into_the_class_columns(copy_of):
    answer = Example("b\nc", ("price", "staff"), ((2, 3),))
    content, options = "one,two,food,price\na,,1,0\nb,c,,\n", {"text_column": ["one", "two"]}
    _, path = copy_of(content, {answer.text: answer}, **options)
    assert read_examples(path, **options) == [answer, Example("a", ("food",))]


def test_the_users_own_drawn_column_and_separator_are_kept(copy_of):
    _, path = copy_of("text;label;drawn\na;x;in May\nb;;in June\n")
    assert path.read_text("utf-8-sig").splitlines()[1] == "b;;in June;uncertain"
    retype(path, "new_drawn", "New_Drawn")
    assert [example.is_sampled for example in read_examples(path)] == [False, True]


def test_a_copy_that_the_previous_release_wrote_opens(read):
    content = "text,label,highlights,drawn\n'@bob so cold,'+,\"[[9, 13]]\",uncertain\n"
    assert read(content) == [("@bob so cold", "+", ["cold"])]


def test_an_apostrophe_in_a_file_that_is_not_ours_stays(read):
    assert read("text,label\n'@bob said',a")[0][0] == "'@bob said'"


@pytest.mark.parametrize(
    ("old", "new"),
    [("b,,", "b,y,"), ("b,,", "b,,check"), ("a,x", "a,y"), ("b,", "**b**,"), ("text", "q")],
)
def test_nothing_that_was_typed_is_replaced(copy_of, old, new):
    examples, path = copy_of("text,label,note\na,x,\nb,,\n")
    check_nothing_is_lost(examples, path)
    retype(path, old, new)
    with pytest.raises(FileExistsError, match="next.csv.*Fit on that file"):
        check_nothing_is_lost(examples, path)


def test_a_copy_may_be_replaced_once_its_labels_are_in_the_training_file(copy_of):
    examples, path = copy_of("text,label\na,x\nb,\n")
    retype(path, "b,,", "b,y,")
    examples[1] = replace(examples[1], label="y")
    check_nothing_is_lost(examples, path)
    assert read_examples(path)[0].label == "y"
