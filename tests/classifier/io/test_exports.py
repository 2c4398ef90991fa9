"""Exports of surveys, literature searches and coded workbooks are read right, or refused."""

import io

import openpyxl
import pytest

from parcus.classifier.io.log import ReadError
from parcus.classifier.io.texts import TextReader

LITERATURE = (
    "Title,Abstract,Type,Decision\nOn cats,They purr,Article,in\nOn dogs,They bark,Review,out\n"
)
LITERATURE += "On fish,They swim,Article,in\n"


@pytest.mark.parametrize("separator", ",;\t")
def test_a_cell_that_reads_review_is_no_header(read, separator):
    with pytest.raises(ReadError, match=r"no text column among \['Title', 'Abstract'"):
        read(LITERATURE.replace(",", separator))


@pytest.mark.parametrize(
    "columns", [["Title", "Abstract"], "title,abstract", ("title", "abstract")]
)
def test_a_text_in_several_columns(read, columns, tmp_path):
    found = read(LITERATURE, text_column=columns, label_column="decision")
    assert found[1] == ("On dogs\nThey bark", "out", []) and len(found) == 3
    assert "the text from ['Title', 'Abstract'], and the label from 'Decision'" in read.report
    [rows] = TextReader(usual_text=["Title", "Abstract"]).from_file(tmp_path / "mine.csv")
    assert [row.text for row in rows] == [text for text, _, _ in found]


@pytest.mark.parametrize("columns", [False, True, [], "", 3, ["Title", "Absent"]])
def test_an_impossible_text_column_is_refused(read, columns):
    with pytest.raises(ValueError, match="text_column"):
        read(LITERATURE, text_column=columns)


@pytest.mark.parametrize("columns", [("Q1", "Q2"), ("Why?", "Mood")])
def test_a_survey_export_gives_only_the_answers(read, columns):
    content = 'Q1,Q2\nWhy?,Mood\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\ncold,bad\n'
    assert read(content, text_column=columns[0], label_column=columns[1]) == [("cold", "bad", [])]


def test_columns_of_0_and_1_are_classes_only_on_request_if_there_are_others(read):
    content = "text,journal,open_access,retracted\na,Nature,1,0\nb,Cell,0,1\n"
    with pytest.raises(ReadError, match="open_access.*label_column=True.*label_column=False"):
        read(content)
    assert read(content, label_column=False)[0][1] is None
    for choice in (True, ["open_access", "retracted"]):
        assert [x[1] for x in read(content, label_column=choice)] == [
            ("open_access",),
            ("retracted",),
        ]


@pytest.mark.filterwarnings("ignore:.*lack of a text")
def test_a_row_of_sums_costs_no_code(read):
    content = "text,food,price,staff\na,1,,1\nb,1,1,\nc,,,1\n"
    expected = read(content)
    assert read(content + ",2,1,2\n") == expected and expected[0][1] == ("food", "staff")
    with pytest.raises(ReadError, match="row 5: the class column 'food' has '2'"):
        read(content + "Summe,2,1,2\n")


def test_keywords_are_highlights_only_on_request(read):
    content = "text,label,Keywords\ncold soup,a,soup\n"
    assert read(content)[0][2] == [] and read(content, highlights_column="keywords")[0][2] == [
        "soup"
    ]


def test_an_option_that_contains_the_separator(read):
    content = 'text,label\na,"Billing, fees, and tax, Delivery"\nb,Delivery\n'
    with pytest.raises(ReadError, match="row 2: 'fees' only ever follows 'Billing'.*classes="):
        read(content, label_separator=",")
    found = read(content, label_separator=",", classes=["Billing, fees, and tax"])
    assert found[0][1] == ("Billing, fees, and tax", "Delivery")
    plain = 'text,label\na,"food, price"\nb,price\n'
    assert read(plain, label_separator=",")[0][1] == ("food", "price")


@pytest.mark.parametrize("code", ["-99", "-9", "999", "-99.0", "null"])
def test_a_missing_value_code_is_no_class_unless_the_user_says_so(read, code):
    content = f"text,label\na,1\nb,2\nc,{code}\nd,1\ne,2\n"
    with pytest.raises(ReadError, match="row 4: .*no_label="):
        read(content)
    assert [x[1] for x in read(content, no_label=[code.removesuffix(".0")])] == [1, 2, None, 1, 2]


def test_odd_names_stay_classes_and_large_numbers_too(read):
    assert [x[1] for x in read("text,label\na,all\nb,#help!\nc,#REF!")] == ["all", "#help!", None]
    assert [x[1] for x in read("text,label\na,98\nb,99\nc,100")] == [98, 99, 100]


def test_a_highlight_in_most_texts_of_every_class_is_kept(read):
    rows = "is **not** good,bad\n" * 3 + "is **not** bad,good\n" * 3
    assert all(marks == ["not"] for *_, marks in read(f"text,label\n{rows}"))


def test_a_hidden_sheet_is_read_only_by_name(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, header in ((book.active, "answer"), (book.create_sheet("old"), "text")):
        sheet.append([header])
        sheet.append([f"from {header}"])
    book["old"].sheet_state = "hidden"
    book.save(file)
    with pytest.raises(ReadError, match=r"no text column among \['answer'\]"):
        read(file.getvalue())
    assert read(file.getvalue(), sheet="old")[0][0] == "from text"


def test_ris_is_refused_by_name(read):
    with pytest.raises(ReadError, match="RIS.*CSV"):
        read("TY  - JOUR\nTI  - On cats\nER  - \n")


def test_a_huge_line_in_a_pipe_is_one_bad_row():
    pipe = io.BytesIO(b'{"text": "' + b"a" * 40_000_000 + b'"}\n{"text": "fine"}')
    long, short = (row for batch in TextReader().from_pipe(pipe) for row in batch)
    assert "longer than the limit" in long.fault and (short.number, short.text) == (2, "fine")
