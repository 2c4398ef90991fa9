import re
from pathlib import Path

import pytest

from parcus.experiments import reproduce
from parcus.experiments.plan import plan
from parcus.experiments.store import RowStore
from parcus.report import claims, manual, tables
from parcus.report.headline import Headline

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.usefixtures("unchanged_code")
each_page = pytest.mark.parametrize("page", manual.pages(), ids=lambda page: page.name)


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(snippets, manual.pages())], ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(snippets(page)), {"__name__": "snippets"})


@each_page
def test_generated_figures_are_fresh(page):
    text = page.read_text("utf-8")
    assert manual.filled(text) == text, "run make"


def test_every_committed_row_opens_and_matches_the_code_and_the_plan():
    store = RowStore(ROOT / "reports")
    stored = reproduce.stored_runs(store)
    assert stored and len(set(stored)) == len(stored) and all(map(store.has, stored))
    assert set(stored) <= {run for study in plan() for run in study.runs()}


def test_the_committed_tables_are_fresh():
    results = Headline()
    expected = {
        "table3.csv": tables.to_csv(results.table3),
        "table3.md": tables.to_markdown(results.table3),
        "table3.tex": tables.to_latex(results.table3),
        "claims.csv": claims.to_csv(results.claims),
    }
    assert {name: (ROOT / "reports" / name).read_text("utf-8") for name in expected} == expected
