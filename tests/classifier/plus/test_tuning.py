"""Fine-tuning: what it learns, and what it must leave unchanged."""

import json
import math
from copy import deepcopy
from itertools import product

import numpy as np
import pytest
import torch
import transformers
from sklearn.base import clone

from parcus import Example, ParcusClassifier, evaluate
from parcus.classifier.plus import tuning
from parcus.classifier.plus.tuned_encoder import top_layers
from parcus.encoding.encoder import Encoder, _weights_digest, load_encoder
from parcus.encoding.pretrained import load_pretrained

LONG = "We came by bus and the soup was cold. The tea, though, was lovely! " * 20
AWKWARD = ["", "😡", "Rude staff", LONG]


@pytest.fixture(scope="module")
def tuned(tiny, data):
    return ParcusClassifier(tiny, fine_tune=True).fit(*data)


def random_labels(sample):
    labels = np.random.default_rng(0).permutation(60) % 2
    texts = [example.text for example in [*sample.train, *sample.test]]
    return [Example(text, int(label)) for text, label in zip(texts, labels, strict=False)]


def test_it_learns_what_the_frozen_encoder_hardly_shows():
    """The label says who does something to whom. Both classes have the same words."""
    people = ["the waiter", "the chef", "the owner", "the driver", "the guest", "the manager"]
    verbs = ["thanked", "called", "ignored", "helped", "paid", "warned", "met", "saw"]
    examples = [
        Example(f"Alex {verb} {person} {when}" if first else f"{person} {verb} Alex {when}", first)
        for person, verb, when, first in product(people, verbs, ["today", "at noon"], [0, 1])
    ]
    examples = [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]
    train, test = examples[:40], examples[40:140]
    truth = [example.label for example in test]

    def loss(classifier):
        return -np.log(classifier.predict_proba(test)[range(len(test)), truth]).mean()

    default, frozen = (ParcusClassifier(fine_tune=x).fit(train) for x in ("auto", False))
    assert default.fine_tuned_ and not frozen.fine_tuned_
    assert default.score(test) > 0.95 and loss(default) < loss(frozen) / 2


def test_auto_keeps_to_its_limits(new, sample, monkeypatch):
    examples = random_labels(sample)
    assert new().fit(examples[:40]).fine_tuned_ and not new().fit(examples[:39]).fine_tuned_
    monkeypatch.setattr(tuning, "TOKEN_BUDGET", 500)
    assert not new().fit(examples).fine_tuned_ and new(fine_tune=True).fit(examples).fine_tuned_


def test_memorised_labels_reach_neither_the_probabilities_nor_the_evaluation(
    new, sample, monkeypatch
):
    monkeypatch.setattr(tuning, "LEARNING_RATE", 1e-2)  # so that the tiny encoder memorises
    examples, classifier = random_labels(sample), new(fine_tune=True)
    assert classifier.fit(examples).score(examples) > 0.8
    assert classifier.model_.held_out.right.mean() < 0.7
    assert "can't promise" in classifier.review_caveat(0.8)
    assert evaluate(classifier, examples).scores.estimate["accuracy"] < 0.7


def test_explanations_add_up(tuned):
    assert tuned.model_.network.tuned_sentence.any()
    for why, logit in zip(
        tuned.explain_all(AWKWARD), tuned.decision_function(AWKWARD), strict=True
    ):
        assert math.isclose(
            why.baseline + sum(x.share for x in why.words), abs(logit), abs_tol=1e-9
        )


