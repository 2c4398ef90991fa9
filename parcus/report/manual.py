"""Fills the marked blocks of the README and the docs from the run rows and the benchmarks."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from parcus.experiments.plan import few_shot, plan
from parcus.experiments.registry import TABLE_3, VARIANTS
from parcus.experiments.study import Progress, Study
from parcus.files import write_atomically
from parcus.project import project_root
from parcus.report.headline import LEGEND, PLUS_LEGEND, Headline
from parcus.report.tables import markdown

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _headline() -> str:
    headline = Headline()
    plus = "`parcus-plus`, from the same few examples and their highlights:"
    parts = [headline.summary(), markdown(headline.table()), LEGEND]
    return "\n\n".join([*parts, plus, markdown(headline.plus_table()), PLUS_LEGEND])


def _speed() -> str:
    table = pd.read_csv(project_root() / "reports/speed.csv")
    columns = {
        "One step on": table.case,
        "Ours (ms)": (1000 * table.seconds).round(1),
        "Times the floor": (table.seconds / table.floor_seconds).map("{:.2f}".format),
        "One at a time (ms)": (1000 * table.one_at_a_time_seconds).round().astype(int),
    }
    return markdown(pd.DataFrame(columns))


def _resources() -> str:
    table = pd.read_csv(project_root() / "reports/resources.csv")
    number = "{:,.4g}".format
    columns = {
        "Case": table.case,
        "Ours": table.ours.map(number) + " " + table.unit,
        "Against": table.reference + ": " + table.reference_value.map(number),
        "Ratio": table.ratio.map("{:.3g}".format),
    }
    return markdown(pd.DataFrame(columns))


def _costs() -> str:
    def line(title: str, studies: list[Study]) -> dict[str, str]:
        done, asked, minutes, *_ = Progress.of(studies)
        cost = f"{minutes:,.0f}" if done else "not run"
        return {"Runs": title, "Committed": f"{done:,} of {asked:,}", "Core-minutes": cost}

    def planned(models: set[str], protocol: str) -> list[Study]:
        return [x for x in plan() if x.protocol == protocol and models & set(x.models)]

    lines = [
        line("Table 3 under `cpu`", planned(set(TABLE_3), "cpu")),
        line(
            "PARCUS under `paper`, and without highlights on SPOUSE", planned(set(TABLE_3), "paper")
        ),
        line("The heatmap and the word lists", planned({"a-versus-n", "prototype-words"}, "cpu")),
        line("Beyond the table", planned(set(VARIANTS), "cpu")),
        line("parcus-plus and its peers", few_shot(Study("spouse", "parcus"))),
    ]
    return markdown(pd.DataFrame(lines))


BLOCKS: dict[str, Callable[[], str]] = {
    "headline": _headline,
    "speed": _speed,
    "resources": _resources,
    "costs": _costs,
}


def pages() -> list[Path]:
    return [project_root() / "README.md", *sorted((project_root() / "docs").glob("*.md"))]


def filled(text: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{BLOCKS[block[2]]()}\n{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        write_atomically(page, filled(page.read_text("utf-8")))
