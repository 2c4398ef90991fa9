"""Sphinx's settings. `build.py` gathers the pages."""

from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "parcus"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
autodoc_member_order, autodoc_typehints = "bysource", "none"

default_role = "code"  # as the docstrings mean their backticks

nb_execution_mode = "off"  # the committed outputs are the results
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

html_theme = "furo"
# These meet a contrast of 4.5:1.
pygments_style, pygments_dark_style = "a11y-high-contrast-light", "a11y-high-contrast-dark"
html_theme_options = {
    "light_css_variables": {"color-foreground-muted": "#555", "color-api-keyword": "#555"},
    "dark_css_variables": {"color-foreground-muted": "#aaa", "color-api-keyword": "#aaa"},
}
html_static_path, html_css_files, html_js_files = ["static"], ["site.css"], ["figures.js"]
html_show_copyright = html_copy_source = html_use_index = False
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_math_renderer = "mathml"  # browsers lay it out with no script and no network


def write_mathml(writer: HTML5Translator, node: nodes.Element) -> None:
    is_block = isinstance(node, nodes.math_block)
    formula = convert(node.astext(), display="block" if is_block else "inline")
    writer.body.append(f'<div class="formula">{formula}</div>' if is_block else formula)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
