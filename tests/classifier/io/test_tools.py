import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parcus.classifier.io.log import ReadError, ReadWarning
from parcus.classifier.io.spans import from_utf_16

TEXT = "🙂 awful food"
AWFUL = (TEXT, "bad", ["awful"])


def choice(label, question="mood", **more):
    return {"type": "choices", "from_name": question, "value": {"choices": [label], **more}}


def span(start, end, text):
    return {"type": "labels", "value": {"start": start, "end": end, "text": text, "labels": ["x"]}}


def task(*answers, text=TEXT, key="annotations"):
    annotations = [{"was_cancelled": x is None, "result": x or [choice("no")]} for x in answers]
    return {"id": 1, "data": {"id": 4, "opinion": text}, key: annotations}


@given(st.text("a é🙂𝒳\n"), st.data())
def test_utf_16_offsets_convert_exactly(text, data):
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    units = tuple(len(text[:edge].encode("utf-16-le")) // 2 for edge in (start, end))
    assert from_utf_16(text, units) == (start, end)


def test_half_an_emoji_is_taken_whole():
    assert from_utf_16("🙂🙂a", (1, 3)) == (0, 2)


@pytest.mark.parametrize("mark", [(2, 7, "awful"), (3, 8, "awful"), (2, 9, " awful ")])
@pytest.mark.parametrize("key", ["annotations", "completions"])
def test_label_studio(read, mark, key):
    results = [choice("bad"), span(*mark), choice("x", "r", start=2), {"type": "relation"}]
    tasks = [task(results, None, key=key), task(text="unseen", key=key)]
    with pytest.warns(ReadWarning, match="'choices on a span'.*'relation'"):
        assert read(json.dumps(tasks)) == [AWFUL, ("unseen", None, [])]
    assert "cancelled annotation: row 1" in read.report


def test_label_studio_quotes_are_compared_loosely(read):
    tasks = [task([choice("a"), span(0, 9, "so\\nso so")], text="so\nso  so!")]
    assert read(json.dumps(tasks))[0][2] == ["so\nso  so"]
    with pytest.raises(ReadError, match="row 1: the highlight 'nice'"):
        read(json.dumps([task([span(2, 6, "nice")])]))


def test_the_majority_wins_and_a_tie_is_reported(read):
    bad, good = [choice("bad"), span(2, 7, "awful")], [choice("good"), span(8, 12, "food")]
    with pytest.warns(ReadWarning, match="tied: row 2"):
        assert read(json.dumps([task(good, bad, bad), task(good, bad)])) == [
            AWFUL,
            (TEXT, None, []),
        ]


def test_several_questions_need_a_choice(read):
    content = json.dumps([task([choice("bad"), choice("food", "topic")])])
    with pytest.raises(ReadError, match="'mood', 'topic'.*label_column="):
        read(content)
    assert read(content, label_column="mood")[0][1] == "bad"


def test_label_studio_flat_rows(read):
    marks = [span(3, 8, "awful")["value"]]
    rows = [
        {"id": 1, "annotation_id": i, "annotator": i, "text": TEXT, "mood": mood, "label": marks}
        for i, mood in enumerate(["good", "bad", {"choices": ["bad"]}])
    ]
    assert read(json.dumps(rows)) == [AWFUL]


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "cats": ["bad"], "entities": [[3, 8, "x"]]},
        {"data": TEXT, "cats": ["bad"], "entities": [{"start_offset": 3, "end_offset": 8}]},
    ],
)
def test_doccano(read, row):
    assert read([row, row | {"cats": [], "entities": []}]) == [AWFUL, (TEXT, None, [])]


def test_doccano_with_classes_or_spans_alone(read):
    assert read([{"id": 1, "text": "**a**", "label": ["bad"]}]) == [("**a**", "bad", [])]
    rows = [{"id": 1, "text": TEXT, "label": [[3, 8, "bad"]]}]
    with pytest.warns(ReadWarning, match="label_from_spans"):
        assert read(rows) == [(TEXT, None, ["awful"])]
    assert read(rows, label_from_spans=True) == [AWFUL]


