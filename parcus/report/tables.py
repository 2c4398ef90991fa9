"""Run rows to Table 3, and to its CSV, Markdown and LaTeX forms."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.escaping import for_markdown, for_spreadsheet
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study
from parcus.report.paper import QUOTED_ONLY, paper_table
from parcus.report.statistics import Interval, at, paired, scores

KEYS = ["dataset", "model", "train_size"]
CSV_COLUMNS = [*KEYS, "protocol", "n_splits", "mean", "std", "paper_mean", "paper_std"]
_SCORES = (
    "Test scores in percent: mean ± standard deviation over splits, and (the number of splits)."
)
_MARKS = {
    "quoted": "† The paper quotes it from earlier work.",
    "reconstructed": "‡ Pieced together from our copy of the paper, where it isn't printed whole.",
    "illegible": "“Illegible” cells can't be read in our copy.",
}
LEGEND = " ".join([_SCORES, *_MARKS.values()])


def table3(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """A line for every cell asked for, run or not, beside the paper's figures."""
    paper = paper_table()
    cells = [(d, m, n) for d in study.datasets for m in study.models for n in study.sizes(d, m)]
    if set(study.models) >= set(TABLE_3):
        quoted = paper[paper.model.isin(QUOTED_ONLY) & paper.dataset.isin(study.datasets)]
        asked = {0, *(size for _, _, size in cells)}
        cells += [tuple(cell) for cell in quoted[KEYS].to_numpy() if cell[2] in asked]
    ours = rows.groupby(KEYS).score.agg(n_splits="count", mean="mean", std="std").reset_index()
    table = pd.DataFrame(cells, columns=KEYS).merge(ours, how="left").merge(paper, how="left")
    return table.assign(
        protocol=study.protocol,
        n_splits=table.n_splits.fillna(0).astype(int),
        metric=table.dataset.map(
            {name: study.benchmark(name).metric_name for name in study.datasets}
        ),
    )


def to_csv(table: pd.DataFrame) -> str:
    sizes = table.train_size.where(table.train_size > 0).astype("Int64")
    return (
        table.assign(train_size=sizes, dataset=table.dataset.map(for_spreadsheet))[CSV_COLUMNS]
        .round(2)
        .to_csv(index=False, lineterminator="\n")
    )


def wide(table: pd.DataFrame, dataset: str, paper: bool = True) -> pd.DataFrame:
    """Models × sizes, as text, with the paper's line under ours."""
    lines: dict[tuple[str, str], dict[int, str]] = {}
    cells: Any = table[table.dataset == dataset]
    for cell in cells.itertuples():
        if cell.model not in QUOTED_ONLY:
            ours = (
                f"{_spread(cell.mean, cell.std)} ({cell.n_splits})" if cell.n_splits else "not run"
            )
            lines.setdefault((cell.model, "ours"), {})[cell.train_size] = ours
        if paper and isinstance(cell.status, str):
            mark = {"quoted": " †", "reconstructed": " ‡"}.get(cell.status, "")
            theirs = _spread(cell.paper_mean, cell.paper_std) + mark
            text = "illegible" if cell.status == "illegible" else theirs
            lines.setdefault((cell.model, "paper"), {})[cell.train_size] = text
    sizes = sorted({size for line in lines.values() for size in line})
    columns = ["model", "from", *(str(size or "untrained") for size in sizes)]
    body = [[*key, *(line.get(size, "") for size in sizes)] for key, line in lines.items()]
    has_paper = any(source == "paper" for _, source in lines)
    frame = pd.DataFrame(body, columns=columns).drop(columns=[] if has_paper else ["from"])
    return _named_once(frame)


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
    return " ".join([_SCORES, *marks])


def to_markdown(table: pd.DataFrame) -> str:
    sections = [
        f"## {for_markdown(caption(dataset, table))}\n\n{markdown(wide(table, dataset))}"
        for dataset in table.dataset.unique()
    ]
    protocols = ", ".join(table.protocol.unique())
    return "\n\n".join([f"# Table 3, protocol `{protocols}`", legend(table), *sections]) + "\n"


