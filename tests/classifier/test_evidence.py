"""Descriptions, unlabelled texts, given words, and knowing when to abstain."""

import textwrap
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score

from parcus import Example, ParcusClassifier
from parcus.classifier.concepts import STOP_WORDS
from parcus.data.registry import DATASETS
from parcus.encoding.encoder import load_encoder
from parcus.encoding.names import DEFAULT_ENCODER

DESCRIBED = {"bad": "a complaint: awful, bad food or service", "good": "praise: lovely, great food"}
STRANGERS = ["Solve the equation for x.", "Parliament passed the budget.", "Reboot your router."]


@pytest.fixture(scope="module")
def unseen(sample):
    return [x.text for x in sample.test], [("bad", "good")[x.label] for x in sample.test]


def test_descriptions_alone_classify(data, unseen):
    classifier = ParcusClassifier(descriptions=DESCRIBED).fit([], [], unlabelled=data[0])
    assert classifier.score(*unseen) > 0.8
    assert all(concept.words for concept in classifier.concepts())


def test_a_class_needs_no_text_beside_its_description(data):
    classifier = ParcusClassifier(descriptions=DESCRIBED | {"parking": "where to park the car"})
    with pytest.warns(UserWarning, match="from descriptions only"):
        classifier.fit(*data)
    assert classifier.predict(["Is there a car park?", "Rude, awful staff"]).tolist() == [
        "parking",
        "bad",
    ]


def test_labels_that_are_codes_describe_nothing(new, data):
    codes = [f"C{len(label)}" for label in data[1]]
    plain, named = (new(descriptions=x).fit(data[0], codes) for x in (None, "labels"))
    np.testing.assert_array_equal(plain.predict_proba(data[0]), named.predict_proba(data[0]))


def test_swapped_descriptions_yield_to_the_labels(real, data, unseen):
    swapped = dict(zip(DESCRIBED, reversed(DESCRIBED.values()), strict=True))
    misled = ParcusClassifier(descriptions=swapped).fit(*data)
    assert misled.score(*unseen) >= real.score(*unseen) - 0.04


