import csv
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from parcus import Example, ParcusClassifier, read_examples
from parcus.classifier.audit import Audit, audit
from parcus.classifier.predictions import check_outputs, predictions, write_csv, write_table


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


def simulated(hits, other_hits, truth):
    def probabilities(right):
        return np.eye(truth.max() + 1)[np.where(right, truth, (truth + 1) % (truth.max() + 1))]

    examples = [Example("", label) for label in truth.tolist()]
    return Audit(
        examples, sorted(set(truth.tolist())), probabilities(hits), probabilities(other_hits)
    )


@pytest.mark.parametrize(
    ("sizes", "rates"),
    [([5, 5], [0.9, 0.9]), ([25, 5], [0.95, 0.5]), ([3] * 12, [0.9] * 12), ([50, 50], [0.6, 0.7])],
)
def test_the_intervals_cover_the_truth(sizes, rates):
    random, truth = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    expected, covered = 100 * np.mean(rates) * np.array([1, 0.8, 0.2]), []
    for _ in range(300):
        hits = random.random(len(truth)) < np.array(rates)[truth]
        found = simulated(hits, hits & (random.random(len(truth)) < 0.8), truth).scores()
        covered.append((found.low <= expected) & (expected <= found.high))
        assert (found.score < found.high).iloc[0] or hits.all()
    assert np.mean(covered, axis=0).min() >= 0.93


def test_the_surest_disagreement_is_the_first_suspect():
    guesses = np.array([[0.0, 0.5, 0.5], [0.2, 0.8, 0.0]])
    found = Audit([Example("a", 0), Example("b", 0)], [0, 1, 2], guesses, guesses)
    assert [example.text for example, *_ in found.suspects()] == ["b", "a"]


CELLS = ["+44 20 7946 0000", "=1+1", "007", "a\r\n\x01_x0041_ 🙂", "-1.5e-3", "-5%", "-.5", "#N/A"]


@pytest.mark.parametrize("kind", ["xlsx", "jsonl"])
def test_workbooks_and_json_lines_hold_the_input_unchanged(kind, tmp_path):
    write_table(pd.DataFrame({"text": CELLS, "p": 0.5}), path := tmp_path / f"out.{kind}")
    assert [
        row["text"] for row in read_examples(path, label_column=False).records.values()
    ] == CELLS
    if kind == "xlsx":
        text_cells, numbers = openpyxl.load_workbook(path).active.columns
        assert {cell.data_type for cell in text_cells} == {"s"} and numbers[1].value == 0.5
    else:
        assert json.loads(path.read_text("utf-8").split("\n")[0])["p"] == 0.5


def test_in_a_csv_numbers_get_no_apostrophe(tmp_path):
    write_csv(pd.DataFrame({"text": CELLS[4:7]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["text", *CELLS[4:7]]
