from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow
import pytest
import torch
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from parcus import Example, ParcusClassifier

PROBES = ["The soup was cold.", "Lovely and fresh", "NA"]


def same(first, second):
    return np.array_equal(first.predict_proba(PROBES), second.predict_proba(PROBES))


@pytest.mark.parametrize("values", [("no", "yes"), (7, 3), (False, True), ("1", "01")])
def test_labels_come_back_as_they_went_in(new, data, values, tmp_path):
    texts, labels, marks = data
    labels = [values[label == "good"] for label in labels]
    new().fit(texts, labels, marks).save(tmp_path)
    for model in (new().fit(texts, labels, marks), ParcusClassifier.load(tmp_path)):
        predicted = model.predict(texts).tolist()
        assert predicted == model.classes_[model.predict_proba(texts).argmax(1)].tolist()
        assert {(type(x), x) for x in predicted} == {(type(x), x) for x in values}


def test_any_sequence_does_as_a_list(new, data):
    expected, index = new().fit(*data), [f"r{i * 7 % 5}" for i in range(20)]
    assert same(expected, new().fit(*(pd.Series(column, index) for column in data)))
    assert same(expected, new().fit(*map(tuple, data)))
    assert same(expected, new().fit(np.array(data[0]), np.array(data[1]), map(np.array, data[2])))
    assert same(expected, new().fit([Example(*row) for row in zip(*data, strict=True)]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ab", [0, 1]), "not one string"),
        (({"a": 0, "b": 1}, [0, 1]), "not dict"),
        ((pd.DataFrame({"text": ["a", "b"]}), [0, 1]), "not a DataFrame"),
        ((["a", "b"], [0, 1, 1]), "2 texts but 3 labels"),
        ((["a", "b"], [0, 1], [None]), "2 texts but 1 highlights"),
        ((["a", None], [0, 1]), "text in row 1 is missing"),
        ((["a", np.nan], [0, 1]), "text in row 1 is missing"),
        ((["a", "b"], [None, 1]), "label in row 0 is missing"),
        ((["a", "b"], pd.Series([0, np.nan])), "label in row 1 is missing"),
        ((["a", "b"], [0, "1"]), "mix text and numbers"),
        ((["a", "b"], [1, 1]), "only one class"),
        ((["a", "bcd"], [0, 1], [None, [(2, 1)]]), "row 1.*reversed"),
        ((["a", "bcd"], [0, 1], [None, [(2, 9)]]), "row 1.*outside"),
        ((["a", "bcd"], [0, 1], [[(-1, 1)], None]), "row 0.*outside"),
        ((["a", "b", "", " "], [0, 0, 1, 1]), "class 1 is blank"),
    ],
)
def test_bad_input_names_its_cause(new, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        new().fit(*arguments)


def test_prediction_checks_its_input(new, real):
    with pytest.raises(NotFittedError):
        new().predict(PROBES)
    with pytest.raises(TypeError, match="not one string"):
        real.predict("text")
    assert real.predict([]).shape == (0,)


def test_a_class_of_one_warns_and_is_kept(data):
    rare = "Where do I park my bicycle?"
    with pytest.warns(UserWarning, match=r"one example of \['question'\]"):
        model = ParcusClassifier().fit([*data[0], rare], [*data[1], "question"], [*data[2], "park"])
    assert model.predict([rare]) == ["question"]


@pytest.mark.parametrize("kept", [(), ("bad",), ("bad", "good")])
def test_it_learns_with_highlights_in_some_rows_or_none(data, sample, kept):
    texts, labels, marks = data
    marks = [own if labels[i] in kept and i % 3 else None for i, own in enumerate(marks)]
    model = ParcusClassifier().fit(texts, labels, marks)
    assert model.score(sample.test, [("bad", "good")[e.label] for e in sample.test]) > 0.75


def test_highlights_never_reach_prediction(real, sample):
    texts = [example.text for example in sample.test]
    assert np.array_equal(real.predict_proba(sample.test), real.predict_proba(texts))


def test_highlights_say_which_of_two_cues_is_meant():
    rows = [("lovely", "soup", 1), ("great", "pasta", 1), ("awful", "train", 0), ("bad", "bus", 0)]
    moods, things, labels = zip(*rows, strict=True)
    texts = [f"We found the {thing} rather {mood} that day" for mood, thing, _ in rows]
    crossed = ["We found the salad rather terrible", "We found the tram rather wonderful"]
    assert ParcusClassifier().fit(texts, labels, moods).predict(crossed).tolist() == [0, 1]
    assert ParcusClassifier().fit(texts, labels, things).predict(crossed).tolist() == [1, 0]


def test_a_whole_text_highlight_says_no_more_than_the_label(new, data):
    texts, labels, marks = data
    whole = [[(0, len(texts[0]))], *marks[1:]]
    assert same(new().fit(texts, labels, whole), new().fit(texts, labels, [None, *marks[1:]]))


def test_phrases_and_sloppy_spans_mark_the_same_words(new, data):
    texts, labels, marks = data
    expected = new().fit(*data)
    phrases = [[text[a:b].upper() for a, b in own] for text, own in zip(texts, marks, strict=True)]
    phrases[3].append("not there")
    with pytest.warns(UserWarning, match="'not there' in row 3"):
        assert same(expected, new().fit(texts, labels, phrases))
    sloppy = [[(max(a - 1, 0), b - 1) for a, b in own] for own in marks]
    assert same(expected, new().fit(texts, labels, sloppy))
    assert not same(expected, new().fit(texts, labels))


def test_evidence_at_the_end_of_2000_words_is_used(real):
    filler = "we went there on monday and had the soup then " * 200
    endings = ["it was disgusting cold greasy and awful", "it was delicious fresh and wonderful"]
    assert real.predict([filler + ending for ending in endings]).tolist() == ["bad", "good"]


def test_a_text_gets_the_same_finite_row_alone_and_in_a_batch(real, data):
    texts = ["", " \n", "\U000e0041𓀀", "\ud83d", "a", *data[0][:6]]
    together = real.predict_proba(texts)
    np.testing.assert_allclose(together.sum(1), 1)
    np.testing.assert_allclose([real.predict_proba([x])[0] for x in texts], together, atol=1e-4)


def test_a_rare_class_needs_more_evidence(new, data):
    even = new().fit(*data).predict_proba(PROBES)
    rare = new(class_prior={"bad": 0.01, "good": 0.99}).fit(*data).predict_proba(PROBES)
    np.testing.assert_allclose(rare[:, 0] / rare[:, 1], even[:, 0] / even[:, 1] / 99)


@pytest.mark.parametrize("method", ["plus", "paper"])
def test_a_validation_set_is_used(new, data, sample, method):
    validation = [e.text for e in sample.test], [("bad", "good")[e.label] for e in sample.test]
    assert not same(new(method=method).fit(*data), new(method=method).fit(*data, validation))


def test_it_works_inside_scikit_learn(data, tiny, own_cache):
    texts, labels, marks = data
    model = ParcusClassifier(cache=True)
    assert clone(model).get_params() == model.get_params()
    assert cross_val_score(model, texts, labels, cv=2, params={"highlights": marks}).mean() > 0.7
    search = GridSearchCV(model, {"encoder": [tiny, model.encoder]}, cv=2, error_score="raise")
    assert search.fit(texts, labels, highlights=marks).best_params_ == {"encoder": model.encoder}


def test_one_decisive_word_is_learned_from_long_texts():
    random = np.random.default_rng(0)
    filler = ["we", "came", "by", "train", "on", "monday", "and", "sat", "near", "the", "door"]
    ends = ["awful", "lovely", "terrible", "great", "horrible", "wonderful"] * 2
    texts = [" ".join([*random.choice(filler, 300), end]) for end in ends]
    model = ParcusClassifier().fit(texts[:6], [0, 1] * 3, ends[:6])
    assert model.predict(texts[6:]).tolist() == [0, 1] * 3


def test_another_script_is_pointed_to_the_multilingual_encoder():
    with pytest.warns(UserWarning, match="English only.*multilingual"):
        ParcusClassifier().fit(["汤很难喝", "太慢了", "非常好吃", "服务很好"], [0, 0, 1, 1])


def test_one_text_under_two_labels_is_named(new, data):
    texts, labels, _ = data
    other = "good" if labels[3] == "bad" else "bad"
    with pytest.warns(UserWarning, match="different labels, in rows 3, 20"):
        new().fit([*texts, texts[3]], [*labels, other])


def test_copies_add_no_confidence(new, data):
    assert same(new().fit(*data), new().fit(*(3 * column for column in data)))


def test_arrow_columns_and_tensors_do_as_lists(new, data):
    texts, labels = data[0], [int(label == "good") for label in data[1]]
    expected = new().fit(texts, labels)
    assert same(expected, new().fit(pyarrow.chunked_array([texts]), pyarrow.array(labels)))
    assert same(expected, new().fit(texts, torch.tensor(labels)))
    assert same(expected, new().fit(texts, list(torch.tensor(labels))))


def test_sample_weights(new, data):
    texts, labels, marks = data
    without_first = new().fit(texts[1:], labels[1:], marks[1:])
    assert same(without_first, new().fit(*data, sample_weight=[0] + [2] * 19))
    even, light = (new().fit(*data, sample_weight=[x] + [1] * 19) for x in (1, 0.1))
    distances = [x.predict_proba(texts) - without_first.predict_proba(texts) for x in (light, even)]
    assert np.abs(distances[0]).sum() < np.abs(distances[1]).sum()
    by_class = new().fit(*data, sample_weight=[3 if label == "bad" else 1 for label in labels])
    odds = [np.divide(*model.predict_proba(PROBES).T) for model in (by_class, even)]
    np.testing.assert_allclose(odds[0], 3 * odds[1])
    with pytest.raises(ValueError, match="weight in row 0"):
        new().fit(*data, sample_weight=[-1] * 20)


def test_examples_need_no_y(new, sample):
    examples = sample.train[:20]
    model = new().fit(examples)
    assert model.score(examples) == model.score(examples, [x.label for x in examples]) > 0.5
    assert np.isfinite(cross_val_score(new(), examples, cv=2, error_score="raise")).all()


NAMED = {
    "class_prior": {"good": 0.99, "bad": 0.01},
    "descriptions": {"good": "praise", "bad": "a complaint"},
    "words": {"good": ["lovely"]},
}


@pytest.mark.parametrize("parameter", NAMED)
def test_names_are_never_matched_to_numbers(new, data, parameter):
    texts, labels, _ = data
    named = new(**{parameter: NAMED[parameter]})
    with pytest.raises(ValueError, match=rf"{parameter} names .*'good'.* labels are \[0, 1\]"):
        named.fit(texts, [int(label == "bad") for label in labels])
    with pytest.raises(ValueError, match="There, use those numbers"):
        cross_val_predict(named, texts, labels, cv=2, method="predict_proba")


def test_where_scikit_learn_renumbers_the_labels_numbers_serve_as_keys(new, data):
    texts, labels, _ = data
    voting = VotingClassifier([("ours", new(class_prior={1: 0.99, 0: 0.01}))], voting="soft")
    assert same(voting.fit(texts, labels), new(class_prior=NAMED["class_prior"]).fit(texts, labels))


def test_a_score_on_labels_of_another_kind_is_an_error(new, data):
    labels = [int(label == "good") for label in data[1]]
    with pytest.raises(ValueError, match=r"\['0', '1'\], but the labels are \[0, 1\]"):
        new().fit(data[0], labels).score(data[0], list(map(str, labels)))


def test_a_validation_example_without_a_label_is_left_out(new, sample):
    train, held_out = sample.train[:20], list(sample.test)
    with_it = new().fit(train, validation=([*held_out, Example("not yet")], None))
    assert same(with_it, new().fit(train, validation=(held_out, None)))


def test_mostly_minus_one_is_not_guessed_at(new, sample):
    texts, labels = [x.text for x in sample.train], [x.label for x in sample.train[:16]] + [-1] * 48
    with pytest.raises(ValueError, match="48 of the 64 labels are -1.*unlabelled=.*a class"):
        new().fit(texts, labels)
    assert new().fit(list(map(Example, texts, labels))).classes_.tolist() == [-1, 0, 1]


def test_the_labels_smoothed_shares_are_the_default_prior(new, data):
    texts, labels = data[0], ["rare"] * 4 + ["common"] * 16
    default, uniform = (new(class_prior=x).fit(texts, labels) for x in (None, "uniform"))
    odds = [np.divide(*model.predict_proba([*PROBES, ""]).T) for model in (default, uniform)]
    np.testing.assert_allclose(odds[0], odds[1] * 17 / 5)
    assert same(new().fit(*data), new(class_prior="uniform").fit(*data))


def test_picked_texts_do_not_move_the_prior(new, data):
    picked = [Example(f"picked {n}", "bad", is_sampled=False) for n in range(10)]
    examples = [*map(Example, *data[:2]), *picked]
    assert same(new().fit(examples), new(class_prior="uniform").fit(examples))


def test_threads_share_a_model_and_leave_torch_as_it_was(new, data):
    model, before = new().fit(*data), (torch.get_num_threads(), torch.backends.mkldnn.enabled)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_proba, [PROBES] * 40))
    np.testing.assert_allclose(found, [model.predict_proba(PROBES)] * 40, atol=1e-6)
    assert (torch.get_num_threads(), torch.backends.mkldnn.enabled) == before


def test_a_prior_for_digits_as_text_goes_to_those_numbers(new):
    prior = {str(label): 1 + label for label in range(11)}
    model = new(class_prior=prior).fit([f"text {n}" for n in range(22)], [*range(11)] * 2)
    np.testing.assert_allclose(model.predict_proba([""])[0], np.arange(1, 12) / 66)
