"""What the manual and the notebooks of release 0.1 imported, and has since moved."""

from importlib import import_module

import pytest

MOVED = {
    "parcus.experiments.run": ["BERT", "MINILM"],
    "parcus.experiments.search": ["GridSearch"],
    "parcus.experiments.study": ["as_flag", "as_list"],
    "parcus.report.few_shot": ["all_goals", "tally"],
    "parcus.report.own_data": [
        *("confusion_table", "labelled", "paths", "preview", "read_both"),
        *("score_table", "some_explained", "suspect_table"),
    ],
}


@pytest.mark.parametrize("module", MOVED)
def test_they_still_import(module):
    assert set(MOVED[module]) <= set(dir(import_module(module)))
