import numpy as np
import pytest

from parcus import Example, Highlighter, read_examples
from parcus.highlighting.order import WARM_UP, least_sure

TEXTS = ["cold soup 🙂 again", "fine **bread**", "rude\r\nwaiter \ud83d", "lovely"]


@pytest.fixture
def start(tiny, tmp_path, own_cache):
    def start(texts=TEXTS, classes=("bad", "good"), order="given"):
        return Highlighter(texts, classes, tmp_path / "answers.jsonl", encoder=tiny, order=order)

    return start


def act(widget, action, choice=None, marked=()):
    widget._act({"turn": widget.view["turn"], "action": action, "choice": choice, "marked": marked})
    return "".join(gap + word for gap, word in widget.view["words"])


def test_answers_are_saved_at_once_and_the_work_resumes(start, tmp_path):
    widget = start()
    act(widget, "answer", 0, [0, 1, 3])
    act(widget, "answer")
    assert widget.classifier is None
    act(widget, "answer", 1)
    expected = [Example(TEXTS[0], "bad", ((0, 9), (12, 17))), Example(TEXTS[1])]
    assert read_examples(tmp_path / "answers.jsonl") == [*expected, Example(TEXTS[2], "good")]
    resumed = start()
    assert resumed.view["words"] == [["", "lovely"]] and resumed.examples == widget.examples
    assert resumed.view["guess"].startswith(resumed.classifier.predict(["lovely"])[0])
    assert act(resumed, "answer", 1) == "" and "0 to go" in resumed.view["status"]


def test_back_shows_an_answer_and_undo_takes_a_change_back(start):
    widget = start()
    act(widget, "answer", 0, [0])
    assert act(widget, "back") == TEXTS[0] and widget.view["marked"] == [0]
    assert act(widget, "answer") == TEXTS[1] and widget.examples[0].label == "bad"
    act(widget, "back")
    act(widget, "answer", 1)
    assert [x.label for x in start().examples] == ["good"]
    act(widget, "undo")
    assert start().examples == [Example(TEXTS[0], "bad", ((0, 4),))]
    assert act(start(), "undo") == TEXTS[0] and start().examples == []


def test_a_double_click_answers_one_text(start):
    widget = start()
    message = {"turn": widget.view["turn"], "action": "answer", "choice": 0}
    widget._act(message)
    widget._act(message)
    assert len(widget.examples) == 1


def test_two_highlighters_keep_each_others_answers(start):
    first, second = start(TEXTS[:2]), start(TEXTS[2:])
    act(first, "answer", 0)
    act(second, "answer", 0)
    assert [x.text for x in start().examples] == [TEXTS[0], TEXTS[2]]


def test_a_foreign_file_or_other_classes_are_refused(start, tmp_path):
    act(widget := start(), "answer", 0)
    with pytest.raises(ValueError, match=r"labels \['bad'\]"):
        start(classes=["a", "b"])
    (tmp_path / "answers.jsonl").write_text('{"text": "mine"}')
    with pytest.raises(ValueError, match="isn't the highlighter's"):
        start()
    assert act(widget, "answer", 0) == TEXTS[1] and "isn't the" in widget.view["problem"]
    assert (tmp_path / "answers.jsonl").read_text() == '{"text": "mine"}'


def test_the_least_certain_text_comes_next(start, sample):
    unlabelled = [example.text for example in sample.test]
    widget = start([*sample.train[:WARM_UP], *unlabelled], [0, 1], "uncertain")
    doubt = np.abs(widget.classifier.predict_proba(unlabelled)[:, 0] - 0.5)
    assert "".join(map("".join, widget.view["words"])) == unlabelled[doubt.argmin()]


def test_the_class_with_fewer_answers_comes_first():
    guesses = np.array([[0.51, 0.49], [0.1, 0.9], [0.3, 0.7]])
    assert [least_sure(guesses, answers) for answers in ([4, 6], [5, 5], [6, 4])] == [0, 0, 2]


def test_a_labelled_text_is_offered_for_highlighting_and_keeps_its_label(start):
    widget = start(given := [Example("cold", "bad"), Example("so nice", "good", ((3, 7),))])
    assert [chosen for _, _, chosen in widget.view["classes"]] == [True, False]
    assert act(widget, "answer") == "" and widget.examples == given
