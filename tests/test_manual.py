import re
from dataclasses import replace
from pathlib import Path

import pytest

from parcus.experiments import reproduce
from parcus.experiments.store import RowStore
from parcus.report import claims, tables
from scripts import manual, refresh
from scripts.rows import plan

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


def test_every_committed_row_opens_and_matches_the_code_and_the_plan(origins):
    store = RowStore(ROOT / "reports", origins)
    stored = reproduce.stored_runs(store)
    assert stored and len(set(stored)) == len(stored) and all(map(store.has, stored))
    planned = {replace(run, protocol="paper") for study in plan() for run in study.runs()}
    assert all(replace(run, protocol="paper") in planned for run in stored)


def test_the_committed_tables_are_fresh():
    rows = manual.papers_rows()
    table = tables.table3(claims.studies(manual.BASE)[0], rows)
    expected = {
        "table3.csv": tables.to_csv(table),
        "table3.md": tables.to_markdown(table),
        "table3.tex": tables.to_latex(table),
        "parameters.json": refresh.published_parameters(),
        "claims.csv": claims.to_csv(claims.all_claims(rows)),
    }
    assert {name: (ROOT / "reports" / name).read_text("utf-8") for name in expected} == expected
