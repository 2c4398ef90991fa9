import csv
from dataclasses import replace

import pytest

from parcus import Example, ParcusClassifier, read_examples
from parcus.classifier.audit import audit
from parcus.classifier.predictions import check_outputs, predictions, write_csv


def test_the_audit_finds_a_wrong_label(sample, own_cache):
    examples = list(sample.train[:30])
    examples[6] = replace(examples[6], label=1 - examples[6].label)
    found = audit(ParcusClassifier(), examples)
    assert found.suspects()[0][0] == examples[6]
    scores, confusion = found.scores(), found.confusion().to_numpy()
    recall = 100 * (confusion.diagonal() / confusion.sum(1)).mean()
    assert scores.score.iloc[0] == pytest.approx(recall) and confusion.sum() == 30
    assert scores.low.iloc[0] < recall < scores.high.iloc[0] < 100


@pytest.mark.filterwarnings("ignore:Only one example")
def test_the_audit_scores_a_copied_text_once_and_a_lone_class_never(new, sample, own_cache):
    examples = [*sample.train[:8], *sample.train[:8], Example("alone", 2)]
    found = audit(new(), examples)
    assert len(found.examples) == 8 and found.classes == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::parcus.reading.log.ReadWarning")
def test_predictions_keep_the_input_and_hold_no_formula(new, data, tmp_path):
    source = tmp_path / "new.csv"
    source.write_text("=id,text,predicted_class\n007,=1+1 cold,old\n-2,,\n-x,@fine é,\n", "utf-8")
    model = new().fit(data[0], [f"={label}" for label in data[1]])
    write_csv(predictions(model, read_examples(source)), tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header[:4] == ["'=id", "text", "predicted_class", "new_predicted_class"]
    assert [row[:3] for row in rows] == [
        ["007", "'=1+1 cold", "old"],
        ["-2", "", ""],
        ["'-x", "'@fine é", ""],
    ]
    assert rows[0][3] == "'" + model.predict(["=1+1 cold"])[0] and not any(rows[1][1:])
    assert float(rows[0][4]) + float(rows[0][5]) == pytest.approx(1)


def test_an_input_is_never_an_output(tmp_path):
    (tmp_path / "predictions.csv").write_text("text\nmine")
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(FileExistsError, match="would overwrite"):
        check_outputs([tmp_path / "link" / "predictions.csv"], [tmp_path / "predictions.csv"])
