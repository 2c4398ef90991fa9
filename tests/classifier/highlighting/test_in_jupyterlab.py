"""The highlighter in real JupyterLab, in headless Chromium."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from parcus import read_examples

ROOT = Path(__file__).parents[3]
TEXTS = [
    "👨‍👩‍👧 🙂 really awful food",
    "האוכל היה נהדר מאוד",
    "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> $a$ fine",
    "the last one",
]
expect.set_options(timeout=90_000)


@pytest.fixture
def lab(tmp_path, tiny, own_cache):
    """The address of a notebook in JupyterLab. "try" has one cell, which shows the highlighter."""
    arguments = f"{TEXTS}, ['bad', '<b>'], encoder={tiny!r}, order='given'"
    code = f"import parcus\nparcus.Highlighter({arguments})"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "try.ipynb")
    [make_lab] = re.findall(r"jupyter\" lab (.*)", (ROOT / "Makefile").read_text())
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR")
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
        + make_lab.split()
        + ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
        + ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(homes, str(tmp_path / "jupyter")),
        stderr=subprocess.PIPE,
        text=True,
    )
    found = next(
        filter(None, (re.search(r"(http://127[^/]+)\S*(\?\S+)", x) for x in server.stderr))
    )
    yield lambda name: f"{found[1]}/lab/tree/{name}.ipynb{found[2]}"
    server.terminate()
    server.communicate(timeout=60)


def run_all(page):
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait_for_function(f"{session}?.session?.kernel?.status === 'idle'")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")


def test_highlighting_with_mouse_and_keys_survives_a_restart(browser, lab, tmp_path):
    page, outside = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.set_default_timeout(120_000)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda x: outside.append(x) or x.abort())
    page.goto(lab("try"))
    run_all(page)
    widget = page.locator(".parcus-highlighter")
    text, words = widget.locator(".text"), widget.locator(".word")

    expect(text).to_have_text(TEXTS[0])
    words.nth(3).drag_to(words.nth(1))
    words.nth(1).click()
    widget.get_by_role("button", name="bad").dblclick(delay=120)

    expect(text).to_have_text(TEXTS[1])
    assert words.nth(0).bounding_box()["x"] > words.nth(3).bounding_box()["x"]
    words.nth(2).click()
    page.keyboard.press("2")

    expect(text).to_have_text(TEXTS[2])
    expect(widget.locator(".guess")).to_contain_text("%")
    expect(widget.locator(".concept").first).to_contain_text("<b>: ")
    page.keyboard.press("s")
    expect(text).to_have_text(TEXTS[3])
    page.keyboard.press("u")
    expect(text).to_have_text(TEXTS[2])
    page.keyboard.press("b")
    expect(widget.locator(".marked")).to_have_text("נהדר")
    for key in ("ArrowRight", "Space", "2"):
        page.keyboard.press(key)
    expect(text).to_have_text(TEXTS[2])

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    widget.get_by_role("button", name="bad").click()
    page.keyboard.press("1")
    expect(widget.get_by_role("alert")).to_contain_text("Busy")
    expect(widget.get_by_role("alert")).to_contain_text("Run All Cells")
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    run_all(page)
    expect(text).to_have_text(TEXTS[2])
    expect(widget.locator(".status")).to_contain_text("2 labelled, 2 to go")
    assert page.evaluate("window.ran") is None and not widget.locator("img, script").count()
    assert not outside
    saved = read_examples(tmp_path / "answers.jsonl")
    assert [(x.label, [x.text[a:b] for a, b in x.highlights]) for x in saved] == [
        ("bad", ["really awful"]),
        ("<b>", ["האוכל", "נהדר"]),
    ]


def test_several_labels_by_keys(browser, lab, tmp_path):
    notebook = tmp_path / "try.ipynb"
    notebook.write_text(notebook.read_text().replace("order=", "multi_label=True, order="))
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
    page.goto(lab("try"))
    run_all(page)
    widget = page.locator(".parcus-highlighter")
    for word, keys in ((2, "11"), (3, "1"), (4, "2")):  # the second 1 takes the first back
        widget.locator(".word").nth(word).click()
        page.keyboard.type(keys)
    expect(widget.locator(".attached")).to_have_text(["awful", "food"])
    look = "x => [getComputedStyle(x).textDecorationColor, getComputedStyle(x, '::after').content]"
    first, second = (word.evaluate(look) for word in widget.locator(".attached").all())
    assert first[0] != second[0] and (first[1], second[1]) == ('"bad"', '"<b>"')
    page.keyboard.press("Enter")
    expect(widget.locator(".text")).to_have_text(TEXTS[1])
    widget.get_by_label("New class").fill("third")
    widget.get_by_label("New class").press("Enter")
    expect(widget.get_by_role("button", name="third")).to_be_visible()
    page.keyboard.press("Enter")
    expect(widget.get_by_role("alert")).to_contain_text("Pick a class")
    page.keyboard.press("n")
    expect(widget.locator(".text")).to_have_text(TEXTS[2])
    saved, without_class = read_examples(tmp_path / "answers.jsonl")
    assert without_class.label == ()
    assert {name: saved.text[a:b] for (a, b), name in saved.marks} == {
        "bad": "awful",
        "<b>": "food",
    }


def test_notebook_10_trains_on_a_correction_from_the_widget(browser, lab, tmp_path, tiny):
    for folder in ("docs", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    rows = ["cold soup,bad", "rude man,bad", "lovely tea,bad", "fresh fish,good", "so fine,good"]
    (tmp_path / "notebooks/mine.csv").write_text("\n".join(["text,label", *rows]))
    notebook = nbformat.read(path := tmp_path / "notebooks/10_your_own_data.ipynb", 4)
    notebook.cells[1].source += f"\ntrain_file, highlight, encoder = 'mine.csv', True, {tiny!r}"
    nbformat.write(notebook, path)
    page = browser.new_page(viewport={"width": 1200, "height": 7000})
    page.set_default_timeout(120_000)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
    page.goto(lab("notebooks/10_your_own_data"))
    run_all(page)
    expect(page.get_by_role("cell", name="out/predictions.csv")).to_be_visible()
    page.wait_for_function("document.querySelector('img[alt^=\"The highlighter\"]')?.naturalWidth")

    widget = page.locator(".parcus-highlighter")
    widget.get_by_label("Search").fill("lovely")
    widget.get_by_label("Search").press("Enter")
    expect(widget.locator(".remark")).to_have_text("Match 1 of 1.")
    widget.locator(".word").first.click()
    page.keyboard.press("2")
    expect(widget.locator(".status")).to_contain_text("Conflicts with the file: 1")

    run_all(page)
    expect(page.get_by_role("cell", name="Your answer is used")).to_be_visible()
    expect(page.get_by_role("cell", name="out/earlier-models/1")).to_be_visible()
    expect(page.get_by_role("cell", name="out/mine-labelled.csv")).to_be_visible()
    copy = read_examples(tmp_path / "notebooks/out/mine-labelled.csv")
    assert (copy[2].label, copy[2].highlights) == ("good", ((0, 6),))
    snippet = page.locator(".jp-OutputArea pre").last.inner_text()
    subprocess.run([sys.executable, "-c", snippet], cwd=tmp_path / "notebooks", check=True)
    page.get_by_role("link", name="the file formats").click()
    expect(page.get_by_role("tab", name="files.md")).to_be_visible()


def test_the_models_figure_is_interactive_once_it_is_run(browser, lab, tmp_path):
    """Until then JupyterLab doesn't trust the stored output, and shows the static picture."""
    notebook = nbformat.read(ROOT / "notebooks/01_model.ipynb", 4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    [figure] = [output.data for output in outputs if "vegalite" in str(output)]
    notebook.cells = [nbformat.v4.new_code_cell(f"display({dict(figure)!r}, raw=True)")]
    nbformat.write(notebook, tmp_path / "figure.ipynb")
    page = browser.new_page()
    page.goto(lab("figure"))
    run_all(page)
    picture = page.locator(".jp-OutputArea :is(canvas, svg.marks)")
    expect(picture).to_be_visible()
    before = picture.screenshot()
    page.locator(".jp-OutputArea input[type=range]").first.press("Home")
    page.wait_for_timeout(500)
    assert picture.screenshot() != before
