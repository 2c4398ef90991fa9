"""A file to predict, row by row."""

import io
import json

import pandas as pd
import pytest

from parcus import read_examples
from parcus.classifier.io import limits
from parcus.classifier.io import rows as row_source
from parcus.classifier.io.log import ReadError
from parcus.classifier.io.texts import TextReader

TEXTS = ["Café, **cold**", 'a "fine"\nday', "NA"] * 40
TABLE = pd.DataFrame({"Nr": range(len(TEXTS)), "Review": TEXTS})
LINES = TABLE.to_json(orient="records", lines=True, force_ascii=False)
FILES = {
    "clean.csv": TABLE.to_csv(index=False).encode(),
    "titled.csv": ("May's reviews\r\n\r\n" + TABLE.to_csv(index=False, sep=";")).encode("cp1252"),
    "excel.csv": ("sep=|\n" + TABLE.to_csv(index=False, sep="|")).encode("utf-8-sig"),
    "unicode.txt": TABLE.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "lines.jsonl": LINES.encode(),
    "windows.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "list.json": TABLE.to_json(orient="records", indent=1).encode(),
}


def rows(tmp_path, content, name="new.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [row for batch in TextReader(**options).from_file(tmp_path / name) for row in batch]


@pytest.mark.filterwarnings("ignore::parcus.classifier.io.log.ReadWarning")
@pytest.mark.parametrize("name", FILES)
def test_it_agrees_with_the_whole_reader(name, tmp_path, monkeypatch):
    monkeypatch.setattr(row_source, "HEAD_BYTES", 600)
    found, whole = rows(tmp_path, FILES[name], name), read_examples(tmp_path / name)
    assert [(x.number, x.text) for x in found] == [
        (n, x.text) for n, x in zip(whole.rows, whole, strict=True)
    ]
    assert [row.record for row in found] == list(whole.records.values())
    assert found[0].text == "Café, cold"


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl"])
def test_the_limit_on_a_files_size_does_not_bind_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    monkeypatch.setattr(row_source, "HEAD_BYTES", 600)
    assert len(rows(tmp_path, FILES[name], name)) == len(TEXTS)


def test_a_bad_row_of_a_table_costs_no_other(tmp_path):
    found = rows(
        tmp_path, 'id,text\n1,"never closed\n2,fine\n3,one,too many\n4,"so, good"\n5,"open'
    )
    assert [(x.number, x.text) for x in found if not x.fault] == [(3, "fine"), (5, "so, good")]
    assert [x.number for x in found if x.fault] == [2, 4, 6]


def test_a_late_row_in_another_encoding_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(row_source, "HEAD_BYTES", 40)
    *good, bad = rows(tmp_path, b"id,text\n" + b"1,plain text\n" * 9 + b"2,caf\xe9\n")
    assert "encoding=" in bad.fault and not any(row.fault for row in good)


def test_a_bad_line_of_json_costs_no_other(tmp_path):
    bad = ['{"text": "cut', "[1]", '{"id": 1}', '{"text": null}', '{"text": ["a"]}', "[" * 9999]
    content = "\n".join([*bad, "", json.dumps({"text": "fine"})])
    piped = [x for batch in TextReader().from_pipe(io.BytesIO(content.encode())) for x in batch]
    assert piped == rows(tmp_path, content, "new.jsonl")
    assert [(x.number, x.text) for x in piped if not x.fault] == [(8, "fine")] and len(piped) == 7


@pytest.mark.parametrize("content", ["a,b\n1,2\n", '{"a": 1}\n{"a": 2}\n', ""])
def test_a_file_without_texts_is_refused_whole(content, tmp_path):
    with pytest.raises(ReadError, match="no text column|empty"):
        rows(tmp_path, content)


def test_a_last_text_that_reads_like_a_total_is_a_row(tmp_path):
    for content in ("text\ncold\nTotal\n", "text,id\ncold,1\nTotal,2\n"):
        assert [row.text for row in rows(tmp_path, content)] == ["cold", "Total"]


@pytest.mark.parametrize("head", [20, 2**20])
def test_a_wrapped_list_gives_its_items(tmp_path, monkeypatch, head):
    monkeypatch.setattr(row_source, "HEAD_BYTES", head)
    content = '{"data": [\n{"text": "a"},\n{"text": "b"}\n]}'
    assert [(x.number, x.text) for x in rows(tmp_path, content, "new.json")] == [(1, "a"), (2, "b")]


def test_no_other_field_stands_in_for_a_missing_text(tmp_path):
    first, second = rows(tmp_path, '{"comment": "mine"}\n{"text": "a"}', "new.jsonl")
    assert "no 'text'" in first.fault and second.text == "a"


def test_a_line_past_the_limit_is_one_bad_row(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 100)
    monkeypatch.setattr(row_source, "HEAD_BYTES", 50)
    content = json.dumps({"text": "a " * 999}) + '\n{"text": "fine"}'
    long, short = rows(tmp_path, content, "new.jsonl")
    assert "longer than the limit" in long.fault and (short.number, short.text) == (2, "fine")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Łukasz", "cp1250"), ("Příliš studená večeře", "cp1250"), ("Суп был холодный", "cp1251")],
)
def test_an_unsure_encoding_is_refused_until_it_is_named(tmp_path, text, encoding):
    content = f"text,name\nThe soup was cold,{text}\n".encode(encoding)
    with pytest.raises(ReadError, match="encoding="):
        rows(tmp_path, content)
    assert rows(tmp_path, content, encoding=encoding)[0].record["name"] == text


def test_the_column_of_the_training_file_is_taken_where_it_exists(tmp_path):
    assert rows(tmp_path, "comment,Sent\na,b", usual_text="sent")[0].text == "b"
    assert rows(tmp_path, "comment,other\na,b", usual_text="sent")[0].text == "a"


def test_label_studios_tasks_give_their_texts(tmp_path):
    tasks = json.dumps([{"id": 1, "data": {"opinion": "**cold**"}}])
    assert rows(tmp_path, tasks, "tasks.json")[0].text == "**cold**"