def test_prodigy_choices(read):
    options = [{"id": 7, "text": "good"}, {"id": 0, "text": "bad"}]
    rows = [
        {"text": TEXT, "accept": [0], "answer": "accept", "spans": [{"start": 2, "end": 7}]},
        {"text": "b", "accept": [7], "answer": "reject"},
        {"text": "c", "accept": [7], "answer": "ignore"},
        {"text": "d", "accept": ["good"], "answer": "accept"},
    ]
    assert read([row | {"options": options} for row in rows]) == [AWFUL, ("d", "good", [])]


def test_in_a_binary_prodigy_task_reject_is_the_negative_class(read):
    rows = [{"text": x, "label": "SPAM", "answer": x} for x in ("accept", "reject", "ignore")]
    assert read(rows) == [("accept", "SPAM", []), ("reject", "not SPAM", [])]


def flat(data, answers, **more):
    """A row of JSON-MIN, in Label Studio's order."""
    return {"text": TEXT, **data, "id": 1, **answers, "annotator": 1, "annotation_id": 1, **more}


def test_a_tasks_own_data_never_becomes_the_class(read):
    data, marks = {"category": "lunch", "source": "web"}, [span(3, 8, "awful")["value"]]
    assert read([flat(data, {"mood": "bad", "label": marks}, agreement=100)]) == [AWFUL]
    with pytest.warns(ReadWarning, match="spans but no classes"):
        assert read([flat(data, {"label": marks})])[0][1] is None
    table = "agreement,annotation_id,annotator,category,id,mood,text\n100,1,1,lunch,1,bad,cold\n"
    with pytest.raises(ReadError, match=r"\['category', 'mood'\].*label_column="):
        read(table)
    assert read(table, label_column="mood") == [("cold", "bad", [])]
    assert read(table.replace("category,", "").replace("lunch,", "")) == [("cold", "bad", [])]


@pytest.mark.parametrize("tag", ["text", "id", "source"])
def test_to_name_names_a_tag_and_no_key(read, tag):
    one = task([choice("bad"), span(2, 7, "awful") | {"to_name": tag}])
    one["data"]["source"] = "web"
    assert read(json.dumps([one]), text_column="opinion") == [AWFUL]


def test_a_span_on_the_tasks_other_text_is_reported(read):
    one = task([choice("bad"), span(0, 5, "Lunch") | {"to_name": "title"}])
    one["data"]["title"] = "Lunch"
    with pytest.warns(ReadWarning, match="another text"):
        assert read(json.dumps([one]), text_column="opinion") == [(TEXT, "bad", [])]


@pytest.mark.parametrize(
    "value",
    [{"taxonomy": [["a"]]}, {"rating": 4}, {"start": "/p[1]", "hypertextlabels": ["x"]}],
    ids=lambda value: list(value)[-1],
)
def test_a_type_that_we_cannot_read_is_named(read, value):
    kind = list(value)[-1]
    whole = json.dumps([task([choice("bad"), {"type": kind, "value": value}])])
    for content in (whole, [flat({}, {"mood": "bad", "more": [value]})]):
        with pytest.warns(ReadWarning, match=kind):
            assert read(content) == [(TEXT, "bad", [])]


def test_a_path_in_place_of_a_text_is_refused(read):
    with pytest.raises(ReadError, match="row 1: the text is the path"):
        read(json.dumps([task([choice("bad")], text="/data/upload/3/one.txt")]))


