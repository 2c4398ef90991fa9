"""Run rows to Table 3, and to its CSV, Markdown and LaTeX forms."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, overload

import pandas as pd

from parcus._utils.escaping import Cell, for_markdown, for_spreadsheet
from parcus.data.registry import DATASETS
from parcus.experiments.study import Study
from parcus.report.latex import latex_table
from parcus.report.names import IN_TABLE, grouped, title
from parcus.report.paper import MARKS, paper_table
from parcus.report.statistics import one_decimal

KEYS = ["dataset", "model", "train_size"]
CSV_COLUMNS = [*KEYS, "protocol", "n_splits", "mean", "std", "paper_mean", "paper_std", "status"]
_SCORES = (
    "Test scores in percent: the mean ± the standard deviation over the training sets, with their "
    "number in parentheses. A cell says n/a if the model doesn't take that size."
)
_STATUS_NOTES = {
    "quoted": "† The paper quotes this figure from earlier work.",
    "reconstructed": "‡ Reconstructed from our copy of the paper, where the table is incomplete.",
    "illegible": "Cells marked illegible can't be read in our copy.",
}
_MODEL_NOTES = {
    "parcus-bilinear": "Bilinear similarity has a smaller grid than the paper's: five prototypes, "
    "and one value of each penalty.",
    "mlp-highlights": "The MLP with highlights has 16 hidden units, where the paper tries "
    "several sizes.",
    "bert-finetune": "Fine-tuned BERT has one configuration, where the paper has a grid.",
    "babble-labble": "For Babble Labble, the size is the number of explanations.",
}
_CPU_NOTE = "This is the quick cpu protocol: the costly models train for 100 epochs, not 500."


@overload
def table3(study: Study, rows: pd.DataFrame | None = None) -> pd.DataFrame: ...
@overload
def table3(
    study: Study, rows: pd.DataFrame | None = None, *, format: Literal["markdown", "latex", "csv"]
) -> str: ...
def table3(
    study: Study, rows: pd.DataFrame | None = None, *, format: str = "dataframe"
) -> pd.DataFrame | str:
    """Build Table 3 for a study, with the paper's figures beside ours.

    Parameters
    ----------
    study : Study
        Names the cells. A cell without rows is listed as not run.
    rows : pandas.DataFrame, optional
        The result of `study.rows()`, if you already have it.
    format : {"dataframe", "markdown", "latex", "csv"}, default="dataframe"
        The LaTeX needs the booktabs and graphicx packages.

    Returns
    -------
    pandas.DataFrame or str
        As a DataFrame, one line per dataset, model and training size.

    Examples
    --------
    >>> table = table3(Study("spouse", "parcus", train_sizes=60))
    >>> table[["model", "train_size", "n_splits", "paper_mean"]]
        model  train_size  n_splits  paper_mean
    0  parcus          60        10        40.3
    """
    writers = {"markdown": to_markdown, "latex": to_latex, "csv": to_csv}
    if format != "dataframe" and format not in writers:
        raise ValueError(
            f"Unknown format {format!r}. Valid values: dataframe, markdown, latex, csv."
        )
    rows = study.rows() if rows is None else rows
    ours = rows.groupby(KEYS).score.agg(n_splits="count", mean="mean", std="std").reset_index()
    table = pd.DataFrame(study.cells(), columns=KEYS)
    table = table.merge(ours, how="left").merge(paper_table(), how="left")
    table["protocol"] = study.protocol
    table["n_splits"] = table.n_splits.fillna(0).astype(int)
    table["metric"] = [study.benchmark(dataset).metric_name for dataset in table.dataset]
    return writers[format](table) if format in writers else table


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
    table = table[table.dataset == dataset]
    sizes, lines = sorted(set(table.train_size)), []
    for heading, models in grouped(table.model.unique().tolist()).items():
        lines.append([Cell(heading, strong=True), *[Cell("")] * len(sizes)])
        for model in models:
            name = (
                Cell(IN_TABLE[model], model, model == "parcus")
                if model in IN_TABLE
                else Cell(model)
            )
            of_model = table[table.model == model].to_dict("records")
            cells = {cell["train_size"]: _cell(cell, paper) for cell in of_model}
            lines.append([name, *(cells.get(size, Cell("n/a")) for size in sizes)])
    return pd.DataFrame(lines, columns=["model", *(str(size or "untrained") for size in sizes)])


def _cell(cell: Mapping[str, Any], with_paper: bool) -> Cell:
    ours = "not run"
    if cell["n_splits"]:
        ours = f"{mean_and_deviation(cell['mean'], cell['std'])} ({cell['n_splits']})"
    if not with_paper or pd.isna(cell["status"]):
        return Cell(ours)
    if cell["status"] == "illegible":
        return Cell(ours, "paper: illegible")
    theirs = mean_and_deviation(cell["paper_mean"], cell["paper_std"])
    return Cell(ours, f"paper: {theirs}{MARKS.get(cell['status'], '')}")


def mean_and_deviation(mean: float, deviation: float) -> str:
    if pd.isna(deviation):
        return one_decimal(mean)
    return f"{one_decimal(mean)} ± {one_decimal(deviation)}"


def parts(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each dataset's `wide` table with its caption. Unusual sizes get a table of their own."""
    for dataset in table.dataset.unique():
        cells = table[table.dataset == dataset]
        is_usual = cells.train_size.between(1, 999)
        if is_usual.any():
            yield caption(dataset, table), wide(cells[is_usual], dataset)
        if not is_usual.all():
            yield (
                f"{title(dataset)}: untrained, or with thousands of examples",
                wide(cells[~is_usual], dataset),
            )


