"""Runs notebooks through papermill, publishes their files, and stores them without timings."""

import json
import os
import sys
import tempfile
from copy import deepcopy
from pathlib import Path

import nbformat
import papermill
from nbformat import NotebookNode
from traitlets.config import Config

from parcus._utils.files import write_atomically
from parcus._utils.project import PUBLISHED_PARAMETERS, project_root

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def published_parameters() -> str:
    """Each notebook's defaults. A page with these values may write the published files."""
    parameters = {}
    for path in sorted(project_root().glob("notebooks/*.ipynb")):
        cells = nbformat.read(path, as_version=4).cells
        [defaults] = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
        parameters[path.stem] = {}
        exec(defaults.source, {}, parameters[path.stem])
    return json.dumps(parameters, indent=1) + "\n"


def refresh(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, path.name)
        papermill.execute_notebook(
            path,
            output,
            kernel_name="python3",
            progress_bar={"desc": path.stem},
            config=_private_sockets(folder),
        )
        notebook = nbformat.read(output, as_version=4)
    notebook.metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "hide-input" in tags:  # JupyterLab folds the cell too
            cell.metadata["jupyter"] = {"source_hidden": True}
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    if _portable_part(notebook) != _portable_part(nbformat.read(path, as_version=4)):
        write_atomically(path, nbformat.writes(notebook) + "\n")


def _portable_part(notebook: NotebookNode) -> str:
    """Without the outputs of live training that depend on the processor's rounding."""
    notebook = deepcopy(notebook)
    for cell in notebook.cells:
        if "nbval-ignore-output" in cell.metadata.get("tags", []):
            cell.outputs = []
    return nbformat.writes(notebook)


def _private_sockets(folder: str) -> Config:
    """A kernel warns about TCP. Socket files have a length limit of about 100 characters."""
    sockets = {"transport": "ipc", "ip": f"{folder}/kernel"}
    return Config(KernelManager=sockets if os.name == "posix" and len(folder) < 80 else {})


def _is_progress(output: NotebookNode) -> bool:
    """With the default parameters, the only widgets are progress bars."""
    return "application/vnd.jupyter.widget-view+json" in output.get("data", {})


if __name__ == "__main__":
    os.environ["PARCUS_PUBLISH"] = "1"
    write_atomically(project_root() / PUBLISHED_PARAMETERS, published_parameters())
    for name in sys.argv[1:]:
        refresh(Path(name))
