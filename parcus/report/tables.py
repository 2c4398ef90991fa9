"""Run rows to Table 3, and to its CSV, Markdown and LaTeX forms."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.escaping import Cell, for_markdown, for_spreadsheet
from parcus.experiments.study import Study
from parcus.report.latex import latex_table
from parcus.report.names import IN_WORDS, grouped
from parcus.report.paper import MARKS, PAPERS_DATASETS, paper_table

KEYS = ["dataset", "model", "train_size"]
CSV_COLUMNS = [*KEYS, "protocol", "n_splits", "mean", "std", "paper_mean", "paper_std", "status"]
_PROTOCOLS = {"cpu": "100 epochs", "paper": "the paper's protocol"}
_SCORES = (
    "Test scores in percent: mean ± standard deviation over the training sets, and (their number). "
    "“Not run” could be run, and “n/a” can't: the model doesn't take that size."
)
_MARKS = {
    "quoted": "† The paper quotes it from earlier work.",
    "reconstructed": "‡ Pieced together from our copy of the paper, where it isn't printed whole.",
    "illegible": "“Illegible” cells can't be read in our copy.",
}
_CPU = (
    "Unless a line names the paper's protocol, the costly models train for 100 epochs, a number "
    "picked on test scores."
)
LEGEND = " ".join([_SCORES, *_MARKS.values()])


def table3(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """A line for every cell asked for, run or not, beside the paper's figures."""
    paper = paper_table()
    cells = [(d, m, n) for d in study.datasets for m in study.models for n in study.sizes(d, m)]
    ours = rows.groupby(KEYS).score.agg(n_splits="count", mean="mean", std="std").reset_index()
    table = pd.DataFrame(cells, columns=KEYS).merge(ours, how="left").merge(paper, how="left")
    return table.assign(
        protocol=study.protocol,
        n_splits=table.n_splits.fillna(0).astype(int),
        metric=table.dataset.map(
            {name: study.benchmark(name).metric_name for name in study.datasets}
        ),
    )


