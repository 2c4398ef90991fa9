"""What every notebook needs in order to show and save its results."""

import io
import os
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from parcus.display import Notebook
from parcus.encoding.names import BERT
from parcus.escaping import for_markdown
from parcus.experiments.study import Progress, Study
from parcus.files import PathLike, write_atomically
from parcus.project import project_root, results_folder
from parcus.report.paper import PAPERS_DATASETS
from parcus.report.statistics import one_decimal
from parcus.report.style import use_style

_NOTES = Path(__file__).with_name("notes.md")


def note(name: str) -> str:
    _, *parts = re.split(r"<!-- part: (.+) -->", _NOTES.read_text("utf-8"))
    return parts[parts.index(name) + 1].strip()


class Page(Notebook):
    """Saves tables under `results_dir`, and figures beside or below it.

    The environment variable `PARCUS_OUTPUT` names a folder that takes both instead.
    """

    def __init__(
        self, notebook: str, results_dir: PathLike = "reports", brief_errors: bool = False
    ) -> None:
        super().__init__(brief_errors)
        use_style()
        self.notebook, self.tables = notebook, results_folder(results_dir)
        self.figures = self.tables / "figures"
        self.is_project_folder = self.tables.resolve() == (project_root() / "reports").resolve()
        if self.is_project_folder:
            root = Path(os.environ.get("PARCUS_OUTPUT") or project_root())
            self.tables, self.figures = root / "reports", root / "figures"
        self.on_papers_data = self.as_committed = False

    def introduce(self, *studies: Study, describe: bool = True) -> None:
        """Settles which notes apply to the page, and with `describe` says what its data is."""
        datasets = {name: study.benchmark(name) for study in studies for name in study.datasets}
        for benchmark in datasets.values():
            if describe and benchmark.about:
                self.quote(benchmark.about)
        self.on_papers_data = bool(datasets.keys() & set(PAPERS_DATASETS))
        if self.is_project_folder and datasets.keys() - set(PAPERS_DATASETS):
            self.is_project_folder = False
            self.tables = self.tables / "other-data"
            self.figures = self.tables / "figures"
            self.say("Tables and figures go to `reports/other-data/`, apart from the paper's.")
        settings = {(study.seed, study.protocol, study.encoder) for study in studies}
        progress = Progress.of(studies)
        has_rows = progress.done > 0 and not progress.stale
        self.as_committed = self.is_project_folder and settings == {(0, "paper", BERT)} and has_rows

    def note(self, name: str) -> None:
        """A part of `notes.md`, if the page shows one of the paper's datasets."""
        if self.on_papers_data:
            self.say(note(name))

    def finding(self, name: str) -> None:
        """A note on what the committed rows show, if the page shows those."""
        if self.as_committed:
            self.note(name)

    def figure(self, figure: Figure | None, name: str | None, alt: str) -> None:
        """Without a `name` the figure is shown but not saved."""
        if figure is None or not any(ax.has_data() for ax in figure.axes):
            plt.close(figure)
            return self.say("Not run.")
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        if name:
            undated = dict.fromkeys(["Creator", "Producer", "CreationDate"])
            figure.savefig(pdf, format="pdf", metadata=undated)
            write_atomically(self.figures / f"{name}.png", png.getvalue())
            write_atomically(self.figures / f"{name}.pdf", pdf.getvalue())
        plt.close(figure)
        display(Image(png.getvalue(), alt=alt, width=round(figure.get_figwidth() * 96)))

    def numbers(self, frame: pd.DataFrame, missing: str = "not run") -> None:
        """A table with its index, and one decimal."""

        def written(value: object) -> object:
            if pd.isna(value):
                return missing
            return one_decimal(value) if isinstance(value, float) else value

        self.table(frame.astype(object).map(written).reset_index())

    def write(self, name: str, content: str) -> None:
        write_atomically(self.tables / name, content)

    def progress(self, *studies: Study, command: bool = True) -> None:
        """Says what the runs cost, which are stale or missing, and the `command` for those."""
        progress = Progress.of(studies)
        count = "1 run" if progress.done == 1 else f"{progress.done:,} runs"
        lines = [f"This page reads {count}, which took {progress.core_minutes:,.1f} core-minutes."]
        lines += [f"**{for_markdown(notice)}**" for notice in progress.notices()]
        missing = progress.asked - progress.done - sum(map(len, progress.stale.values()))
        if missing:
            lines.append(f"Another {missing:,} are **not run**.")
        if command and progress.done < progress.asked:
            lines.append(f"To train them:\n\n    {self._command()}")
        self.say("\n\n".join(lines))

    def _command(self) -> str:
        command = f"papermill notebooks/{self.notebook}.ipynb out.ipynb -p train true"
        given = {name: value for name, value in self.given.items() if name != "train"}
        for name, value in given.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            command += f" -p {name} {shlex.quote(text)}"
        return command
