import math

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

from parcus import Example, ParcusClassifier, evaluate, read_examples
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


def test_the_evaluation_finds_a_missing_label(topics):
    examples = [Example(text, tuple(label)) for text, label in zip(*topics[:2], strict=True)]
    slip = Example("the invoice is wrong and the parcel is very late", ("billing",))
    evaluation = evaluate(ParcusClassifier(), [*examples, slip, Example("not labelled yet")])
    score, low, high = evaluation.scores.loc["macro_f1"]
    assert 0.6 < low < score < high and evaluation.scores.estimate["precision_delivery"] < 1
    assert (slip, ("billing", "delivery")) in [suspect[:2] for suspect in evaluation.suspects]


def test_the_area_under_the_curve_of_two_columns(new, topics):
    matrix = MultiLabelBinarizer().fit_transform(topics[1])[:, :2]
    options = {"cv": 2, "scoring": "roc_auc", "error_score": "raise"}
    assert (cross_val_score(ParcusClassifier(), topics[0], matrix, **options) > 0.7).all()


def test_with_descriptions_the_first_labels_cause_no_jump(topics):
    texts, lists, _ = topics
    described = {"billing": "an invoice or a fee", "delivery": "a parcel", "login": "a password"}
    described |= {"jobs": "a vacancy", "press": "an interview", "hours": "opening hours"}
    order = np.random.default_rng(0).permutation(27)
    for count in (1, 2, 7, 8, 9):
        examples = [Example(texts[i], tuple(lists[i])) for i in order[:count]]
        with pytest.warns(UserWarning):
            model = ParcusClassifier(descriptions=described, cache="memory").fit(examples)
        labels_per_text = np.mean([len(labels) for labels in model.predict(texts[:27])])
        assert 0.7 < labels_per_text < 2.5, count  # the texts have 1.7


def test_from_a_file_to_predictions_that_read_back(topics, tmp_path):
    cells = ["; ".join(label) or "[]" for label in topics[1]]
    table = pd.DataFrame({"text": [*topics[0], *NEW[:2]], "label": [*cells, "", ""]})
    table.to_csv(path := tmp_path / "mine.csv", index=False)
    work = Workspace(path, None, tmp_path / "out", {"label_separator": ";"}, {})
    classifier = ParcusClassifier(descriptions="labels")
    assert "2 unlabelled texts, 3 class names" in work.fit(classifier)
    work.save_predictions(classifier)
    back = read_examples(
        tmp_path / "out/predictions.csv", label_column="predicted_class", label_separator=";"
    )
    assert [list(example.label) for example in back[-2:]] == EXPECTED[:2]
    assert list(back.records[2])[-1] == "needs_review"