def both_protocols(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """The study's table, and the other protocol's lines for the models that have such rows."""
    both = (study, study.other_protocol())
    asked, extra = (table3(own, rows[rows.protocol == own.protocol]) for own in both)
    was_run = extra.groupby(["dataset", "model"]).n_splits.transform("sum") > 0
    return pd.concat([asked, extra[was_run]], ignore_index=True)


def to_csv(table: pd.DataFrame) -> str:
    sizes = table.train_size.where(table.train_size > 0).astype("Int64")
    return (
        table.assign(train_size=sizes, dataset=table.dataset.map(for_spreadsheet))[CSV_COLUMNS]
        .rename(columns={"status": "paper_status"})
        .round(2)
        .to_csv(index=False, lineterminator="\n")
    )


def wide(table: pd.DataFrame, dataset: str, paper: bool = True) -> pd.DataFrame:
    """Models × sizes. Each cell has our score, and below it the paper's."""
    own = table[table.dataset == dataset].sort_values("protocol", ascending=False, kind="stable")
    sizes, lines = sorted(set(own.train_size)), []
    for heading, models in grouped(own.model.unique().tolist()).items():
        lines.append([Cell(heading, strong=True), *[Cell("")] * len(sizes)])
        for model in models:
            by_protocol = own[own.model == model].groupby("protocol", sort=False)
            for protocol, line in by_protocol:
                below = model + f", {_PROTOCOLS[str(protocol)]}" * (len(by_protocol) > 1)
                name = Cell(IN_WORDS.get(model, model), below, strong=model == "parcus")
                cells = {x.train_size: _cell(x, paper) for x in line.itertuples()}
                lines.append([name, *(cells.get(size, Cell("n/a")) for size in sizes)])
    return pd.DataFrame(lines, columns=["model", *(str(size or "untrained") for size in sizes)])


def _cell(cell: Any, with_paper: bool) -> Cell:
    ours = f"{_spread(cell.mean, cell.std)} ({cell.n_splits})" if cell.n_splits else "not run"
    if not (with_paper and isinstance(cell.status, str)):
        return Cell(ours)
    theirs = _spread(cell.paper_mean, cell.paper_std) + MARKS.get(cell.status, "")
    return Cell(ours, f"paper: {'illegible' if cell.status == 'illegible' else theirs}")


def parts(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each dataset's `wide` table with its caption. Unusual sizes stand apart."""
    for dataset in table.dataset.unique():
        own = table[table.dataset == dataset]
        is_usual = own.train_size.between(1, 999)
        if is_usual.any():
            yield caption(dataset, table), wide(own[is_usual], dataset)
        if not is_usual.all():
            yield f"{title(dataset)}: untrained, or on thousands", wide(own[~is_usual], dataset)


def title(dataset: str) -> str:
    """A user's file goes by its name."""
    return DATASETS[dataset].title if dataset in DATASETS else dataset


def metric(frame: pd.DataFrame) -> str:
    """The name of the score in one dataset's rows or cells."""
    first = frame.iloc[0]
    return first.get("metric") or DATASETS[first.dataset].metric_name


def caption(dataset: str, table: pd.DataFrame | None = None) -> str:
    """A user's file needs the `table`, which knows its metric."""
    own = pd.DataFrame({"dataset": [dataset]}) if table is None else table[table.dataset == dataset]
    return f"{title(dataset)}: {metric(own)} by training size"


def legend(table: pd.DataFrame) -> str:
    """Explains only the marks that the table has."""
    marks = [text for status, text in _MARKS.items() if (table.status == status).any()]
    if table.model.str.startswith("babble").any():
        marks.append("For Babble Labble the size counts explanations.")
    if (table.protocol == "cpu").any():
        marks.append(_CPU if table.dataset.isin(PAPERS_DATASETS).any() else "")
    return " ".join([_SCORES, *marks]).strip()


def to_markdown(table: pd.DataFrame) -> str:
    sections = [f"## {for_markdown(name)}\n\n{markdown(cells)}" for name, cells in parts(table)]
    return "\n\n".join(["# Table 3, as a file", legend(table), *sections]) + "\n"


def markdown(frame: pd.DataFrame) -> str:
    def written(cell: Any) -> str:
        if not isinstance(cell, Cell):
            return str(cell)
        text = f"**{cell.text}**" if cell.strong else cell.text
        return text + f"<br><small>{cell.below}</small>" * bool(cell.below)

    lines: list[Any] = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join("| " + " | ".join(map(written, line)) + " |" for line in lines)


def to_latex(table: pd.DataFrame) -> str:
    """Needs the booktabs and graphicx packages."""
    notes = f"{legend(table)} Our best mean in each column is bold."
    return "\n".join(latex_table(cells, f"{name}. {notes}") for name, cells in parts(table))


def distances(table: pd.DataFrame) -> pd.DataFrame:
    """The cells that both have, with our distance in the paper's standard deviations."""
    both = table.dropna(subset=["mean", "paper_std"])
    return both.assign(distance=(both["mean"] - both.paper_mean) / both.paper_std)


def agreement(study: Study, rows: pd.DataFrame) -> str:
    own = rows[(rows.model == "parcus") & (rows.protocol == study.protocol)]
    table = table3(study, own).query("model == 'parcus'")
    ours, winners = (distances(x).distance.abs() for x in (table, table3(study, as_winners(own))))
    if ours.empty:
        return "No cell of `parcus` that the paper reports was run with these parameters."
    how = {"paper": "By the paper's protocol", "cpu": "With 100 epochs, picked on test scores"}
    missing = int(table.paper_mean.count()) - len(ours)
    short = int((distances(table).n_splits < 10).sum())
    return (
        f"{how[study.protocol]}, our PARCUS lands within one of the paper's standard deviations in "
        f"**{(ours <= 1).sum()} of {len(ours)} cells** "
        f"({(winners <= 1).sum()} if scored as the authors' code does, without retraining)"
        + f"; {missing} more {'is' if missing == 1 else 'are'} not run" * bool(missing)
        + "."
        + f" In {short} of the {len(ours)}, we ran fewer than ten training sets." * bool(short)
    )


def as_winners(rows: pd.DataFrame) -> pd.DataFrame:
    """Each run scored as the authors' code does: by its winner on validation, not retrained."""
    winner = detail(rows, "winner")
    return rows.assign(score=winner.where(winner.notna(), rows.score.to_numpy()))


def detail(rows: pd.DataFrame, field: str) -> pd.Series:
    """A number that some rows keep in their details."""
    return rows.details.map(lambda details: details.get(field)).astype(float)


def records(rows: pd.DataFrame, field: str) -> pd.DataFrame:
    """A list that each row keeps in its details, as one frame."""
    shared = rows.columns.intersection(["dataset", "train_size", "split", "metric"])
    return pd.DataFrame(
        {name: run[name] for name in shared} | record
        for run in rows.to_dict("records")
        for record in run["details"].get(field, [])
    )


def _spread(mean: float, std: float) -> str:
    return f"{mean:.1f}" if pd.isna(std) else f"{mean:.1f} ± {std:.1f}"
