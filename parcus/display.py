"""Showing text and tables in a notebook."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from parcus.escaping import for_html, html_table
from parcus.parameters import injected


class Notebook:
    """Making one checks the names of the parameters that papermill has `given`."""

    def __init__(self) -> None:
        shell = get_ipython()
        self.given = injected(shell.user_ns["In"]) if shell else {}

    def say(self, markdown: str) -> None:
        display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def quote(self, text: str) -> None:
        """Plain text, which may hold a user's words."""
        html = "<p>" + for_html(text).replace("\n", "<br>") + "</p>"
        display({"text/html": html, "text/plain": text}, raw=True)

    def table(self, frame: pd.DataFrame | Sequence[Any], empty: str = "Not run.") -> None:
        frame = pd.DataFrame(frame)
        if frame.empty:
            return self.say(empty)
        html = html_table(frame.columns, frame.astype(object).to_numpy())
        text = frame.to_csv(index=False, sep="\t", lineterminator="\n")
        display({"text/html": html, "text/plain": text}, raw=True)
