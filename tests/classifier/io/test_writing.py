import json

import openpyxl
import pandas as pd
import pytest

from parcus import read_examples
from parcus.classifier.io.writing import write_table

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
    write_table(pd.DataFrame({"text": CELLS[4:7]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["text", *CELLS[4:7]]
