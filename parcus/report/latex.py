"""Table 3 for a paper."""

import pandas as pd

from parcus.report import tables

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "“": "``", "”": "''"}


def escape(text: object) -> str:
    return str(text).translate(str.maketrans(_ESCAPES))


def to_latex(table: pd.DataFrame) -> str:
    """Needs the booktabs and graphicx packages."""
    return "\n".join(_one_dataset(own) for _, own in table.groupby("dataset", sort=False))


def _one_dataset(table: pd.DataFrame) -> str:
    dataset = table.dataset.iloc[0]
    cells = tables.wide(table, dataset)
    # The paper's figures are no part of the contest.
    is_ours = cells.get("from", pd.Series("ours", cells.index)).str.startswith("ours")
    means = cells.map(lambda cell: cell.partition(" ")[0]).apply(pd.to_numeric, errors="coerce")
    is_best = means[is_ours].reindex(cells.index) == means[is_ours].max()
    text = cells.map(escape)
    text = text.mask(is_best, "\\textbf{" + text + "}").rename(columns=escape)
    body = text.style.hide(axis="index").to_latex(hrules=True)
    caption = f"{tables.caption(dataset, table)}. {tables.legend(table)} Our best mean is in bold."
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{escape(caption)}}}\n"
        f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{body}}}\n"
        "\\end{table}\n"
    )
