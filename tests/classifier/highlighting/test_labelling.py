import threading
from dataclasses import replace

import numpy as np
import pytest

from parcus import Example, Highlighter, read_examples
from parcus.classifier.highlighting.adviser import Adviser
from parcus.classifier.highlighting.order import WARM_UP

TEXTS = ["cold soup 🙂 again", "fine **bread**", "rude\r\nwaiter \ud83d", "lovely"]


@pytest.fixture
def start(tiny, tmp_path, own_cache):
    def start(texts=TEXTS, classes=("bad", "good"), order="given"):
        widget = Highlighter(texts, classes, tmp_path / "answers.jsonl", encoder=tiny, order=order)
        widget._advised.result()
        return widget

    return start


def act(widget, action, choice=None, marked=()):
    widget.handle(
        {"turn": widget.view["turn"], "action": action, "choice": choice, "marked": marked}
    )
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
    assert resumed.advice["guess"].startswith(resumed.classifier.predict(["lovely"])[0])
    assert act(resumed, "answer", 1) == TEXTS[1] and "skipped" in resumed.view["remark"]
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
    assert act(widget := start(), "undo") == TEXTS[0] and start().examples == []
    assert widget.view["marked"] == [0]


def test_undo_after_a_restart_takes_back_the_correction(start):
    widget = start()
    for step in (("answer", 0), ("answer", 1), ("back",), ("back",), ("answer", 1)):
        act(widget, *step)
    assert act(start(), "undo") == TEXTS[0]
    assert [x.label for x in start().examples] == ["bad", "good"]


def test_a_skip_in_another_highlighter_keeps_the_answer(start, tmp_path):
    first, second = start(), start()
    act(first, "answer", 0)
    act(second, "answer")
    assert [x.label for x in start().examples] == ["bad"]
    assert [x.label for x in read_examples(tmp_path / "answers.jsonl")] == ["bad"]


@pytest.mark.parametrize("classes", [["bad ", "good"], ["so\xa0bad", "good"], [" 0", 1]])
def test_untidy_classes_work(start, classes):
    act(start(classes=classes), "answer", 0)
    assert [count for _, count, _ in start(classes=classes).view["classes"]] == [1, 0]


def test_classes_are_spelt_as_the_files_labels(start):
    widget = start([Example("new"), Example("a", 0), Example("b", 1)], ["0", "1"])
    act(widget, "answer", 1)
    assert [x.label for x in widget.examples] == [1, 0, 1]


def test_an_answer_does_not_wait_for_the_refit(start, monkeypatch):
    widget, released = start(), threading.Event()
    finished = []
    monkeypatch.setattr(Adviser, "learn", lambda *_: finished.append(released.wait(60)))
    assert [act(widget, "answer", choice) for choice in (0, 1)][0] == TEXTS[1]
    assert len(widget.examples) == 2 and not finished
    released.set()


def test_search_and_jump_reach_finished_rows(start):
    widget = start([Example(text, "bad", ((0, 4),)) for text in TEXTS])
    assert act(widget, "search", "AI") == TEXTS[0] and widget.view["marked"] == [0]
    assert act(widget, "answer").startswith("rude") and "Match 2 of 2" in widget.view["remark"]
    assert act(widget, "jump", "4") == "lovely" and widget.view["rows"] == [4]
    assert act(widget, "search", "absent", [0]) == "lovely" and widget.view["marked"] == [0]
    assert act(widget, "answer", 1) == "" and widget.examples[3].label == "good"


def test_a_pass_through_the_suspect_labels(sample, tmp_path, own_cache):
    examples = list(sample.train[:30])
    examples[6] = replace(examples[6], label=1 - examples[6].label)
    widget = Highlighter(examples, path=tmp_path / "answers.jsonl")
    assert act(widget, "suspects") == examples[6].text and "Suspect 1" in widget.view["remark"]


def test_the_answers_file_keeps_its_permissions(start, tmp_path):
    act(widget := start(), "answer", 0)
    (tmp_path / "answers.jsonl").chmod(0o640)
    act(widget, "answer", 1)
    assert (tmp_path / "answers.jsonl").stat().st_mode & 0o777 == 0o640


def test_a_text_with_two_labels_comes_first_and_can_be_skipped(start):
    widget = start([Example("other"), *(Example("buy", x) for x in ("bad", "bad", "good"))])
    assert not widget.examples and "['bad', 'good']" in widget.view["remark"]
    assert act(widget, "answer") == "other" and act(widget, "answer", 1) == "buy"


def test_a_double_click_answers_one_text(start):
    widget = start()
    message = {"turn": widget.view["turn"], "action": "answer", "choice": 0}
    widget.handle(message)
    widget.handle(message)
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
    assert act(widget, "answer", 0, [0]) == TEXTS[1] and "Not saved" in widget.view["problem"]
    assert widget.view["marked"] == [0]
    assert (tmp_path / "answers.jsonl").read_text() == '{"text": "mine"}'


def test_the_least_certain_text_comes_next(start, sample):
    unlabelled = [example.text for example in sample.test]
    widget = start([*sample.train[:WARM_UP], *unlabelled], [0, 1], "uncertain")
    doubt = np.abs(widget.classifier.predict_proba(unlabelled)[:, 0] - 0.5)
    assert act(widget, "answer") == unlabelled[doubt.argmin()]


