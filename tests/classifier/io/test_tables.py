import csv
import io
import json
import zipfile

import openpyxl
import pytest

from parcus.classifier.io import limits
from parcus.classifier.io.log import ReadError, ReadWarning

pytestmark = pytest.mark.filterwarnings("error")
ROWS = [
    ["text", "label"],
    ['The café was **awful**; "truly", awful', "bad"],
    ["We’d <POS>go again</POS>\nand again", "good"],
    ["NA", ""],
]
EXPECTED = [
    ('The café was awful; "truly", awful', "bad", ["awful"]),
    ("We’d go again\nand again", "good", ["go again"]),
    ("NA", None, []),
]


def saved(rows=ROWS, separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
FORMS = {
    **{f"separator {mark!r}": saved(separator=mark) for mark in ",;\t|"},
    **{name: saved().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")},
    "crlf": saved().replace("\n", "\r\n"),
    "cr": saved().replace("\n", "\r"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "excel's hint": "sep=;\n" + saved(separator=";"),
    "other names": saved([[" REVIEW ", "Sentiment"], *ROWS[1:]]),
    "blank rows": saved([[], ROWS[0], ["", ""], *ROWS[1:3], [" "], ROWS[3], []]),
    "a title": 'Our reviews, "2026\n\n' + saved(separator=";"),
    "a title like a header": saved([["Reviews", ""], *ROWS]),
    "an index": saved([[i or "", *row] for i, row in enumerate(ROWS)]),
    "trailing separators": saved([[*row, "", ""] for row in ROWS]),
    "joined files": saved([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "xlsx": workbook(notes=[["read me"]], data=[["Title"], [], *([None, *row] for row in ROWS)]),
    "json lines": OBJECTS,
    "json lines, mixed case": [{"Text": ROWS[1][0], "LABEL": "bad"}, *OBJECTS[1:]],
    "a json list": json.dumps(OBJECTS, indent=1),
    "wrapped json": json.dumps({"data": OBJECTS}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(read, form):
    assert read(FORMS[form]) == EXPECTED


@pytest.mark.parametrize(
    "cell",
    ["COLD; rude", "cold, rude", "cold|rude", '["cold", "rude"]', "['cold', 'rude']", "0-4; 11-15"]
    + [
        "[[0, 4], [11, 15]]",
        "[(0, 5), (10, 15)]",
        "(0, 4), (11, 15)",
        "**cold** soup, **rude** man",
    ]
    + ['[{"start": 0, "end": 4}, "rude"]'],
)
def test_highlights_as_phrases_or_offsets(read, cell):
    rows = [["text", "label", "Highlights"], ["cold soup, rude man", "bad", cell]]
    assert read(saved(rows)) == [("cold soup, rude man", "bad", ["cold", "rude"])]


@pytest.mark.parametrize("cell", ["4-8", "5-9"])
def test_offsets_survive_a_change_of_line_ends(read, cell):
    assert read(f'text,label,spans\r\n"was\r\ncold soup",x,{cell}\r\n')[0][2] == ["cold"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["3", "7.0", ""], [3, 7, None]),
        (["TRUE", "false"], [True, False]),
        (["007", "7"], ["007", "7"]),
        (["Good", "good ", "good", "None"], ["good", "good", "good", "None"]),
        (["0", "unlabeled", "Unlabelled", "N/A", "NaN", "1"], [0, None, None, None, None, 1]),
        (["-1", "-1", "-1", "1"], [-1, -1, -1, 1]),
    ],
)
def test_labels_are_typed_and_spelt_one_way(read, cells, labels):
    rows = [["text", "label"], *(["t", cell] for cell in cells)]
    for content in (saved(rows), workbook(data=rows)):
        assert [repr(label) for _, label, _ in read(content)] == list(map(repr, labels))


def test_typed_files(read):
    assert [x[0] for x in read('text\nno, not again\n"a ""b"""\n')] == ["no, not again", 'a "b"']
    assert [x[0] for x in read('text\tlabel\n"so\ta\ngood"\tb\n')] == ['"so', 'good"']
    assert read('label, text\nbad, "cold, wet"') == [("cold, wet", "bad", [])]
    assert read(workbook(data=[["text"], [12]])) == [("12", None, [])]


def test_arguments_settle_what_is_open(read):
    assert read("a:b\n**x:1", text_column="A", label_column="b", separator=":", markup=False) == [
        ("**x", 1, [])
    ]
    assert read("text\nужасно".encode("cp1251"), encoding="cp1251")[0][0] == "ужасно"
    assert read(workbook(a=ROWS[:2], b=ROWS), sheet="b") == EXPECTED
    row = {"text": "🙂 awful food", "label": "x", "highlights": [[3, 8]]}
    assert read([row], offsets="utf-16")[0][2] == ["awful"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,a\ncold, wet,b\n", "row 3: it has 3 cells"),
        ("text,label\na,x\nb,y\ngood, but dear\n", "row 4: the label ' but dear'"),
        ('text,label\n"open,a\nfine,b\n', "row 2: a quotation mark"),
        ("text,label\n<POS>cold</NEG>,a\n", "row 2: the tag </NEG>"),
        ("text,label,spans\ncold,a,2-9\n", "row 2: .* outside"),
        ("cold soup,bad\nfine,good\n", "no text column.*text_column="),
        ("review,comment\na,b\n", "could hold the text"),
        ("text,text,label\na,b,c\n", "could hold the text"),
        ("text,label\n", "no rows"),
        ("text,label\n,a\n", "no row is left"),
        ("", "empty"),
        (b"text\n\x81\x8d", "isn't text in.*encoding="),
        (workbook(a=[["text", "label"], ["cold", "=LOWER(C2)"]]), "row 2: .*never computed"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (workbook(a=ROWS)[:-40], "damaged"),
        (workbook(a=ROWS, b=ROWS), "sheet="),
        ('{"text": "a"}\n{"text": "b', "row 2: .*cut short"),
        ([{"text": "a"}, 5], "row 2: 5 should be an object"),
        ([{"text": ["a"]}], "row 1: the text is"),
        ([{"text": "a", "parcus_format": 4}], "format 4.*Upgrade"),
        ("[" * 100_000, "nested deeper"),
        ('{"text": "a", "x": ' + "[" * 60 + "]" * 60 + "}", "nested deeper"),
        ("text\n" + "a" * (limits.TEXT_CHARACTERS + 1), "row 2: a text is longer"),
        ([{"text": "a" * (limits.TEXT_CHARACTERS + 1)}], "row 1: a text is longer"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(ReadError, match=f"mine.*{message}"):
        read(content)


def test_large_files_are_refused_unread(read, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 3000)
    for content in (" " * 3000, packed.getvalue()):
        with pytest.raises(ReadError, match="more than the limit"):
            read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label,highlights\ncold,a,warm\n", r"its text lacks: row 2 \('warm'\)"),
        ("text,label\ncold,a\n,b\n", "lack of a text: row 3"),
        ("text,verdict\ncold,a\n", "No labels.*label_column="),
        ("text,label\ncold,a\nwet\n", "Fewer cells.*row 3"),
        ("text,label\nso **cold,a\n", "never closed as text: row 2"),
        ("text\nzły".encode("cp1250"), "read as cp1252.*encoding="),
        ("text,label\na,-1\nb,0\nc,1\n", "Took '-1' as a class"),
        ("text,label\ncold,1\nTotal,1\n", "totals: row 3"),
        ("text,label\na,bad\nb,bad\nc,good\nd,good\ne,godo\n", r"typing error: row 6 \('godo'\)"),
        ([{"text": "🙂 awful food", "label": "x", "highlights": [[3, 8]]}], "utf-16"),
    ],
)
def test_a_doubt_is_a_warning_and_in_the_report(read, content, message):
    with pytest.warns(ReadWarning, match=message) as caught:
        read(content)
    assert read.report.startswith("Read ") and str(caught[0].message)[-20:] in read.report


def test_cp1252_is_read_and_named(read):
    with pytest.warns(ReadWarning, match="cp1252"):
        assert read(saved().encode("cp1252")) == EXPECTED


@pytest.mark.parametrize("text", ["½ \u200b", "ÉÉÉ \x01", "it says charset=cp1252 é", "🙂🙂😡"])
def test_valid_utf_8_is_never_taken_for_another_encoding(read, text):
    assert read(f"text\n{text}\n")[0][0] == text


@pytest.mark.parametrize(
    "text",
    ["why is 2**3 not 3**2", "def f(**kwargs): return g(**kwargs)", "f(**a, **b)", "a ** b", "**"]
    + ["(a)**2 + b**2", "src/**/a/**/b"],
)
def test_stars_of_code_and_sums_stay_text(read, text):
    assert read(saved([["text", "label"], [text, "x"]])) == [(text, "x", [])]


def test_stars_mark_words_in_a_script_without_spaces(read):
    assert read("text,label\n菜**很难吃**了,x") == [("菜很难吃了", "x", ["很难吃"])]


def test_a_merged_label_stands_in_each_of_its_rows(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Title"], ["text", "label"], ["a", "x"], ["b"], ["c"], ["d"]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B5")
    book.save(file)
    assert [label for _, label, _ in read(file.getvalue())] == ["x", "x", "x", None]


def test_nothing_is_said_of_labels_that_nobody_asked_for(read):
    read("id,text\n1,cold")
    read("text,label,shop\ncold,a,b", label_column=False)
    assert read.report == "Read 1 texts from mine.csv (format: table).\nTook the text from 'text'."


@pytest.mark.parametrize(("mark", "kept"), [("-1", -1), ("None", "None")])
def test_a_label_that_may_mean_none_is_not_guessed_at(read, mark, kept):
    content = saved([["text", "label"], *[["t", label] for label in [0, 0, 1, 1] + [mark] * 12]])
    with pytest.raises(ReadError, match=r"12 rows .* no_label=\['.*no_label=\[\]"):
        read(content)
    assert [label for _, label, _ in read(content, no_label=[kept])][3:5] == [1, None]
    assert read(content, no_label=[])[-1][1] == kept


@pytest.mark.parametrize("heading", ["**Customer message**\n", "**Customer message**: "])
def test_a_bold_heading_in_every_class_is_no_highlight(read, heading):
    rows = [[f"{heading}**cold** soup", "bad"], [f"{heading}so **fresh**", "good"]]
    assert [marks for *_, marks in read(saved([["text", "label"], *rows]))] == [["cold"], ["fresh"]]


def test_a_word_may_be_highlighted_in_every_class(read):
    rows = [["**not** good", "bad"], ["**not** bad", "good"]]
    assert [marks for *_, marks in read(saved([["text", "label"], *rows]))] == [["not"], ["not"]]


def test_bare_quotation_marks_in_a_tsv_join_no_rows(read):
    with pytest.warns(ReadWarning, match="Fewer cells"):
        found = read('text\tlabel\n"so cold\ta\nno label\nit is 12"\tb\n')
    assert found == [('"so cold', "a", []), ("no label", None, []), ('it is 12"', "b", [])]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    with pytest.raises(ReadError, match="row 4: it has 3 cells"):
        read('text,label\n"one\ntwo\nthree",a\n\ncold, wet,b\n')


def test_fasttexts_lines(read):
    found = read("__label__billing wrong invoice\n__label__billing __label__urgent now, please\n")
    assert found == [
        ("wrong invoice", ("billing",), []),
        ("now, please", ("billing", "urgent"), []),
    ]


def test_classes_that_are_numbers_are_counted_readably(read):
    read("text,label\na,0\nb,0\nc,1")
    assert "2 labelled 0, 1 labelled 1" in read.report