def markdown(frame: pd.DataFrame) -> str:
    lines: list[Any] = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def to_latex(table: pd.DataFrame) -> str:
    """Needs the booktabs and graphicx packages."""
    pieces = []
    for dataset in table.dataset.unique():
        body = wide(table, dataset).style.hide(axis="index").to_latex(hrules=True)
        pieces.append(
            f"\\begin{{table}}\n\\caption{{{caption(dataset, table)}. {legend(table)}}}\n"
            f"\\resizebox{{\\linewidth}}{{!}}{{%\n{body}}}\n\\end{{table}}\n"
        )
    symbols = {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "“": "``", "”": "''"}
    return "\n".join(pieces).translate(str.maketrans(symbols))


def distances(table: pd.DataFrame) -> pd.DataFrame:
    """The cells that both have, with our distance in the paper's standard deviations."""
    both = table.dropna(subset=["mean", "paper_std"])
    return both.assign(distance=(both["mean"] - both.paper_mean) / both.paper_std)


def agreement(study: Study, rows: pd.DataFrame) -> str:
    own = rows[rows.model == "parcus"]
    ours, winners = (distances(table3(study, x)).distance.abs() for x in (own, as_winners(own)))
    if ours.empty:
        return "No cell of `parcus` that the paper reports was run with these parameters."
    return (
        "`parcus` lands within one of the paper's standard deviations in "
        f"**{(ours <= 1).sum()} of {len(ours)} cells** "
        f"({(winners <= 1).sum()} if scored as the authors' code does, without retraining)."
    )


def far_cells(table: pd.DataFrame, rows: pd.DataFrame, limit: float = 2) -> pd.DataFrame:
    winners = rows.assign(winner=detail(rows, "winner"))
    cells = distances(table).join(winners.groupby(KEYS).winner.mean(), on=KEYS)
    columns = [*KEYS, "n_splits", "mean", "winner", "paper_mean", "distance"]
    names = {"train_size": "size", "n_splits": "splits", "mean": "ours", "paper_mean": "paper"}
    far = cells[cells.distance.abs() > limit][columns].rename(columns=names)
    return far.round(1).astype(object).fillna("")


def contrasts(
    rows: pd.DataFrame, dataset: str, sizes: Sequence[int], pairs: dict[str, tuple[str, str]]
) -> pd.DataFrame:
    """For each named (variant, reference): the variant's mean, and its paired difference."""
    lines = []
    for name, (variant, reference) in pairs.items():
        own, differences = scores(rows, dataset, variant), paired(rows, dataset, variant, reference)
        for size in sizes:
            score, change = Interval.of(at(own, size)), Interval.of(at(differences, size))
            shown = f"{score.mean:.1f} ({score.n})" if score.n else "not run"
            lines.append([name, size, shown, f"{change:+}"])
    return _named_once(pd.DataFrame(lines, columns=["", "size", "score", "change"]))


def protocols(cpu: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """The same runs under both protocols, side by side."""
    both = cpu.merge(paper, on=[*KEYS, "split"], suffixes=("_cpu", "_paper"))
    return pd.DataFrame(
        {
            "dataset": dataset,
            "size": size,
            "splits": len(cell),
            "cpu": f"{cell.score_cpu.mean():.1f}",
            "paper protocol": f"{cell.score_paper.mean():.1f}",
            "difference, 95% interval": f"{Interval.of(cell.score_paper - cell.score_cpu):+}",
        }
        for (dataset, size), cell in both.groupby(["dataset", "train_size"])
    )


def as_winners(rows: pd.DataFrame) -> pd.DataFrame:
    """Each run scored as the authors' code does: by its winner on validation, not retrained."""
    winner = detail(rows, "winner")
    return rows.assign(score=winner.where(winner.notna(), rows.score.to_numpy()))


def with_scores(rows: pd.DataFrame, field: str) -> pd.DataFrame:
    """Adds the model "<model> <field>", whose scores are that detail: "unseen" or "winner"."""
    names = rows.model.map(lambda model: f"{model} {field}")
    return pd.concat([rows, rows.assign(model=names, score=detail(rows, field))])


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


def _named_once(frame: pd.DataFrame) -> pd.DataFrame:
    """Blanks the repeats in the first column."""
    names = frame.iloc[:, 0]
    return frame.assign(**{str(names.name): names.mask(names.duplicated(), "")})


def _spread(mean: float, std: float) -> str:
    return f"{mean:.1f}" if pd.isna(std) else f"{mean:.1f} ± {std:.1f}"
