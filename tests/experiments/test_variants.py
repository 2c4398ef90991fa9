"""Any edit that changes a researcher's variant outdates its rows, and no other edit does."""

import pytest

from parcus.experiments.study import RowsWarning, Study

pytestmark = pytest.mark.filterwarnings("ignore:The fast path")
HELPERS = "LIMIT = 1e6\n\ndef cap(x):\n    return x.clamp(max=2e6)\n"
VARIANTS = """
from dataclasses import replace
import my_helpers
from my_helpers import cap
from parcus.experiments.registry import MODELS
from parcus.models.baselines import Nbow

FLOOR = -3e6

class Mine(Nbow):
    scale = 4e6

    def forward(self, texts):
        return cap(super().forward(texts)).clamp(FLOOR, my_helpers.LIMIT).clamp(-5e6, self.scale)

MODELS["mine"] = replace(MODELS["nbow"], model=Mine).vary(epochs=(2,))
"""


@pytest.fixture
def study(tiny, tmp_path):
    (tmp_path / "my_helpers.py").write_text(HELPERS)
    (tmp_path / "variants.py").write_text(VARIANTS)
    where = {"encoder": tiny, "results_dir": tmp_path, "variants_file": tmp_path / "variants.py"}
    assert len(Study("sample", "mine", 10, 1, train=True, **where).rows(progress=False)) == 1
    return lambda: Study("sample", "mine", 10, 1, **where)


@pytest.mark.parametrize("number", ["1e6", "2e6", "3e6", "4e6", "5e6"])
def test_an_edit_that_no_probe_can_see_outdates_the_row(study, tmp_path, number):
    for path in tmp_path.glob("*.py"):
        path.write_text(path.read_text().replace(number, "9e6"))
    with pytest.warns(RowsWarning, match="has been edited"):
        assert study().rows().empty


def test_comments_and_other_variants_keep_the_row(study, tmp_path):
    other = "class Other(Nbow):\n    pass\nMODELS['other'] = replace(MODELS['nbow'], model=Other)\n"
    edited = VARIANTS.replace("texts):\n", "texts):\n        # why\n")
    (tmp_path / "variants.py").write_text(f"# A title\n{edited}{other}")
    assert study().rows().verified.tolist() == [True]


def test_workers_get_the_module_beside_the_file(study, three_classes, set_threads):
    set_threads(2)
    asked = study().but(datasets=three_classes, train_sizes=15, splits=2, train=True)
    assert len(asked.rows(progress=False)) == 2
