"""Which label counts in notebook 10, and what it writes."""

import csv
import json

import pandas as pd
import pytest

from parcus import Example, ParcusClassifier, read_examples
from parcus.classifier.io.answers import AnswersFile
from parcus.classifier.io.reconcile import by_text
from parcus.classifier.workspace import Workspace

FILE = "id,text,label\n1,cold soup,bad\n2,so **rude**,bad\n3,fresh,good\n4,-lovely tea,\n"
FORMAT_1 = '{"text": "cold soup", "label": "good", "highlights": [], "parcus_format": 1}\n'
FORMAT_1 += '{"text": "-lovely tea", "label": "good", "highlights": [[1, 7]], "parcus_format": 1}\n'


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(FILE)
    return Workspace("mine.csv", None, None, {}, {})


def answer(work, text, label, highlights=()):
    examples = read_examples(work.train_path)
    given = by_text(examples, examples.rows)[text]
    AnswersFile(work.answers_path).add(Example(text, label, highlights), given)


def edit(work, old, new):
    work.train_path.write_text(work.train_path.read_text().replace(old, new))


def labelled(work):
    return list(work.labels().examples.values())


def labels(work):
    return {example.text: example.label for example in labelled(work)}


def test_the_later_word_wins(work):
    answer(work, "cold soup", "good")
    assert labels(work)["cold soup"] == "good"
    edit(work, "soup,bad", "soup,odd")
    assert labels(work)["cold soup"] == "odd"
    [conflict] = work.labels().conflicts
    assert conflict[1:4] == ((2,), ("odd",), "good")
    answer(work, "cold soup", "bad")
    assert labels(work)["cold soup"] == "bad"


def test_moving_rows_or_respelling_a_class_changes_nothing(work):
    answer(work, "cold soup", "good")
    work.train_path.write_text("label;text\nGood;fresh\nBad;so rude\nBad;cold soup\n")
    assert labels(work) == {"fresh": "Good", "so rude": "Bad", "cold soup": "Good"}


def test_an_answer_whose_text_has_gone_is_shown_and_kept(work):
    answer(work, "-lovely tea", "good")
    edit(work, "tea", "coffee")
    assert len(labels(work)) == 3 and "no such text" in work.labels().conflicts[0].outcome
    edit(work, "coffee", "tea")
    assert labels(work)["-lovely tea"] == "good"


def test_a_text_under_two_labels_waits_for_an_answer(work):
    edit(work, "tea,", "tea,\n5,buy,bad\n6,buy,bad\n7,buy,good")
    assert "buy" not in labels(work) and work.labels().conflicts[0].rows == (6, 7, 8)
    answer(work, "buy", "bad")
    assert labels(work)["buy"] == "bad"


def test_answers_of_format_1_open_and_stay(work):
    work.folder.mkdir()
    work.answers_path.write_text(FORMAT_1)
    assert labelled(work)[3] == Example("-lovely tea", "good", ((1, 7),))
    assert labels(work)["cold soup"] == "bad" and len(work.labels().conflicts) == 1
    answer(work, "fresh", "good")
    *old, new = work.answers_path.read_text().splitlines(keepends=True)
    assert "".join(old) == FORMAT_1 and json.loads(new)["file"]["rows"] == [4]


@pytest.mark.filterwarnings("ignore:Only one example")
def test_the_outputs_tell_my_labels_from_guesses(work, new):
    answer(work, "-lovely tea", "good", ((1, 7),))
    table = work.save_predictions(new().fit(labelled(work)))
    assert table.label_source.tolist() == ["file"] * 3 + ["highlighter"]
    assert pd.read_csv("out/predictions.csv").your_label.tolist() == ["bad", "bad", "good", "good"]
    copy = read_examples("out/mine-labelled.csv")
    assert copy[:3] == work.examples[:3] and [x["id"] for x in copy.records.values()] == [*"1234"]
    assert copy[3] == Example("-lovely tea", "good", ((1, 7),))


def test_a_replaced_model_is_kept_once(work, new, data):
    for count in (20, 10, 10):
        work.save_model(new().fit(*(column[:count] for column in data)))
    [kept] = (work.folder / "earlier-models").iterdir()
    expected = new().fit(*data).predict_proba(["cold"])
    assert (ParcusClassifier.load(kept).predict_proba(["cold"]) == expected).all()
    assert "out/earlier-models/1" in work.written().file.tolist()


def test_the_two_files_may_name_their_texts_differently(work, tmp_path):
    edit(work, "id,text", "id,opinion")
    (tmp_path / "new.csv").write_text("review,remark\ncold,warm")
    both = ("mine.csv", "new.csv", None, {"text_column": "opinion"})
    assert Workspace(*both, {}).new[0].text == "cold"
    assert Workspace(*both, {"text_column": "remark"}).new[0].text == "warm"
    (tmp_path / "new.csv").write_text("a,b\ncold,warm")
    with pytest.raises(ValueError, match="Name it with predict_text_column="):
        Workspace(*both, {})


def test_advice_names_the_notebooks_parameter(work):
    edit(work, "**rude**", "<NEG>rude")
    with pytest.raises(ValueError, match="pass read_options={'markup': False}"):
        work.labels()


def test_answers_still_count_once_texts_may_have_several_labels(work):
    answer(work, "cold soup", "good")
    answer(work, "fresh", "good", ((0, 5),))
    found = Workspace("mine.csv", None, None, {"multi_label": True}, {}).labels()
    assert found.is_answered("cold soup") and found.examples["fresh"].highlights == ((0, 5),)


def test_a_row_that_is_added_later_trains_and_is_predicted(work, new):
    edit(work, "tea,", "tea,good\n5,new one,bad")
    classifier = new()
    assert "5 labelled texts" in work.fit(classifier)
    assert len(work.save_predictions(classifier)) == 5


def test_a_replaced_file_is_kept_if_it_was_different(work, new, data):
    model = new().fit(*data)
    for typed in ("", "", "my correction"):
        work.save_predictions(model)
        with (work.folder / "predictions.csv").open("a") as file:
            file.write(typed)
    work.save_predictions(model)
    [kept] = (work.folder / "earlier-files").iterdir()
    assert kept.read_text("utf-8").endswith("my correction")


def test_predictions_keep_the_input_and_hold_no_formula(work, new, data, tmp_path):
    source = tmp_path / "new.csv"
    source.write_text("=id,text,predicted_class\n007,=1+1 cold,old\n-2,,\n-x,@fine é,\n", "utf-8")
    model = new().fit(data[0], [f"={label}" for label in data[1]])
    Workspace("mine.csv", source, None, {}, {}).save_predictions(model)
    written = (tmp_path / "out/predictions.csv").read_text("utf-8-sig")
    header, *rows = csv.reader(written.splitlines())
    assert header[:4] == ["'=id", "text", "predicted_class", "new_predicted_class"]
    assert [row[:3] for row in rows] == [
        ["007", "'=1+1 cold", "old"],
        ["-2", "", ""],
        ["'-x", "'@fine é", ""],
    ]
    assert rows[0][3] == "'" + model.predict(["=1+1 cold"])[0] and not any(rows[1][1:])
    assert float(rows[0][4]) + float(rows[0][5]) == pytest.approx(1)
