"""A table of scores for a paper."""

import re

import pandas as pd

from parcus._utils.escaping import Cell

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "`": r"\textasciigrave{}"}
_AT_MOST_THE_LINE = r"\ifdim\width>\linewidth\linewidth\else\width\fi"


def escape(text: object) -> str:
    return str(text).translate(str.maketrans(_ESCAPES))


def latex_table(cells: pd.DataFrame, title: str, notes: str) -> str:
    """In each column, the cell that starts with the highest number is bold."""
    first_words = cells.map(lambda cell: cell.text.partition(" ")[0])
    means = first_words.apply(pd.to_numeric, errors="coerce")
    text = cells.map(_written).mask(means == means.max(), cells.map(_written, is_best=True))
    body = text.rename(columns=escape).style.hide(axis="index").to_latex(hrules=True)
    label = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{escape(title)}. {escape(notes)}}}\n"
        f"\\label{{tab:{label}}}\n"
        f"\\resizebox{{{_AT_MOST_THE_LINE}}}{{!}}{{%\n{body}}}\n\\end{{table}}\n"
    )


def _written(cell: Cell, is_best: bool = False) -> str:
    style = "textbf" if is_best else "emph" if cell.strong else ""
    text = f"\\{style}{{{escape(cell.text)}}}" if style else escape(cell.text)
    if cell.below.lower() in ("", cell.text.lower()):
        return text
    return f"\\shortstack[l]{{{text} \\\\ \\scriptsize {escape(cell.below)}}}"
