"""What every notebook needs in order to show and save its results."""

import ast
import io
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import Image, display
from matplotlib.figure import Figure

from parcus.escaping import for_html, html_table
from parcus.experiments.study import Progress, Study, project_root, results_folder
from parcus.files import PathLike, write_atomically
from parcus.report.style import use_style


class Page:
    """Saves tables under `results_dir`, and figures beside or below it.

    The environment variable `PARCUS_OUTPUT` names a folder that takes both instead.
    """

    def __init__(self, notebook: str, results_dir: PathLike = "reports") -> None:
        if shell := get_ipython():
            check_parameter_names(shell.user_ns["In"])
        use_style()
        self.notebook, self.tables = notebook, results_folder(results_dir)
        self.figures = self.tables / "figures"
        if self.tables.resolve() == (project_root() / "reports").resolve():
            root = Path(os.environ.get("PARCUS_OUTPUT") or project_root())
            self.tables, self.figures = root / "reports", root / "figures"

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

    def figure(self, figure: Figure | None, name: str | None, alt: str) -> None:
        """Without a `name` the figure is shown but not saved."""
        if figure is None:
            return self.say("Not run.")
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        plt.close(figure)
        if name:
            write_atomically(self.figures / f"{name}.png", png.getvalue())
        display(Image(png.getvalue(), alt=alt, width=round(figure.get_figwidth() * 96)))

    def write(self, name: str, content: str) -> None:
        write_atomically(self.tables / name, content)

    def progress(self, *studies: Study) -> None:
        """Says what the runs cost, and how to get those that are missing."""
        done, asked, minutes = Progress.of(studies)
        count = f"{done:,} run{'s' * (done != 1)}"
        text = f"This page reads {count}, which took {minutes:,.1f} core-minutes."
        if done < asked:
            text += (
                f" Another {asked - done:,} are **not run**. To train them:\n\n"
                f"```sh\n{self._command()}\n```"
            )
        self.say(text)

    def _command(self) -> str:
        command = f"papermill notebooks/{self.notebook}.ipynb out.ipynb -p train true"
        shell = get_ipython()
        given = _injected(shell.user_ns["In"])[1] if shell else {}
        given.pop("train", None)
        for name, value in given.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            command += f" -p {name} {shlex.quote(text)}"
        return command


def check_parameter_names(cells: Sequence[str]) -> None:
    """papermill only warns about a misspelt parameter, and then runs with the default."""
    valid, given = _injected(cells)
    if unknown := [name for name in given if name not in valid]:
        raise ValueError(f"Unknown parameters: {unknown}. Valid names: {', '.join(valid)}.")


def _injected(cells: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The names in the parameters cell, and the values that papermill put after it."""
    for defaults, cell in zip(cells, cells[1:3], strict=False):
        if cell.startswith("# Parameters\n"):
            given = {
                ast.unparse(line.targets[0]): ast.literal_eval(line.value)
                for line in ast.parse(cell).body
                if isinstance(line, ast.Assign)
            }
            return re.findall(r"^(\w+) =", defaults, re.MULTILINE), given
    return [], {}
