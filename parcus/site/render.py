"""Markdown and executed notebooks to HTML that needs no script and no network."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Any

import nbformat
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

# Such cells only set up or show results: the reader meets their output, and may unfold the code.
_PLUMBING = re.compile(r"\Aimport |\Afrom |\bpage\b|\bcompare\(|\bStudy\b")


def _coloured(code: str, language: str, _attributes: str = "") -> str:
    return highlight(code, get_lexer_by_name(language or "text"), HtmlFormatter(nowrap=True))


def _maths(latex: str, options: dict[str, Any]) -> str:
    return convert(latex, display="block" if options["display_mode"] else "inline")


_MARKDOWN = (
    MarkdownIt("commonmark", {"highlight": _coloured})
    .enable("table")
    .use(dollarmath_plugin, renderer=_maths)
    .use(anchors_plugin, max_level=3)
)


def markdown(text: str) -> str:
    return _MARKDOWN.render(text)


def notebook(text: str) -> str:
    pieces: list[str] = []
    folded: list[str] = []

    def unfold() -> None:
        if folded:
            pieces.append(f"<details><summary>Code</summary>{''.join(folded)}</details>")
            folded.clear()

    for cell in nbformat.reads(text, as_version=4).cells:
        if cell.cell_type == "markdown":
            unfold()
            pieces.append(markdown(cell.source))
            continue
        code = f"<pre><code>{_coloured(cell.source, 'python')}</code></pre>"
        if "parameters" in cell.metadata.get("tags", []) or _PLUMBING.search(cell.source):
            folded.append(code)
        else:
            unfold()
            pieces.append(code)
        pieces += _outputs(cell)
    unfold()
    return "\n".join(pieces)


def _outputs(cell: Any) -> Iterator[str]:
    for output in cell.outputs:
        data = output.get("data", {"text/plain": output.get("text", "")})
        if "image/png" in data:
            look = output.metadata.get("image/png", {})
            source, alt = f"data:image/png;base64,{data['image/png']}", html.escape(look["alt"])
            yield f'<figure><img src="{source}" alt="{alt}" width="{look["width"]}"></figure>'
        elif "text/html" in data:
            yield data["text/html"]
        elif "text/markdown" in data:
            yield markdown(data["text/markdown"])
        else:
            yield f'<pre class="output">{html.escape(data["text/plain"])}</pre>'


def finish(body: str, relink: Callable[[str], str]) -> str:
    """Points local links into the site, and lets wide tables scroll."""
    local = r'(<(?:a href|img src)=")(?!\w+:|#)([^"#]+)'
    body = re.sub(local, lambda match: match[1] + relink(match[2]), body)
    body = body.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    return body.replace("</table>", "</table></div>")