def test_doccanos_zip_holds_a_file_for_each_annotator(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, label in {"a": "good", "b": "bad", "c": "bad"}.items():
            row = {"id": 1, "text": TEXT, "cats": [label], "entities": [[3, 8, "x"]]}
            archive.writestr(f"{name}.jsonl", json.dumps(row))
    assert read(packed.getvalue(), "export.zip") == [AWFUL]


def test_doccanos_older_annotations(read):
    marks = [
        {"label": "bad", "user": 1},
        {"label": 2, "start_offset": 3, "end_offset": 8, "user": 1},
    ]
    assert read([{"id": 1, "text": TEXT, "annotations": marks}]) == [AWFUL]


def test_doccano_may_count_graphemes(read):
    row = {"text": "👨‍👩‍👧 awful food", "cats": ["bad"], "entities": [[2, 7, "x"]]}
    assert read([row], offsets="graphemes")[0][2] == ["awful"]


def test_doccanos_joined_labels_are_never_one_class(read):
    doccanos, other = (
        "id,text,label\n1,dear,food#price\n",
        "text,label\ndear,food#price\nraw,food\n",
    )
    assert read(doccanos)[0][1] == read(other, label_separator="#")[0][1] == ("food", "price")
    with pytest.raises(ReadError, match="row 2: the label 'food#price'"):
        read(other)
    assert read(other, format="table")[0][1] == "food#price"
    assert read("id,text,label\n1,using,C#\n")[0][1] == "C#"


def test_a_matchers_span_is_no_highlight(read):
    marks = [{"start": 2, "end": 7}, {"start": 8, "end": 12, "pattern": 0}]
    assert read([{"text": TEXT, "label": "bad", "answer": "accept", "spans": marks}]) == [AWFUL]


def test_among_several_binary_questions_rejections_count(read):
    votes = [("SPAM", "accept"), ("SPAM", "reject"), ("SPAM", "reject"), ("HAM", "accept")]
    rows = [{"text": "a", "label": label, "answer": answer} for label, answer in votes]
    with pytest.warns(ReadWarning, match="rejected as often"):
        assert read(rows) == [("a", "HAM", [])]
        assert read([*rows[:3], rows[3] | {"text": "b"}])[0] == ("a", None, [])


@pytest.mark.parametrize(
    "row",
    [
        task([choice("bad"), span(2, 7, "awful")]),
        flat({}, {"mood": "bad", "label": [span(3, 8, "awful")["value"]]}),
        {"text": TEXT, "cats": ["bad"], "entities": [[3, 8, "x"]]},
        {"text": TEXT, "label": "bad", "answer": "accept", "spans": [{"start": 2, "end": 7}]},
        {"text": TEXT, "label": "bad", "highlights": [[2, 7]], "parcus_format": 1},
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_column_given_as_false_is_left_out(read, row):
    assert read([row], label_column=False) == [(TEXT, None, ["awful"])]
    assert read([row], highlights_column=False) == [(TEXT, "bad", [])]


KEYS = "text label data annotations result value type choices start end answer accept options id"
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 2, 1.5, "", "awful", "accept", "choices", "labels"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from([*KEYS.split(), "spans", "cats", "annotation_id"]), VALUES),
    st.sampled_from([None, "table", "label-studio", "doccano", "prodigy", "parcus"]),
)
def test_odd_json_is_read_or_refused_but_never_crashes(read, row, format):
    try:
        assert all(text.strip() for text, _, _ in read([{"text": TEXT} | row], format=format))
    except ReadError as error:
        assert "mine.jsonl" in str(error)


def test_a_comment_box_is_never_the_class(read):
    marks = [span(3, 8, "awful")["value"]]
    with_class = [flat({}, {"mood": "bad"}), flat({}, {"mood": "bad", "why": "it says so"})]
    spans_only = [flat({}, {"label": marks})] * 2 + [flat({}, {"label": marks, "why": "unsure"})]
    for rows in (with_class, spans_only):
        with pytest.raises(ReadError, match="'why'.*label_column="):
            read(rows)


def test_beside_spans_a_data_column_is_not_taken_for_the_class(read):
    marks = json.dumps([span(0, 4, "cold")["value"]]).replace('"', '""')
    table = f'annotation_id,annotator,id,label,product,text\n1,1,1,"{marks}",soup,cold\n'
    with pytest.raises(ReadError, match="'product'"):
        read(table)
    assert read(table, label_column=False) == [("cold", None, ["cold"])]


@pytest.mark.parametrize("metadata", [{"keywords": ["food"]}, {"label": "imported"}])
def test_doccanos_metadata_changes_nothing(read, metadata):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, label in {"a": "good", "b": "bad", "c": "bad"}.items():
            row = {"id": 1, "text": TEXT, "cats": [label], "entities": [[3, 8, "x"]]}
            archive.writestr(f"{name}.jsonl", json.dumps(row | metadata))
    assert read(packed.getvalue(), "export.zip") == [AWFUL]


def test_among_multiple_choices_none_is_an_answer(read):
    task = {"answer": "accept", "options": [{"id": "a"}], "config": {"choice_style": "multiple"}}
    rows = [task | {"text": "x", "accept": ["a"]}, task | {"text": "y", "accept": []}]
    assert read(rows) == [("x", ("a",), []), ("y", (), [])]
