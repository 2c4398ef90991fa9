"""Keeps users' text as text, wherever it is shown."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass

_SIGNED_NUMBER = re.compile(r"[+-]([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)? ?%?")


@dataclass(frozen=True)
class Cell:
    """Of a table, with a second and smaller line."""

    text: str
    below: str = ""
    strong: bool = False

    def __str__(self) -> str:
        return f"{self.text} / {self.below}" if self.below else self.text


def for_html(text: object) -> str:
    """Also separates the characters that MathJax would take for the start of a formula."""
    return html.escape(str(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def for_markdown(text: object) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>&|~#]", r"\\\g<0>", " ".join(str(text).split()))
    return escaped.replace("$", "<span>&#36;</span>")


def for_plot(text: object) -> str:
    return str(text).replace("$", r"\$")


def for_spreadsheet(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula, but not a number.

    Such text gets one even if it already starts with apostrophes, so that reading can undo this.
    """
    if not isinstance(cell, str) or not re.match(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])", cell):
        return cell
    return cell if _SIGNED_NUMBER.fullmatch(cell) else f"'{cell}"


def html_table(header: Iterable[object], lines: Iterable[Iterable[object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        opening = f'<{tag} style="text-align:left">'
        return "<tr>" + "".join(f"{opening}{_unbroken(x)}</{tag}>" for x in cells) + "</tr>\n"

    body = "".join(row("td", line) for line in lines)
    return f"<table>\n<thead>{row('th', header)}</thead>\n<tbody>\n{body}</tbody></table>"


def _unbroken(cell: object) -> str:
    """A score and its interval stay on one line."""
    if isinstance(cell, Cell):
        text = f"<b>{_unbroken(cell.text)}</b>" if cell.strong else _unbroken(cell.text)
        return f"{text}<br><small>{_unbroken(cell.below)}</small>" if cell.below else text
    is_figure = re.fullmatch(r"(paper: )?([-+\d.,±()\[\] †‡*]+|not run|illegible)", str(cell))
    return for_html(cell).replace(" ", "&nbsp;") if is_figure else for_html(cell)
