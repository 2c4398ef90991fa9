"""Showing text and tables in a notebook."""

import html
from collections.abc import Sequence

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from parcus.escaping import for_html, html_table
from parcus.parameters import injected


class Notebook:
    """Making one checks the names of the parameters that papermill has `given`.

    With `brief_errors`, an error shows as its message alone. `%tb context` then shows the rest.
    """

    def __init__(self, brief_errors: bool = False) -> None:
        shell = get_ipython()
        if shell and brief_errors:
            shell.InteractiveTB.set_mode("Minimal")
        self.given = injected(shell.user_ns["In"]) if shell else {}

    def say(self, markdown: str) -> None:
        display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def quote(self, text: str) -> None:
        """Plain text, which may hold a user's words."""
        paragraph = "<p>" + for_html(text).replace("\n", "<br>") + "</p>"
        display({"text/html": paragraph, "text/plain": text}, raw=True)

    def code(self, source: str) -> None:
        display({"text/html": f"<pre>{html.escape(source)}</pre>", "text/plain": source}, raw=True)

    def table(self, frame: pd.DataFrame | Sequence[object], empty: str = "Not run.") -> None:
        frame = pd.DataFrame(frame)
        if frame.empty:
            return self.say(empty)
        table = html_table(frame.columns, frame.astype(object).to_numpy())
        text = frame.to_csv(index=False, sep="\t", lineterminator="\n")
        display({"text/html": table, "text/plain": text}, raw=True)
