"""Runs notebooks through papermill, and stores them without timings or paths."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
import papermill
from traitlets.config import Config

from parcus.files import write_atomically

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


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
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if "outputs" in cell:  # progress belongs to the live run only
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    write_atomically(path, nbformat.writes(notebook) + "\n")


def _private_sockets(folder: str) -> Config:
    """A kernel warns about TCP. Socket files have a length limit of about 100 characters."""
    sockets = {"transport": "ipc", "ip": f"{folder}/kernel"}
    return Config(KernelManager=sockets if os.name == "posix" and len(folder) < 80 else {})


def _is_progress(output: nbformat.NotebookNode) -> bool:
    """No other widget shows with the default parameters."""
    return "application/vnd.jupyter.widget-view+json" in output.get("data", {})


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
