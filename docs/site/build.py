"""Builds the site: `build.py FOLDER [the repository's address]`.

The pages link to each other as files, which suits a clone and JupyterLab. This lays copies of them
side by side for Sphinx, and fails on any broken link or anchor.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
import vl_convert
from links import broken_links
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from sphinx.cmd.build import build_main

import parcus

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# Such cells only set up or show results. The reader sees their output, and can unfold the code.
PLUMBING = re.compile(
    r"\A(import |from |page\.|show\()|\bStudy\.from|\b(page\.(progress|write)|figures\.\w+)\("
)
FOLDED = {"parameters", "hide-input"}  # tags
CHART = "application/vnd.vegalite.v5+json"
DOWNLOADS = "<!-- The site adds its downloads here. -->"
WHEEL = f"parcus_companion-{parcus.__version__}-py3-none-any.whl"


class Staging:
    def __init__(self, root: Path, folder: Path, repository: str) -> None:
        self.root, self.folder, self.repository = root, folder, repository.rstrip("/")
        start, *notebooks = sorted(root.glob("notebooks/*.ipynb"))
        manual = [root / "README.md", *sorted(root.glob("docs/*.md")), root / "CHANGELOG.md"]
        pages = [*notebooks, *manual, root / "reports/replication.md", root / "reports/table3.md"]
        self.names = {start: "index.ipynb"} | {path: path.name.lower() for path in pages}

    def write(self) -> None:
        shutil.copy(HERE / "reference.rst", self.folder)
        for path, name in self.names.items():
            if path.suffix == ".md":
                text = self.markdown(path.read_text("utf-8"), path)
                (self.folder / name).write_text(text, "utf-8")
                continue
            notebook = nbformat.read(path, 4)
            notebook.cells = list(self.cells(notebook.cells, path))
            if name == "index.ipynb":
                notebook.cells.append(new_markdown_cell((HERE / "menu.md").read_text("utf-8")))
            nbformat.write(notebook, self.folder / name)

    def cells(self, cells: list[NotebookNode], path: Path) -> Iterator[NotebookNode]:
        """Each output stands alone, so that computed prose reads as prose, with its anchors."""
        folded = []
        for cell in [*cells, new_markdown_cell()]:
            is_prose, tags = cell.cell_type == "markdown", cell.metadata.get("tags", [])
            if not is_prose and (FOLDED.intersection(tags) or PLUMBING.search(cell.source)):
                folded.append(cell.source)
            else:
                if folded and self.names[path] != "index.ipynb":  # the front page has no code
                    yield new_code_cell("\n\n".join(folded), metadata={"tags": ["hide-input"]})
                folded = []
                if is_prose:
                    yield new_markdown_cell(self.markdown(cell.source, path))
                else:
                    yield new_code_cell(cell.source)
            yield from (self.output(output, path) for output in cell.get("outputs", []))

    def output(self, output: NotebookNode, path: Path) -> NotebookNode:
        if prose := output.get("data", {}).get("text/markdown"):
            return new_markdown_cell(self.markdown(prose, path))
        if chart := output.get("data", {}).get(CHART):
            output = new_output("display_data", {"text/html": chart_html(chart)})
        alt = output.get("metadata", {}).get("image/png", {}).get("alt", "")
        metadata = {"tags": ["remove-input"], "mystnb": {"image": {"alt": alt}}}
        return new_code_cell("# The output", outputs=[output], metadata=metadata)

    def markdown(self, text: str, path: Path) -> str:
        text = text.replace(DOWNLOADS, self.downloads())
        text = re.sub(r'<a id="([\w-]+)"></a>', r"(\1)=\n", text)
        text = re.sub(r"\[([^]]+)\]\(\.\./parcus/\)", self.link_to_the_code, text)
        local = r"(?<=\]\()(?!\w+:)([^)#\s]+)(#[^)]*)?(?=\))"
        return re.sub(local, lambda x: self.target(path.parent / x[1], x[2] or "") or x[0], text)

    def downloads(self) -> str:
        clone = f" To get a clone, run `git clone {self.repository}`." if self.repository else ""
        return f'Download the wheel: <a href="{WHEEL}" download>{WHEEL}</a>.{clone}'

    def link_to_the_code(self, link: re.Match[str]) -> str:
        """Without an address, to the site's own listing."""
        return f'<a href="{self.repository or "_modules/index.html"}">{link[1]}</a>'

    def target(self, path: Path, anchor: str) -> str | None:
        """None where there is no such file, which Sphinx then reports."""
        path = path.resolve()
        if path in self.names:
            return anchor if anchor.startswith("#claim-") else self.names[path] + anchor
        if not path.is_file():
            return None
        name = path.relative_to(self.root).as_posix()
        if self.repository and path.suffix == ".py":
            return f"{self.repository}/blob/HEAD/{name}"
        copy = self.folder / "files" / (f"{name}.txt" if path.suffix == ".md" else name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
        return copy.relative_to(self.folder).as_posix()


def chart_html(chart: dict[str, object]) -> str:
    specification = json.dumps(chart).replace("</", "<\\/")
    options = json.dumps({"actions": False, "renderer": "svg"})
    return (
        '<div id="chart"></div><script src="_static/vega.js"></script>'
        f'<script>vegaEmbed("#chart", {specification}, {options})</script>'
    )


def build(root: Path, site: Path, repository: str = "") -> int:
    """Returns the exit code. The old site is kept until the new one is complete."""
    with tempfile.TemporaryDirectory() as temporary:
        source, html, trees = (Path(temporary, name) for name in ("source", "html", "trees"))
        source.mkdir()
        Staging(root, source, repository).write()
        options = ["--quiet", "--fail-on-warning", "--conf-dir", HERE, "--doctree-dir", trees]
        if code := build_main(list(map(str, [*options, source, html]))):
            return code
        vega = vl_convert.javascript_bundle(vl_version="5.21")
        # In a function of its own, because its top-level names would clash with Sphinx's.
        (html / "_static/vega.js").write_text(f"(() => {{{vega}\n}})();", "utf-8")
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", html, root]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        if broken := broken_links(html):
            print(*broken, sep="\n", file=sys.stderr)
            return 1
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(html, site)
    print(f"Open {site / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(build(ROOT, Path(sys.argv[1]), *sys.argv[2:]))
