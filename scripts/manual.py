"""Fills the marked blocks of the README and the docs from the run rows and the benchmarks."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from parcus.experiments.plan import few_shot, many_classes, plan
from parcus.experiments.registry import TABLE_3, VARIANTS
from parcus.experiments.study import Progress, Study
from parcus.files import write_atomically
from parcus.project import project_root
from parcus.report.headline import LEGEND, PLUS_LEGEND, Headline
from parcus.report.tables import markdown

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_results = cache(Headline)


def _findings() -> str:
    return _results().summary()


def _reproduction() -> str:
    return f"{markdown(_results().table())}\n\n{LEGEND}"


def _classifier() -> str:
    return f"{markdown(_results().plus_table())}\n\n{PLUS_LEGEND}"


def _speed() -> str:
    table = pd.read_csv(project_root() / "reports/speed.csv")
    columns = {
        "One step on": table.case,
        "Ours (ms)": (1000 * table.seconds).round(1),
        "Times the floor": (table.seconds / table.floor_seconds).map("{:.2f}".format),
        "One at a time (ms)": (1000 * table.one_at_a_time_seconds).round().astype(int),
    }
    return markdown(pd.DataFrame(columns))


def _measures(name: str) -> str:
    """A table for each processor."""

    def number(value: float) -> str:
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"

    tables = []
    for processor, own in pd.read_csv(project_root() / "reports" / name).groupby("processor"):
        against = own.reference + ": " + own.reference_value.map(number)
        columns = {
            "Case": own.case,
            "Ours": (own.ours.map(number) + " " + own.unit.fillna("")).str.strip(),
            "Against": against.fillna("n/a"),
            "Ratio": own.ratio.map(number).mask(own.ratio.isna(), "n/a"),
        }
        tables.append(f"Processor: {processor}.\n\n{markdown(pd.DataFrame(columns))}")
    return "\n\n".join(tables)


def _costs() -> str:
    def line(title: str, studies: list[Study]) -> dict[str, str]:
        done, asked, minutes, *_ = Progress.of(studies)
        cost = f"{minutes:,.0f}" if done else "not run"
        return {"Runs": title, "Committed": f"{done:,} of {asked:,}", "Core-minutes": cost}

    def planned(models: set[str], protocol: str) -> list[Study]:
        return [x for x in plan() if x.protocol == protocol and models & set(x.models)]

    base = Study(["spouse", "movies"], "parcus")
    lines = [
        line("Table 3 under `cpu`, at ten splits", [base.but(models=list(TABLE_3))]),
        line(
            "PARCUS under `paper`, and without highlights on SPOUSE", planned(set(TABLE_3), "paper")
        ),
        line("The heatmap and the word lists", planned({"a-versus-n", "prototype-words"}, "cpu")),
        line("Beyond the table", planned(set(VARIANTS), "cpu")),
        line("parcus-plus and its peers", few_shot(base) + many_classes(base)),
    ]
    return markdown(pd.DataFrame(lines))


BLOCKS: dict[str, Callable[[], str]] = {
    "findings": _findings,
    "reproduction": _reproduction,
    "classifier": _classifier,
    "speed": _speed,
    "resources": lambda: _measures("resources.csv"),
    "export": lambda: _measures("export.csv"),
    "costs": _costs,
}


def pages() -> list[Path]:
    return [project_root() / "README.md", *sorted((project_root() / "docs").glob("*.md"))]


def filled(text: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{BLOCKS[block[2]]()}\n{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        write_atomically(page, filled(page.read_text("utf-8")))
