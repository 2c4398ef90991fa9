"""What every notebook needs in order to show and save its results."""

import io
import os
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
from IPython.display import Image, display
from matplotlib.figure import Figure

from parcus.display import Notebook
from parcus.experiments.study import Progress, Study, project_root, results_folder
from parcus.files import PathLike, write_atomically
from parcus.report.style import use_style


class Page(Notebook):
    """Saves tables under `results_dir`, and figures beside or below it.

    The environment variable `PARCUS_OUTPUT` names a folder that takes both instead.
    """

    def __init__(self, notebook: str, results_dir: PathLike = "reports") -> None:
        super().__init__()
        use_style()
        self.notebook, self.tables = notebook, results_folder(results_dir)
        self.figures = self.tables / "figures"
        if self.tables.resolve() == (project_root() / "reports").resolve():
            root = Path(os.environ.get("PARCUS_OUTPUT") or project_root())
            self.tables, self.figures = root / "reports", root / "figures"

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
        given = {name: value for name, value in self.given.items() if name != "train"}
        for name, value in given.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            command += f" -p {name} {shlex.quote(text)}"
        return command
