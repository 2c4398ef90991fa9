"""The highlighter in real JupyterLab, in headless Chromium."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from parcus import read_examples

TEXTS = [
    "👨‍👩‍👧 🙂 really awful food",
    "האוכל היה נהדר מאוד",
    "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> $a$ fine",
    "the last one",
]
expect.set_options(timeout=90_000)


@pytest.fixture
def lab(tmp_path, tiny, own_cache):
    """The address of a notebook with one cell, which shows the highlighter."""
    arguments = f"{TEXTS}, ['bad', '<b>'], encoder={tiny!r}, order='given'"
    code = f"import parcus\nparcus.Highlighter({arguments})"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "try.ipynb")
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR")
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
        + ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
        + ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(homes, str(tmp_path / "jupyter")),
        stderr=subprocess.PIPE,
        text=True,
    )
    found = next(filter(None, (re.search(r"(http://127\S+/lab)(\?\S+)", x) for x in server.stderr)))
    yield f"{found[1]}/tree/try.ipynb{found[2]}"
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
    page.goto(lab)
    run_all(page)
    widget = page.locator(".parcus-highlighter")
    text, words = widget.locator(".text"), widget.locator(".word")

    expect(text).to_have_text(TEXTS[0])
    words.nth(3).drag_to(words.nth(1))
    words.nth(1).click()
    widget.get_by_role("button", name="bad").click()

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

    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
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
