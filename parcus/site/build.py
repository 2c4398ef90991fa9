"""Lays the notebooks and the manual out as a static site."""

import html
import re
from pathlib import Path
from string import Template

from pygments.formatters import HtmlFormatter

from parcus.files import write_atomically
from parcus.site import render

_HERE = Path(__file__).parent


def build(root: Path, folder: Path) -> list[Path]:
    root = root.resolve()
    notebooks = sorted((root / "notebooks").glob("*.ipynb"))
    manual = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    names = {path: f"{path.stem.lower()}.html" for path in notebooks + manual}
    names[notebooks[0]] = "index.html"

    def body(path: Path) -> str:
        def relink(target: str) -> str:
            linked = (path.parent / target).resolve()
            if linked in names:
                return names[linked]
            copy = Path("files", linked.relative_to(root))
            write_atomically(folder / copy, linked.read_bytes())
            return copy.as_posix()

        convert = render.notebook if path.suffix == ".ipynb" else render.markdown
        return render.finish(convert(path.read_text("utf-8")), relink)

    bodies = {path: body(path) for path in names}
    titles = {path: _title(own) for path, own in bodies.items()} | {manual[0]: "Install and run"}

    def menu(paths: list[Path], current: Path) -> str:
        here = ' aria-current="page"'
        return "".join(
            f'<li><a href="{names[x]}"{here * (x == current)}>{titles[x]}</a></li>' for x in paths
        )

    template = Template((_HERE / "page.html").read_text("utf-8"))
    for path, name in names.items():
        menus = {"notebooks": menu(notebooks, path), "manual": menu(manual, path)}
        page = template.substitute(menus, title=titles[path], body=bodies[path])
        write_atomically(folder / name, page)
    colours = HtmlFormatter(style="xcode").get_token_style_defs("pre")
    write_atomically(folder / "site.css", "\n".join([(_HERE / "site.css").read_text(), *colours]))
    return [folder / name for name in names.values()]


def _title(body: str) -> str:
    heading = re.findall(r"<h1[^>]*>(.*?)</h1>", body)[0]
    return html.escape(html.unescape(re.sub("<[^>]+>", "", heading)))