def test_every_second_text_is_random_and_only_those_count_as_sampled(start, sample, tmp_path):
    widget = start([*sample.train[:WARM_UP], *(x.text for x in sample.test)], [0, 1], "uncertain")
    for choice in (0, 1, 0, 1, 0):
        widget._advised.result()
        act(widget, "answer", choice)
    act(widget, "back")
    act(widget, "answer", 0)
    saved = read_examples(tmp_path / "answers.jsonl")
    assert [example.is_sampled for example in saved] == [True, True, False, True, False]
    assert sum(not example.is_sampled for example in start(sample.test, [0, 1]).examples) == 2


def test_no_text_reaches_the_cache(start, own_cache):
    widget = start()
    act(widget, "answer", 0)
    act(widget, "answer", 1)
    assert widget.classifier is not None and not own_cache.exists()


def test_an_answer_after_an_edit_of_the_file_counts(start, tmp_path):
    (path := tmp_path / "mine.csv").write_text("text,label\ncold,\nwarm,\n")
    widget = start(read_examples(path))
    path.write_text("text,label\ncold,good\nwarm,\n")
    act(widget, "answer", 0)
    assert start(read_examples(path)).examples == [Example("cold", "bad")]


def test_a_highlight_stays_with_its_class_when_another_is_added(start, tiny, tmp_path):
    act(start(), "answer", 0, [0])
    path = tmp_path / "answers.jsonl"
    widget = Highlighter(TEXTS, ["bad", "good"], path, encoder=tiny, multi_label=True)
    act(widget, "jump", 1)
    assert (widget.view["marked"], widget.view["attached"]) == ([], [[0, [0]]])


def test_a_labelled_text_is_offered_for_highlighting_and_keeps_its_label(start):
    widget = start(given := [Example("cold", "bad"), Example("so nice", "good", ((3, 7),))])
    assert [chosen for _, _, chosen in widget.view["classes"]] == [True, False]
    assert act(widget, "answer") == "cold" and widget.examples == given
    assert act(widget, "answer", 0) == ""


def test_with_descriptions_it_guesses_from_the_first_text(tmp_path, own_cache):
    described = {"bad": "cold, awful food", "good": "lovely, fresh food"}
    widget = Highlighter(TEXTS, None, tmp_path / "a.jsonl", order="given", descriptions=described)
    widget._advised.result()
    assert widget.advice["guess"].startswith("bad") and not widget.examples


def test_several_labels_keep_their_own_words(start, tiny, tmp_path):
    path = tmp_path / "answers.jsonl"
    widget = Highlighter(
        TEXTS, ["bad", "good"], path, encoder=tiny, order="given", multi_label=True
    )
    for attached in ([[0, [0]], [1, [3]]], []):
        widget.handle({"turn": widget.view["turn"], "action": "save", "attached": attached})
    first, second = read_examples(path)
    assert (first.label, second.label) == (("bad", "good"), ())
    assert first.marks == [((0, 4), "bad"), ((12, 17), "good")]
    resumed = start()
    act(resumed, "jump", 1)
    assert resumed.view["several"] and resumed.view["attached"] == [[0, [0]], [1, [3]]]
    assert isinstance(resumed.classifier.predict(["cold"])[0], list)


def test_the_first_text_does_not_wait_for_the_first_fit(tiny, tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(Adviser, "learn", lambda *_: release.wait(60))
    widget = Highlighter(TEXTS, ["a", "b"], tmp_path / "a.jsonl", encoder=tiny)
    assert widget.view["words"] and not widget._advised.done()
    release.set()


def test_undo_keeps_a_class_that_was_ticked_without_words(tiny, tmp_path):
    widget = Highlighter(TEXTS, ["a", "b"], tmp_path / "a.jsonl", encoder=tiny, multi_label=True)
    widget.handle({"turn": widget.view["turn"], "action": "save", "attached": [[0, [0]], [1, []]]})
    act(widget, "undo")
    assert widget.view["attached"] == [[0, [0]], [1, []]]


def test_a_class_can_be_added_and_is_there_after_a_restart(start):
    widget = start()
    act(widget, "add", "odd")
    act(widget, "add", "Good ")
    act(widget, "answer", 2)
    assert [name for name, *_ in start().view["classes"]] == ["bad", "good", "odd"]


def test_multilabel_from_the_start(tiny, tmp_path):
    options = {
        "encoder": tiny,
        "multi_label": True,
        "descriptions": {"a": "cold", "b": "fine", "c": ""},
    }
    widget = Highlighter(TEXTS, None, tmp_path / "a.jsonl", **options)
    assert isinstance(widget.classifier.predict(["cold"])[0], list)
    assert len(widget.view["classes"]) == 3


def test_new_rows_and_classes_of_the_file_are_taken_up(start, tmp_path):
    (path := tmp_path / "mine.csv").write_text("text,label\ncold,\nwarm,\n")
    widget = start(read_examples(path))
    path.write_text("text,label\ncold,\nnew one,\nso **odd**,third\n")
    assert act(widget, "answer", 0) == "new one" and len(widget.view["classes"]) == 3


def test_an_error_is_a_sentence_for_the_user(start):
    widget = start()
    act(widget, "jump", "1.5")
    assert widget.view["problem"] == "A row is a whole number, and 1.5 isn't one."
    act(widget, "answer", 7)
    assert widget.view["problem"].startswith("Not saved. Something went wrong")
