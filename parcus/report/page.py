"""What every notebook needs in order to read rows, and to show and save its results."""

import html
import io
import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import Image, display
from matplotlib.figure import Figure

from parcus._utils.escaping import for_html, for_markdown, html_table
from parcus._utils.files import PathLike, write_atomically
from parcus._utils.parameters import injected
from parcus._utils.project import PUBLISHED_PARAMETERS, project_root, results_folder
from parcus.experiments.study import Progress, Study, rows_of
from parcus.report.statistics import one_decimal
from parcus.report.style import use_style


class Page:
    """A notebook's output. Creating one checks the names of papermill's parameters.

    A rerun never replaces a published table or figure. Its files go to `results_dir` if that is
    a folder of the user's, and otherwise to `reruns/<notebook>/`. Only `make`, which sets
    `PARCUS_PUBLISH`, updates the published files. Tests redirect them with `PARCUS_OUTPUT`.

    With `brief_errors`, an error shows its message only. `%tb context` then shows the rest.
    """

    def __init__(
        self, notebook: str, results_dir: PathLike = "reports", brief_errors: bool = False
    ) -> None:
        shell = get_ipython()
        variables = shell.user_ns if shell else {}
        if shell and brief_errors:
            shell.InteractiveTB.set_mode("Minimal")
        use_style()
        self.notebook = notebook
        self.given = injected(variables.get("In", []))
        self.is_published = _has_published_parameters(notebook, variables)

        root, self.folder = project_root().resolve(), results_folder(results_dir)
        if self.folder.resolve() in (root, root / "reports"):
            self.folder = root / "reruns" / notebook
        self._has_named_folder = False

    def read(self, *studies: Study) -> pd.DataFrame:
        """The studies' current rows. If some are stale, the page says so first."""
        rows = rows_of(studies, warn=False)
        progress = Progress.of(studies)
        if progress.stale and self.is_published and os.environ.get("PARCUS_REQUIRE_CURRENT_ROWS"):
            raise RuntimeError(
                f"This notebook's outputs come from stale rows. {' '.join(progress.notices())} "
                f"Undo the change, or retrain them with: {self._command()}"
            )
        self.is_published &= bool(progress.done) and not progress.stale
        for notice in progress.notices():
            self.say(f"**{for_markdown(notice)}**")
        return rows

    def describe_data(self, *studies: Study) -> None:
        datasets = {name: study.benchmark(name) for study in studies for name in study.datasets}
        for benchmark in datasets.values():
            if benchmark.about:
                self.quote(benchmark.about)

    def progress(self, *studies: Study, command: bool = True) -> None:
        """Say what the runs cost, how many are missing, and the `command` that trains those."""
        progress = Progress.of(studies)
        count = "1 run" if progress.done == 1 else f"{progress.done:,} runs"
        lines = [f"This page reads {count}, which took {progress.core_minutes:,.1f} core-minutes."]
        if missing := progress.asked - progress.done:
            lines.append(f"Its parameters name another {missing:,}, which are **not run**.")
        if missing and command:
            lines.append(f"To train them:\n\n    {self._command()}")
        self.say("\n\n".join(lines))

    def say(self, markdown: str) -> None:
        if markdown:
            display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def quote(self, text: str) -> None:
        """Show plain text, which may contain a user's words."""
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

    def numbers(self, frame: pd.DataFrame, missing: str = "not run") -> None:
        """Show a table with its index, rounded to one decimal."""

        def written(value: object) -> object:
            if pd.isna(value):
                return missing
            return one_decimal(value) if isinstance(value, float) else value

        self.table(frame.astype(object).map(written).reset_index())

    def figure(
        self, figure: Figure | None, name: str | None, alt: str, chart: object = None
    ) -> None:
        """Show a figure, and save it if it has a `name`.

        `chart` is an interactive Vega-Lite version, which takes its place wherever scripts run.
        """
        if figure is None or not any(ax.has_data() for ax in figure.axes):
            plt.close(figure)
            return self.say("Not run.")
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        if name:
            undated = dict.fromkeys(["Creator", "Producer", "CreationDate"])
            figure.savefig(pdf, format="pdf", metadata=undated)
            self._save(f"figures/{name}.png", f"figures/{name}.png", png.getvalue())
            self._save(f"figures/{name}.pdf", f"figures/{name}.pdf", pdf.getvalue())
        plt.close(figure)
        image = Image(png.getvalue(), alt=alt, width=round(figure.get_figwidth() * 96))
        data, metadata = image._repr_mimebundle_()
        if chart:
            data["application/vnd.vegalite.v5+json"] = chart
        display(data | {"text/plain": alt}, metadata=metadata, raw=True)

    def write(self, name: str, content: str) -> None:
        self._save(f"reports/{name}", name, content.encode())

    def _save(self, published_name: str, rerun_name: str, content: bytes) -> None:
        published = Path(os.environ.get("PARCUS_OUTPUT") or project_root(), published_name)
        changes_nothing = not published.exists() or published.read_bytes() == content
        if self.is_published and (changes_nothing or os.environ.get("PARCUS_PUBLISH")):
            return write_atomically(published, content)
        write_atomically(self.folder / rerun_name, content)
        if not self._has_named_folder:
            self._has_named_folder = True
            self.quote(f"This rerun saves its tables and figures in {self.folder}.")

    def _command(self) -> str:
        command = f"papermill notebooks/{self.notebook}.ipynb out.ipynb -p train true"
        given = {name: value for name, value in self.given.items() if name != "train"}
        for name, value in given.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            command += f" -p {name} {shlex.quote(text)}"
        return command


def _has_published_parameters(notebook: str, variables: dict[str, object]) -> bool:
    """Comparing values catches papermill's parameters and edits to the parameters cell alike."""
    path = project_root() / PUBLISHED_PARAMETERS
    published = json.loads(path.read_bytes()).get(notebook) if path.is_file() else None
    if published is None:
        return False
    return all(name in variables and variables[name] == x for name, x in published.items())