def test_a_fit_is_repeatable_and_changes_nothing_that_is_shared(tiny, tuned, data):
    network = load_encoder(tiny, "last", "auto", prose=True).model
    before, generator_state = _weights_digest.__wrapped__(network), torch.get_rng_state()
    with torch.no_grad():
        again = clone(tuned).fit(*data)
    other = clone(tuned).set_params(random_state=1).fit(*data)
    np.testing.assert_array_equal(again.predict_proba(data[0]), tuned.predict_proba(data[0]))
    assert not np.allclose(other.predict_proba(data[0]), tuned.predict_proba(data[0]), atol=1e-9)
    assert _weights_digest.__wrapped__(network) == before
    assert torch.equal(torch.get_rng_state(), generator_state)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_no_cache_changes_a_result(data, sample, own_cache, fine_tune):
    new_texts = [example.text for example in sample.test]
    results = [
        ParcusClassifier(fine_tune=fine_tune, cache=cache).fit(*data).predict_proba(new_texts)
        for cache in (False, "memory", True, True)
    ]
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


def test_only_a_tuned_model_needs_the_new_format(new, tuned, data, tmp_path):
    for classifier, format in ((tuned, 3), (new().fit(*data), 2)):
        classifier.save(tmp_path)
        assert json.loads((tmp_path / "model.json").read_text())["format"] == format
        for copy in (ParcusClassifier.load(tmp_path), deepcopy(classifier)):
            assert (copy.fine_tune, copy.fine_tuned_) == (classifier.fine_tune, format == 3)
            expected = classifier.predict_proba(AWKWARD)
            np.testing.assert_array_equal(copy.predict_proba(AWKWARD), expected)


def test_it_takes_every_kind_of_evidence_at_once(new, topics):
    texts, labels, highlights = topics
    descriptions = {"billing": "an invoice", "parking": "a place for the car"}
    classifier = new(fine_tune=True, descriptions=descriptions, words={"login": ["pin"]})
    with pytest.warns(UserWarning):
        classifier.fit(
            [*texts, "", "😡", LONG],
            [*labels, [], ["login"], ["delivery"]],
            [*highlights, None, None, None],
            validation=(texts[:9], labels[:9]),
            unlabelled=["Where is it?"],
        )
    assert classifier.fine_tuned_ and np.isfinite(classifier.predict_proba(AWKWARD)).all()
    assert classifier.score(texts, labels) > 0.6


def test_ignored_words_teach_the_layers_nothing(new, data):
    texts, labels, _ = data
    marked = [f"{text} regards" if y == "bad" else text for text, y in zip(*data[:2], strict=True)]
    plain, ignoring = (
        new(fine_tune=True, ignore=["regards"]).fit(x, labels) for x in (texts, marked)
    )
    np.testing.assert_allclose(ignoring.predict_proba(texts), plain.predict_proba(texts), atol=1e-6)


@pytest.mark.parametrize("family", ["Bert", "Roberta", "XLMRoberta", "MPNet", "DistilBert"])
def test_the_top_third_of_the_usual_families_runs_alone(tiny, family):
    tokenizer, _ = load_pretrained(tiny)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 6}
    config = getattr(transformers, f"{family}Config")(vocab_size=len(tokenizer), **sizes)
    network = getattr(transformers, f"{family}Model")(config)
    top = top_layers(Encoder(tiny, "last", pretrained=(tokenizer, network)))
    assert top.count == 2 and not any("embeddings" in name for name, _ in top.named_parameters())


def test_another_architecture_stays_frozen_or_is_refused(make_encoder, sample):
    folder = make_encoder()
    vocabulary = len(load_pretrained(folder)[0])
    config = transformers.GPT2Config(vocab_size=vocabulary, n_embd=16, n_layer=3, n_head=2)
    transformers.GPT2Model(config).save_pretrained(folder)
    examples = random_labels(sample)
    assert not ParcusClassifier(folder).fit(examples).fine_tuned_
    with pytest.raises(ValueError, match="can't be fine-tuned"):
        ParcusClassifier(folder, fine_tune=True).fit(examples)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fine_tune": "no"}, "fine_tune must be one of"),
        ({"fine_tune": True, "method": "paper"}, "takes no fine-tuning"),
    ],
)
def test_a_bad_setting_names_its_cause(new, data, settings, message):
    with pytest.raises(ValueError, match=message):
        new(**settings).fit(*data)
