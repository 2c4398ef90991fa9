"""Multilabel data."""

import json

import pytest

from parcus import read_examples
from parcus.classifier.io.log import ReadError, ReadWarning

TEXT = "awful food and dear"
BOTH = ("food", "price")


def labels(found):
    return [label for _, label, _ in found]


def test_lists_and_separated_cells_give_the_same_labels(read):
    listed = [{"text": "a", "label": ["price", "food"]}, {"text": "b", "label": ["food"]}]
    assert labels(read(listed)) == [BOTH, ("food",)]
    assert labels(read("text,label\na,price; food\nb,food", label_separator=";")) == [
        BOTH,
        ("food",),
    ]
    assert labels(read('text,label\na,"[""food"", ""price""]"\nb,food')) == [BOTH, ("food",)]


def test_an_empty_list_is_no_class_and_an_empty_cell_no_label(read):
    assert labels(read("text,label\na,x; y\nb,[]\nc,", label_separator=";")) == [
        ("x", "y"),
        (),
        None,
    ]


def test_a_joined_cell_is_parted_only_on_request(read):
    with pytest.warns(ReadWarning, match="label_separator=';'"):
        assert labels(read("text,label\na,food; price\nb,food")) == ["food; price", "food"]


def test_several_can_be_refused(read):
    with pytest.raises(ReadError, match="row 1: it has several classes"):
        read([{"text": "a", "label": ["x", "y"]}], multi_label=False)


SPANS = [(0, 5, "food"), (15, 19, "price")]
EXPORTS = {
    "table": {"text": TEXT, "label": BOTH, "highlights": {"food": ["awful"], "price": ["dear"]}},
    "doccano": {"text": TEXT, "cats": BOTH, "entities": SPANS},
    "prodigy": {
        "text": TEXT,
        "accept": BOTH,
        "answer": "accept",
        "options": [{"id": x} for x in BOTH],
    }
    | {"spans": [{"start": a, "end": b, "label": name} for a, b, name in SPANS]},
    "label-studio": {
        "data": {"text": TEXT},
        "annotations": [
            {
                "result": [
                    {"type": "choices", "from_name": "topic", "value": {"choices": BOTH}},
                    *(
                        {"type": "labels", "value": {"start": a, "end": b, "labels": [name]}}
                        for a, b, name in SPANS
                    ),
                ]
            }
        ],
    },
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_highlights_keep_their_class(tool, tmp_path):
    (tmp_path / "export.jsonl").write_text(json.dumps(EXPORTS[tool]))
    [example] = read_examples(tmp_path / "export.jsonl")
    assert example.label == BOTH and example.marks == [((0, 5), "food"), ((15, 19), "price")]


@pytest.mark.parametrize(
    ("cell", "label"), [("['billing' 'urgent']", ("billing", "urgent")), ("[0 1]", (0, 1))]
)
def test_an_array_as_pandas_writes_it(read, cell, label):
    assert labels(read(f"text,label\na,{cell}")) == [label]


def test_a_column_of_0_and_1_for_each_class(read):
    found = read("id,text,food,price\n0,a,1,1\n1,b,0,1\n1,c,0,0\n1,d,,\n")
    assert labels(found) == [BOTH, ("price",), (), None]
