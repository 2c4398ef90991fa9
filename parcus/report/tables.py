"""Run rows to Table 3, and to its CSV, Markdown and LaTeX forms."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.escaping import for_markdown, for_spreadsheet
from parcus.experiments.study import Study
from parcus.report.latex import latex_table
from parcus.report.paper import MARKS, PAPERS_DATASETS, figure_of, paper_table
from parcus.report.statistics import Interval, at, paired, scores

KEYS = ["dataset", "model", "train_size"]
CSV_COLUMNS = [*KEYS, "protocol", "n_splits", "mean", "std", "paper_mean", "paper_std", "status"]
_PROTOCOLS = {"cpu": "cpu", "paper": "full"}
_SCORES = (
    "Test scores in percent: mean ± standard deviation over splits, and (the number of splits)."
)
_MARKS = {
    "quoted": "† The paper quotes it from earlier work.",
    "reconstructed": "‡ Pieced together from our copy of the paper, where it isn't printed whole.",
    "illegible": "“Illegible” cells can't be read in our copy.",
}
_CPU = "The cpu protocol gives the costly models 100 epochs, a number picked on test scores."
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
    other = study.but(protocol="paper" if study.protocol == "cpu" else "cpu")
    asked, extra = (table3(x, rows[rows.protocol == x.protocol]) for x in (study, other))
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
    """Models × sizes, as text: a line for each of our protocols, and one for the paper."""
    lines: dict[tuple[str, str], dict[int, str]] = {}
    cells: Any = table[table.dataset == dataset]
    has_both = table.protocol.nunique() > 1
    for cell in cells.itertuples():
        source = f"ours, {_PROTOCOLS[cell.protocol]}" if has_both else "ours"
        ours = f"{_spread(cell.mean, cell.std)} ({cell.n_splits})" if cell.n_splits else "not run"
        lines.setdefault((cell.model, source), {})[cell.train_size] = ours
        if paper and isinstance(cell.status, str):
            theirs = _spread(cell.paper_mean, cell.paper_std) + MARKS.get(cell.status, "")
            text = "illegible" if cell.status == "illegible" else theirs
            lines.setdefault((cell.model, "paper"), {})[cell.train_size] = text
    models = list(dict.fromkeys(model for model, _ in lines))
    keys = sorted(lines, key=lambda key: (models.index(key[0]), key[1] == "paper"))
    sizes = sorted({size for line in lines.values() for size in line})
    columns = ["model", "from", *(str(size or "untrained") for size in sizes)]
    body = [[*key, *(lines[key].get(size, "") for size in sizes)] for key in keys]
    frame = pd.DataFrame(body, columns=columns)
    return _named_once(frame if (frame["from"] != "ours").any() else frame.drop(columns="from"))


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
    if table.protocol.nunique() > 1:
        marks.append("“Full” is the paper's protocol.")
    if (table.protocol == "cpu").any():
        marks.append(_CPU if table.dataset.isin(PAPERS_DATASETS).any() else "")
    return " ".join([_SCORES, *marks]).strip()


def to_markdown(table: pd.DataFrame) -> str:
    sections = [
        f"## {for_markdown(caption(dataset, table))}\n\n{markdown(wide(table, dataset))}"
        for dataset in table.dataset.unique()
    ]
    protocols = " and ".join(f"`{name}`" for name in table.protocol.unique())
    return "\n\n".join([f"# Table 3, under {protocols}", legend(table), *sections]) + "\n"


def markdown(frame: pd.DataFrame) -> str:
    lines: list[Any] = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def to_latex(table: pd.DataFrame) -> str:
    """Needs the booktabs and graphicx packages."""
    pieces = []
    for dataset in table.dataset.unique():
        cells = wide(table, dataset)
        is_ours = cells.reindex(columns=["from"])["from"] != "paper"
        notes = legend(table[table.dataset == dataset])
        words = f"{caption(dataset, table)}. {notes} Our best mean in each column is bold."
        pieces.append(latex_table(cells, is_ours, words))
    return "\n".join(pieces)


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
    return (
        f"{how[study.protocol]}, our PARCUS lands within one of the paper's standard deviations in "
        f"**{(ours <= 1).sum()} of {len(ours)} cells** "
        f"({(winners <= 1).sum()} if scored as the authors' code does, without retraining)"
        + f"; {missing} more {'is' if missing == 1 else 'are'} not run" * bool(missing)
        + "."
    )


def far_cells(table: pd.DataFrame, rows: pd.DataFrame, limit: float = 2) -> pd.DataFrame:
    keys = [*KEYS, "protocol"]
    winners = rows.assign(winner=detail(rows, "winner")).groupby(keys).winner.mean()
    cells = distances(table).join(winners, on=keys)
    far = cells[cells.distance.abs() > limit]
    far = far.assign(paper=[figure_of(cell) for _, cell in far.iterrows()])
    columns = [*keys, "n_splits", "mean", "winner", "paper", "distance"]
    names = {"train_size": "size", "n_splits": "splits", "mean": "ours"}
    return far[columns].rename(columns=names).round(1).astype(object).fillna("")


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
