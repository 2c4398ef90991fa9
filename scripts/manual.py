"""Fills the marked blocks of the README, the report and the docs from the rows and benchmarks."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from parcus._utils.files import write_atomically
from parcus._utils.project import project_root
from parcus.experiments.registry import VARIANTS
from parcus.experiments.study import Progress, Study, rows_of
from parcus.report import agreement, claims, findings, verdicts
from parcus.report.tables import markdown
from parcus.studies import tables as classifier_tables
from parcus.studies.plan import few_shot, learning_curves, many_classes, unequal_classes

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
BASE = Study(["spouse", "movies"], "parcus")


@cache
def papers_rows() -> pd.DataFrame:
    return rows_of(claims.studies(BASE))


@cache
def judged() -> pd.DataFrame:
    return claims.all_claims(papers_rows())


def _table(frame: pd.DataFrame) -> str:
    return markdown(frame) if len(frame) else "There are none."


def _reproduction() -> str:
    table = markdown(agreement.side_by_side(papers_rows()))
    return f"{table}\n\n{findings.SIDE_BY_SIDE_LEGEND} {findings.sampling_noise(papers_rows())}"


def _claims() -> str:
    papers = judged()[judged().source == verdicts.PAPER]
    headings = {
        verdicts.HOLDS: "These hold",
        verdicts.FAILS: "These don't hold",
        verdicts.UNCLEAR: "The runs can't decide these",
    }
    lists = [
        f"**{heading}:**\n\n{verdicts.bullets(papers, verdict, '../notebooks/06_claims.ipynb')}"
        for verdict, heading in headings.items()
    ]
    return "\n\n".join([verdicts.tally(papers), *lists])


def _classifier() -> str:
    table = classifier_tables.headline(rows_of(classifier_tables.headline_studies(BASE)))
    return f"{markdown(table)}\n\n{classifier_tables.HEADLINE_LEGEND}"


def _speed() -> str:
    table = pd.read_csv(project_root() / "reports/speed.csv")
    columns = {
        "One step on": table.case,
        "Ours (ms)": (1000 * table.seconds).round(1),
        "Times the floor": (table.seconds / table.floor_seconds).map("{:.2f}".format),
        "One at a time (ms)": (1000 * table.one_at_a_time_seconds).round().astype(int),
    }
    return markdown(pd.DataFrame(columns))


def _measures(name: str) -> pd.DataFrame:
    return pd.read_csv(project_root() / "reports" / name, index_col="case")


def _resources() -> str:
    titles = {
        "fitting 24 tweets": "Fitting 24 tweets",
        "fitting 100 tweets": "Fitting 100 tweets, with fine-tuning",
        "predicting 600 tweets": "Predicting 600 tweets with that model",
        "a fine-tuned model, saved": "Its saved size",
        "fitting Banking77, 5 per class": "Fitting 77 classes, five texts each",
        "fitting 150 classes, 1500 labelled and 10000 unlabelled texts": "Fitting 150 classes, "
        "with 1,500 labelled and 10,000 unlabelled texts",
        "peak memory of that fit": "Peak memory of that fit",
        "parcus fit, 100 labelled and 300 unlabelled tweets": "`parcus fit` on 100 labelled and "
        "300 unlabelled tweets",
        "parcus fit --no-evaluation, the same": "The same with `--no-evaluation`",
        "parcus evaluate, 300 tweets": "`parcus evaluate` on 300 tweets",
        "parcus explain, one text": "`parcus explain`, which is nearly all start-up",
        "predicting tweets": "Predicting tweets",
        "encoding reviews": "Encoding reviews with BERT",
        "peak memory, movies 200": "Peak memory of Table 3's largest run",
    }
    shown = _measures("resources.csv").loc[list(titles)]
    columns = {
        "What": list(titles.values()),
        "Ours": shown.ours.map(_number) + " " + shown.unit,
        "For comparison": (shown.reference + ": " + shown.reference_value.map(_number)).fillna(""),
        "Processor": shown.processor,
    }
    return markdown(pd.DataFrame(columns))


def _export() -> str:
    measures = _measures("export.csv")
    cases = {
        "Size of the folder (MB)": "the folder, {}",
        "Time to the first answer (s)": "time to the first answer, {}",
        "Peak memory until then (MiB)": "peak memory to the first answer, {}",
        "Tweets per second": "tweets, {}",
        "Reviews per second": "reviews, {}",
        "Largest change of a probability": "largest difference of {} from predict_proba",
    }
    lines = []
    for title, case in cases.items():
        exact, rounded = (measures.loc[case.format(kind)] for kind in ("float32", "int8"))
        other = f"{exact.reference}: {_number(exact.reference_value)}"
        other = other if pd.notna(exact.reference) else ""
        lines.append([title, _number(exact.ours), _number(rounded.ours), other])
    table = pd.DataFrame(lines, columns=["What", "float32", "int8", "For comparison"])
    scores = measures[measures.index.str.startswith("int8 on")]
    largest = (scores.ours - scores.reference_value).abs().max()
    return (
        f"{markdown(table)}\n\nOn {len(scores)} benchmarks, int8 moves the test score by "
        f"{largest:.1f} points at most. Processor: {measures.processor.iloc[0]}."
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def _costs() -> str:
    def line(title: str, studies: list[Study]) -> dict[str, str]:
        done, asked, minutes, *_ = Progress.of(studies)
        cost = f"{minutes:,.0f}" if done else "not run"
        return {"Runs": title, "Committed": f"{done:,} of {asked:,}", "Core-minutes": cost}

    table, *figures = claims.studies(BASE)
    variants = Study("spouse", [*VARIANTS, "boost-sweep"], (10, 60))
    lines = [
        line("Table 3, at ten splits", [table]),
        line("The heatmap and the word lists", figures),
        line("Beyond the table", [variants]),
        line("parcus-plus and its peers", few_shot(BASE) + many_classes(BASE)),
        line("Its learning curves", learning_curves(BASE)),
        line("Its evaluation and labelling order", unequal_classes(BASE)),
    ]
    return markdown(pd.DataFrame(lines))


BLOCKS: dict[str, Callable[[], str]] = {
    "abstract": lambda: findings.abstract(papers_rows(), judged()),
    "models": lambda: _table(agreement.by_model(papers_rows())),
    "claims": _claims,
    "rescored": lambda: _table(claims.changed_by_scoring(papers_rows(), judged())),
    "far": lambda: _table(agreement.far_cells(papers_rows())),
    "reproduction": _reproduction,
    "classifier": _classifier,
    "speed": _speed,
    "resources": _resources,
    "export": _export,
    "costs": _costs,
}


def pages() -> list[Path]:
    root = project_root()
    return [root / "README.md", root / "reports/replication.md", *sorted(root.glob("docs/*.md"))]


def filled(text: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{BLOCKS[block[2]]()}\n{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        write_atomically(page, filled(page.read_text("utf-8")))
