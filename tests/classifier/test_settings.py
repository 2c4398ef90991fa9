"""Each setting is obeyed once or refused, and a saved model leaks no rare word."""

import json
import shutil
import warnings

import numpy as np
import pytest
import torch
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

from parcus import Example, ParcusClassifier, evaluate
from parcus._utils import devices
from parcus.encoding.encoder import Encoder, load_encoder


@pytest.mark.parametrize("cache", ["off", "false", "disk", "", None])
def test_an_unknown_cache_is_refused_and_nothing_is_written(tiny, data, own_cache, cache):
    with pytest.raises(ValueError, match="cache must be"):
        ParcusClassifier(tiny, cache=cache).fit(*data)
    ParcusClassifier(tiny).fit(*data).set_params(cache=cache).predict(["cold"])
    assert not own_cache.exists()


def test_a_rare_word_is_saved_only_if_it_was_highlighted(tmp_path):
    texts = [
        "Maria has leukemia now",
        "John feels dizzy now",
        "The invoice is late now",
        "A refund",
    ]
    model = ParcusClassifier().fit(texts, list("aabb"), [None, "dizzy", None, None])
    model.save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())
    assert {word for words in saved["words"] for word in words} == {"dizzy"}


@pytest.mark.parametrize("prior", ["uniform", {"a": 0.2, "b": 0.8}])
def test_the_papers_method_counts_the_prior_once(tiny, data, prior):
    texts, labels = data[0][:8], list("aaaaaabb")
    plain, shifted = (
        ParcusClassifier(tiny, method="paper", class_prior=x, random_state=0).fit(texts, labels)
        for x in (None, prior)
    )
    change = shifted.decision_function(texts) - plain.decision_function(texts)
    assert change == pytest.approx(np.log(3 if prior == "uniform" else 3 * 4))


def test_a_prior_that_cannot_be_obeyed_is_refused(tiny, data):
    uniform = ParcusClassifier(tiny, class_prior="uniform")
    with pytest.raises(ValueError, match="not both"):
        uniform.fit(*data, validation=data[:2])
    with pytest.raises(ValueError, match="multilabel"):
        uniform.fit(data[0], [[label] for label in data[1]])


@pytest.mark.parametrize(("classes", "folds"), [(2, 2), (2, 5), (3, 3), (6, 3)])
@pytest.mark.filterwarnings("ignore:Only one example")
def test_cross_validating_sorted_examples_says_to_pass_y(tiny, sample, classes, folds):
    examples = [Example(x.text, i * classes // 30) for i, x in enumerate(sample.train[:30])]
    with pytest.raises(ValueError, match="[Pp]ass (their labels as )?y"):
        cross_val_score(ParcusClassifier(tiny), examples, cv=folds, error_score="raise")


def test_multi_label_needs_no_list_of_labels(tiny, tmp_path):
    described = {"food": "the soup", "staff": "the waiter"}
    model = ParcusClassifier(tiny, descriptions=described, multi_label=True).fit([], [])
    model.save(tmp_path)
    loaded = ParcusClassifier.load(tmp_path)
    assert isinstance(loaded.predict(["cold soup"])[0], list) and loaded.multi_label


@pytest.fixture
def cls_encoder(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "encoder")
    (folder / "1_Pooling").mkdir()
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    prompts = {"prompts": {"query": "the "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    return folder


def test_an_encoders_own_pooling_and_prompt_are_obeyed(cls_encoder):
    encoder = load_encoder(str(cls_encoder), "last", prose=True)
    [tokens] = encoder.encode(["cold soup"])
    ids = torch.tensor([encoder.tokenizer.encode("the cold soup").ids])
    expected = encoder.model(input_ids=ids).last_hidden_state[0, 0].detach()
    assert tokens.vectors.astype(float).mean(0) == pytest.approx(expected.numpy(), abs=0.01)


def test_a_saved_model_keeps_its_pooling_and_prompt(cls_encoder, data, tmp_path):
    model = ParcusClassifier(cls_encoder, prompt="a meal ").fit(*data)
    expected = model.predict_proba(data[0])
    assert not np.allclose(
        ParcusClassifier(cls_encoder).fit(*data).predict_proba(data[0]), expected
    )
    model.save(tmp_path / "model")
    shutil.rmtree(cls_encoder / "1_Pooling")
    assert (ParcusClassifier.load(tmp_path / "model").predict_proba(data[0]) == expected).all()


def test_an_encoder_may_be_wider_than_its_configuration_says(tiny):
    encoder = Encoder(tiny, "last")
    encoder.model.config.hidden_size = 7
    tokenizer = type("Tokenizer", (), {"backend_tokenizer": encoder.tokenizer, "unk_token_id": 1})
    assert Encoder(tiny, "last", pretrained=(tokenizer, encoder.model)).dimensions == 32


def test_german_is_pointed_to_the_multilingual_encoder_and_english_is_not(sample):
    german = [
        "Die Suppe war leider kalt und der Kellner sehr unfreundlich",
        "Ein schöner Abend mit gutem Wein",
    ]
    german += [
        "Wir haben lange auf das Essen gewartet",
        "Der Fisch war frisch und hat gut geschmeckt",
    ]
    with pytest.warns(UserWarning, match="multilingual"):
        ParcusClassifier().fit(german, list("abab"))
    with warnings.catch_warnings(action="error", category=UserWarning):
        ParcusClassifier().fit(sample.train[:20])


def test_a_gpu_without_kernels_falls_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_works", devices._works.__wrapped__)

    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.resolve_device("auto").type == "cpu"


def test_a_class_named_all_has_its_own_line(tiny, data):
    examples = [Example(text, "all" if i % 2 else "some") for i, text in enumerate(data[0][:6])]
    assert evaluate(ParcusClassifier(tiny), examples).review.index.is_unique


def test_scikit_learns_checks_that_need_no_numeric_input():
    classifier = ParcusClassifier()
    with warnings.catch_warnings(action="ignore"):  # that it skips those which do
        estimator_checks.check_estimator(classifier)
    for name in (
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_do_not_raise_errors_in_init_or_set_params",
    ):
        getattr(estimator_checks, name)("ParcusClassifier", classifier)
