import math

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

from parcus import Example, ParcusClassifier, read_examples
from parcus.classifier import own_data
from parcus.classifier.audit import audit
from parcus.classifier.workspace import Workspace

NEW = ["the invoice is wrong and my parcel is late", "I lost my password", "hello, good morning"]
EXPECTED = [["billing", "delivery"], ["login"], []]


@pytest.fixture(scope="module")
def fitted(topics):
    return ParcusClassifier().fit(*topics)


def test_lists_come_back_also_after_loading(fitted, tmp_path):
    fitted.save(tmp_path)
    loaded = ParcusClassifier.load(tmp_path)
    assert fitted.predict(NEW) == loaded.predict(NEW) == EXPECTED
    assert loaded.predict_proba(NEW)[0].sum() > 1.5 and loaded.predict([]) == []


def test_an_indicator_matrix_comes_back_as_one(new, topics, tmp_path):
    texts, lists, _ = topics
    coder = MultiLabelBinarizer()
    matrix = coder.fit_transform(lists)
    new().fit(texts, matrix).save(tmp_path)
    found = ParcusClassifier.load(tmp_path).predict(texts)
    np.testing.assert_array_equal(found, coder.transform(new().fit(texts, lists).predict(texts)))
    assert np.isfinite(cross_val_score(new(), texts, matrix, cv=2, scoring="f1_micro")).all()


def test_each_label_has_its_own_exact_explanation(fitted):
    why = fitted.explain(NEW[0])
    assert "invoice" in why.by_class["billing"].deciding_words()
    assert "parcel" in why.by_class["delivery"].deciding_words()
    for own in (*why.by_class.values(), fitted.explain(NEW[0], "login")):
        chance, total = own.probabilities[own.label], own.baseline + own.to_frame().share.sum()
        assert total == pytest.approx(math.log(chance / (1 - chance)))


def test_highlights_for_a_label_that_the_text_lacks_are_refused(new):
    with pytest.raises(ValueError, match="Row 1 has highlights for 'x'"):
        new().fit(["a b", "c d"], [["x"], ["y"]], [None, {"x": ["c"]}])


def test_the_audit_finds_a_missing_label(topics, own_cache):
    examples = [Example(text, tuple(label)) for text, label in zip(*topics[:2], strict=True)]
    slip = Example("the invoice is wrong and the parcel is very late", ("billing",))
    checked = audit(ParcusClassifier(), [*examples, slip, Example("not labelled yet")])
    score, low, high = checked.scores().iloc[0]
    assert 70 < low < score < high and "micro-F1 (%)" in own_data.score_table(checked)
    assert (slip, ("billing", "delivery")) in [found[:2] for found in checked.suspects()]
    assert checked.confusion().loc["delivery", "wrongly"] >= 1


def test_from_a_file_to_predictions_that_read_back(topics, tmp_path):
    cells = ["; ".join(label) or "[]" for label in topics[1]]
    table = pd.DataFrame({"text": [*topics[0], *NEW[:2]], "label": [*cells, "", ""]})
    table.to_csv(path := tmp_path / "mine.csv", index=False)
    work = Workspace(path, None, tmp_path / "out", {"label_separator": ";"}, {})
    classifier = ParcusClassifier(descriptions="labels")
    classifier.fit(examples := work.training(classifier))
    assert "2 unlabelled texts, 3 classes' names" in own_data.evidence(classifier, examples)
    work.save_predictions(classifier)
    back = read_examples(
        tmp_path / "out/predictions.csv", label_column="predicted_class", label_separator=";"
    )
    assert [list(example.label) for example in back[-2:]] == EXPECTED[:2]
    assert list(back.records[2])[-1] == "needs_review"