def metric(frame: pd.DataFrame) -> str:
    """The name of the score in one dataset's rows or cells."""
    first = frame.iloc[0]
    return first.get("metric") or DATASETS[first.dataset].metric_name


def caption(dataset: str, table: pd.DataFrame) -> str:
    return f"{title(dataset)}: {metric(table[table.dataset == dataset])} by training size"


def legend(table: pd.DataFrame) -> str:
    """Explains only what the table has."""
    notes = [_SCORES]
    notes += [note for status, note in _STATUS_NOTES.items() if (table.status == status).any()]
    notes += [note for model, note in _MODEL_NOTES.items() if (table.model == model).any()]
    if (table.protocol == "cpu").any():
        notes.append(_CPU_NOTE)
    return " ".join(notes)


def to_markdown(table: pd.DataFrame) -> str:
    sections = [f"## {for_markdown(name)}\n\n{markdown(cells)}" for name, cells in parts(table)]
    return "\n\n".join(["# Table 3 in full", legend(table), *sections]) + "\n"


def markdown(frame: pd.DataFrame) -> str:
    def written(cell: object) -> str:
        if not isinstance(cell, Cell):
            return str(cell)
        text = f"**{for_markdown(cell.text)}**" if cell.strong else for_markdown(cell.text)
        return f"{text}<br><small>{for_markdown(cell.below)}</small>" if cell.below else text

    lines = [list(frame.columns), ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join("| " + " | ".join(map(written, line)) + " |" for line in lines)


def to_latex(table: pd.DataFrame) -> str:
    notes = f"{legend(table)} Our best mean in each column is bold."
    return "\n".join(latex_table(cells, name, notes) for name, cells in parts(table))


def detail(rows: pd.DataFrame, field: str) -> pd.Series:
    """A number that some rows keep in their details."""
    return rows.details.map(lambda details: details.get(field)).astype(float)


def records(rows: pd.DataFrame, field: str) -> pd.DataFrame:
    """A list that each row keeps in its details, as one frame."""
    shared = rows.columns.intersection(["dataset", "model", "train_size", "split", "metric"])
    return pd.DataFrame(
        {name: run[name] for name in shared} | record
        for run in rows.to_dict("records")
        for record in run["details"].get(field, [])
    )


def sweep_cells(rows: pd.DataFrame, *settings: str) -> pd.DataFrame:
    """One line per configuration and split of a sweep, with its own score and decisions."""
    lines = []
    for run in rows.to_dict("records"):
        for index, cell in enumerate(run["details"].get("cells", [])):
            decisions = run["decisions"]
            if isinstance(decisions, dict):
                decisions = decisions | {"reported": [decisions["reported"][index]]}
            lines.append(run | cell | {"decisions": decisions})
    return pd.DataFrame(lines, columns=[*rows.columns, *settings])
