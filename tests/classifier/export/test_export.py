import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parcus import ParcusClassifier
from parcus.classifier.export.runtime import model as runtime
from parcus.classifier.export.runtime.model import Model
from parcus.classifier.predictions import Predictor
from parcus.data.example import word_spans
from parcus.data.words import portable_pattern
from parcus.encoding.encoder import Encoder

FORMAT_1 = Path(__file__).parents[1] / "format-1"
LONG = "We came by bus and the soup was **cold**.\nThe tea, though, was lovely! " * 30
TEXTS = ["Rude staff", "", "😡", "菜很难吃。Суп", "half \ud83d [SEP] don't", "x " * 400, LONG]


def chances(answers):
    return np.array([list(answer["probabilities"].values()) for answer in answers])


def assert_agrees(classifier, folder, texts=TEXTS):
    answers = Model(folder).predict(texts)
    np.testing.assert_allclose(chances(answers), classifier.predict_proba(texts), atol=0.002)
    for answer, why in zip(answers, classifier.explain_all(texts), strict=True):
        assert (answer["label"], answer["needs_review"]) == (why.label, why.needs_review)
        assert answer["deciding_words"] == why.deciding_words()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A saved model of format 1, on the default encoder."""
    folder, classifier = tmp_path_factory.mktemp("out") / "a b", ParcusClassifier.load(FORMAT_1)
    agreement = classifier.export(folder, texts=["One of my own"])
    assert agreement.same_label == agreement.texts and agreement.largest_difference < 0.002
    return classifier, folder


def test_format_1_exports(exported):
    assert_agrees(*exported)
    assert (
        os.fsencode(Path(runtime.__file__).parents[1])
        not in (exported[1] / "classifier.onnx").read_bytes()
    )


def test_it_runs_in_a_fresh_environment_with_what_pip_picks(exported, sample, tmp_path):
    classifier, folder = exported
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    install = ["install", "-q", "--no-compile", "-r", folder / "requirements.txt"]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    texts = [*TEXTS, "Café crème: très 😡 bad, naïve!", *(example.text for example in sample.test)]
    lines = [json.dumps({"text": text}) for text in texts]
    given = {"input": "\n".join([lines[0], "{oops", *lines[1:]]), "text": True, "cwd": tmp_path}
    done = subprocess.run([python, "-I", folder / "predict.py"], capture_output=True, **given)
    first, bad, *others = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 0 and "Line 2" in bad["error"] and "Line 2" in done.stderr
    assert list(first) == ["label", "probabilities", "needs_review", "deciding_words"]
    answers = [first, *others]
    np.testing.assert_allclose(chances(answers), classifier.predict_proba(texts), atol=0.002)
    words = [why.deciding_words() for why in classifier.explain_all(texts)]
    assert [answer["deciding_words"] for answer in answers] == words
    script = (
        f"import predict; assert predict.predict({TEXTS[:1]})[0]['label'] == {first['label']!r}"
    )
    subprocess.run([python, "-E", "-c", script], cwd=folder, check=True)


def test_a_lone_request_is_answered_before_the_next(exported):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, exported[1] / "predict.py"], **pipes) as server:
        server.stdin.write(b'{"id": 7, "text": "cold"}\n')
        server.stdin.flush()
        answer = ThreadPoolExecutor(1).submit(server.stdout.readline)
        try:
            answered = json.loads(answer.result(timeout=120))
            assert answered["id"] == 7 and "label" in answered
        finally:
            server.kill()


def test_int8_is_small_and_the_same_alone_in_a_batch_and_in_threads(real, sample, tmp_path):
    real.export(tmp_path, int8=True)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 40e6
    model, texts = Model(tmp_path), [example.text for example in sample.test]
    together = model.predict(texts)
    alone = ThreadPoolExecutor(4).map(lambda text: model.predict([text])[0], texts)
    np.testing.assert_allclose(chances(alone), chances(together), atol=0.002)
    assert np.abs(chances(together) - real.predict_proba(texts)).mean() < 0.03


def test_every_kind_of_model_exports_over_the_last(new, data, topics, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    several = new(ignore=["the"], descriptions="labels").fit(*topics)
    for classifier in (several, new(method="paper").fit(data[0], [len(x) for x in data[1]])):
        classifier.export(tmp_path)
        assert_agrees(classifier, tmp_path, [*TEXTS[:5], topics[0][12]])
        with (tmp_path / "requirements.txt").open("a") as requirements:
            requirements.write("flask\n")
    assert (tmp_path / "requirements.txt").read_text().count("flask") == 2
    assert (tmp_path / "notes.txt").read_text() == "mine" and not list(tmp_path.glob(".*"))


def test_an_export_without_its_pattern_of_words_still_runs(exported, tmp_path):
    """As release 0.2 wrote it."""
    shutil.copytree(exported[1], tmp_path, dirs_exist_ok=True)
    settings = json.loads((tmp_path / "export.json").read_text())
    del settings["words"], settings["text_column"]
    (tmp_path / "export.json").write_text(json.dumps(settings))
    answers = Predictor.open(tmp_path, None, "cpu", None).answers(TEXTS, True)
    assert list(answers) == Model(exported[1]).predict(TEXTS, shares=True)


def test_an_export_that_is_stopped_leaves_one_that_works(new, data, tmp_path, monkeypatch):
    old, later = new().fit(*data), new().fit(data[0], [len(label) for label in data[1]])
    old.export(tmp_path)
    copy = shutil.copyfileobj

    def stopping(source, target):
        if source.name.endswith("export.json"):  # by then, the graphs are the new ones
            raise KeyboardInterrupt
        copy(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfileobj", stopping)
        later.export(tmp_path)
    assert_agrees(later, tmp_path, TEXTS[:3])
    script = [sys.executable, tmp_path / "predict.py"]
    assert json.loads(subprocess.check_output(script, input=b'{"text": "a"}'))["label"] in (3, 4)
    old.export(tmp_path)
    assert_agrees(old, tmp_path, TEXTS[:3])
    assert not list(tmp_path.glob(".*"))


def test_a_damaged_export_is_refused(exported, tmp_path):
    shutil.copytree(exported[1], tmp_path, dirs_exist_ok=True)
    os.truncate(tmp_path / "encoder.onnx.data", 1000)
    with pytest.raises(ValueError, match="encoder.onnx.data is missing or damaged"):
        Model(tmp_path)


def test_a_users_own_script_is_never_overwritten(new, data, tmp_path):
    (tmp_path / "predict.py").write_text("mine")
    with pytest.raises(FileExistsError, match="predict.py"):
        new().fit(*data).export(tmp_path)


@pytest.mark.parametrize("fault", ["untraceable", "wrong"])
def test_an_encoder_that_does_not_export_is_refused_by_name(
    new, data, tiny, tmp_path, monkeypatch, fault
):
    import torch

    def states(self, ids, original=Encoder.states):
        if torch.compiler.is_exporting():
            return -original(self, ids) if fault == "wrong" else ids.numpy()
        return original(self, ids)

    monkeypatch.setattr(Encoder, "states", states)
    with pytest.raises(ValueError, match=f"{Path(tiny).name}' can't be exported"):
        new().fit(*data).export(tmp_path / "out")
    assert not list(tmp_path.iterdir())


@given(st.text("aZé́9_'’` \n\r.,-😡👨‍👩菜のกุاש²½🇩🇪🏽\u00a0\u200b"))
def test_an_export_finds_the_same_words(text):
    assert [word.span() for word in re.finditer(portable_pattern(), text)] == word_spans(text)


def test_a_fine_tuned_model_exports_in_both_precisions(new, data, tmp_path, monkeypatch):
    monkeypatch.setattr("parcus.classifier.plus.tuning.LEARNING_RATE", 1e-2)  # a visible change
    classifier = new(fine_tune=True).fit(*data)
    classifier.export(tmp_path / "exact")
    assert_agrees(classifier, tmp_path / "exact")
    check = classifier.export(tmp_path / "rounded", int8=True, texts=data[0])
    assert check.largest_difference < 0.1