def test_examples_without_a_label_are_the_unlabelled_texts(data, unseen):
    texts, labels, _ = data
    given = ParcusClassifier().fit(texts, labels, unlabelled=unseen[0])
    mixed = ParcusClassifier().fit([*map(Example, texts, labels), *map(Example, unseen[0])])
    without = ParcusClassifier().fit(texts, labels)
    np.testing.assert_array_equal(given.predict_proba(texts), mixed.predict_proba(texts))
    assert not np.allclose(given.predict_proba(texts), without.predict_proba(texts))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"descriptions": "names"}, "descriptions must be"),
        ({"descriptions": {"bad": 3}}, "must be a string"),
        ({"words": {"ugly": ["x"]}}, "no label or description names"),
        ({"words": {"bad": ["x"]}, "ignore": ["X"]}, "both in words and in ignore"),
        ({"descriptions": "labels", "method": "paper"}, "takes no descriptions"),
    ],
)
def test_bad_guidance_names_its_cause(new, data, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        new(**settings).fit(*data)


def test_a_given_word_joins_its_concept(real, data):
    steered = ParcusClassifier(words={"bad": ["terrace"]}).fit(*data)
    before, after = (x.predict_proba(["We sat on the terrace."])[0, 0] for x in (real, steered))
    assert after > before and "terrace" in steered.concepts()[0].words


def test_an_ignored_word_is_gone_also_after_loading(real, data, tmp_path):
    word = real.concepts()[0].words[0]
    ParcusClassifier(ignore=[word], descriptions=DESCRIBED).fit(*data).save(tmp_path)
    loaded = ParcusClassifier.load(tmp_path)
    assert word not in loaded.concepts(30)[0].words
    with_it, without = loaded.predict_proba([f"A {word.upper()} day", "A day"])
    np.testing.assert_allclose(with_it, without)
    assert clone(loaded).get_params()["descriptions"] == DESCRIBED


def test_concepts_list_whole_and_informative_words(real, data):
    words = {word for concept in real.concepts(30) for word in concept.words}
    assert not words & STOP_WORDS and all(word in " ".join(data[0]).lower() for word in words)


def test_out_of_scope_texts_are_unfamiliar_and_go_to_review(real, unseen):
    assert real.familiarity(STRANGERS).max() < 0.1 < np.median(real.familiarity(unseen[0]))
    with pytest.warns(UserWarning, match="can't promise an accuracy of 95%"):
        assert real.needs_review([*STRANGERS, ""]).all()
        assert not real.needs_review(unseen[0]).all()
    with pytest.raises(ValueError, match="such as 0.95"):
        real.needs_review(STRANGERS, accuracy=95)


def test_a_pool_of_mostly_one_class_does_little_harm(sample):
    everything = [*sample.train, *sample.test]
    bad, good = ([x.text for x in everything if x.label == label] for label in (0, 1))
    for pool, truth in ((bad[:45] + good[:3], "bad"), (good[:45] + bad[:3], "good")):
        alone, helped = (
            ParcusClassifier(descriptions=DESCRIBED, cache="memory").fit([], [], unlabelled=x)
            for x in (None, pool)
        )
        scores = [model.score(pool[:45], [truth] * 45) for model in (alone, helped)]
        assert scores[1] >= scores[0] - 0.07 and scores[1] > 0.9


def test_line_breaks_make_no_difference(real, data):
    texts = ["The food was not good at all.", " ".join(data[0])]
    wrapped = ["The food was not\ngood at all.", textwrap.fill(texts[1], 72)]
    np.testing.assert_allclose(real.predict_proba(wrapped), real.predict_proba(texts), atol=1e-6)
    assert real.predict([wrapped[0], "- cold soup\n- rude staff"]).tolist() == ["bad", "bad"]


@pytest.mark.parametrize("text", ["", " \n", "😡", "꧁"])
def test_a_text_without_evidence_gets_the_prior(real, text):
    why = real.explain(text)
    assert why.probabilities == pytest.approx({"bad": 0.5, "good": 0.5})
    assert why.needs_review and not why.has_evidence and not why.deciding_words()


def test_a_highlight_on_an_unknown_token_is_named(data):
    with pytest.warns(UserWarning, match="doesn't know these highlights.*😡.*multilingual"):
        ParcusClassifier().fit([*data[0], "Well 😡"], [*data[1], "bad"], [*data[2], ["😡"]])


def test_only_prose_gets_the_encoders_prompt():
    assert load_encoder(DEFAULT_ENCODER, "last", prose=True).prompt == "query: "
    assert load_encoder(DEFAULT_ENCODER, "last").prompt == ""


def test_a_rare_word_is_never_saved_with_the_model(data, tmp_path):
    secrets = ["4111111111111111", "hunter2xyz", "okonkwoe"]
    texts = [f"{text} {secret}" for text, secret in zip(data[0], secrets * 2, strict=False)]
    texts += [f"{text} zorblax" for text in data[0][6:]]
    model = ParcusClassifier().fit(texts, data[1], [[text.split()[-1]] for text in texts])
    model.save(tmp_path)
    saved = (tmp_path / "model.json").read_text()
    assert "zorblax" in saved and not any(secret in saved for secret in secrets)


def test_the_first_labels_of_multilabel_data_do_not_hurt(benchmark_data):
    hotels = DATASETS["nlupp-hotels"]
    examples = list(hotels.load().validation)
    train, test = examples[:100], examples[100:]
    names = range(len(hotels.classes))
    truth = [[name in example.label for name in names] for example in test]
    classifier = ParcusClassifier(
        descriptions=dict(enumerate(hotels.descriptions())), multi_label=True, cache="memory"
    )

    def micro_f1(labelled):
        with warnings.catch_warnings(action="ignore"):  # of classes with one example or none
            classifier.fit(labelled, unlabelled=[example.text for example in train])
        return f1_score(truth, classifier.predict_proba(test) > 0.5, average="micro")

    alone = micro_f1([])
    for count in (1, 3, 6):
        draws = [micro_f1(train[first : first + count]) for first in (0, 30, 60)]
        assert np.mean(draws) > alone - 0.02
