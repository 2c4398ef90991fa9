"""A table of scores for a paper."""

import pandas as pd

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "“": "``", "”": "''"}
_AT_MOST_THE_LINE = r"\ifdim\width>\linewidth\linewidth\else\width\fi"


def escape(text: object) -> str:
    return str(text).translate(str.maketrans(_ESCAPES))


def latex_table(cells: pd.DataFrame, contenders: pd.Series, caption: str) -> str:
    """In each column, the contending line whose cell starts with the highest number is bold."""
    first_words = cells[contenders].map(lambda cell: cell.partition(" ")[0])
    means = first_words.apply(pd.to_numeric, errors="coerce").reindex(cells.index)
    text = cells.map(escape)
    text = text.mask(means == means.max(), "\\textbf{" + text + "}").rename(columns=escape)
    body = text.style.hide(axis="index").to_latex(hrules=True)
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{escape(caption)}}}\n"
        f"\\resizebox{{{_AT_MOST_THE_LINE}}}{{!}}{{%\n{body}}}\n\\end{{table}}\n"
    )
