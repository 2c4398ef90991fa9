import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from parcus.site.build import build

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("site"))


@pytest.mark.parametrize("width", [1280, 375])
def test_every_page_is_whole_offline_and_fits(browser, pages, width):
    tab, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    tab.route(re.compile("^https?:"), lambda route: requests.append(route) or route.abort())
    for page in pages:
        tab.goto(page.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, page.name
        assert tab.evaluate("[...document.images].every(x => x.naturalWidth && x.alt)"), page.name
        assert tab.locator("nav a").count() > len(pages)
        prose = tab.locator("main :is(p, li, td, h1, h2)").all_inner_texts()
        assert not re.search(r"\$|\\[a-z]{2}|\bnan\b", " ".join(prose)), page.name
        for link in map(urlsplit, tab.evaluate("[...document.links].map(x => x.href)")):
            if link.scheme == "file":
                target = Path(unquote(link.path))
                assert target.is_file() and target.is_relative_to(page.parent)
                assert not link.fragment or f'id="{link.fragment}"' in target.read_text("utf-8")
    assert not requests


def test_maths_is_laid_out_and_explanations_are_coloured(browser, pages):
    tab = browser.new_page()
    tab.goto(pages[2].as_uri())
    above, below = (x.bounding_box() for x in tab.locator("mfrac").first.locator("> *").all())
    assert above["y"] + above["height"] <= below["y"]
    tab.goto(pages[9].as_uri())
    colour = tab.get_by_title("+").first.evaluate("x => getComputedStyle(x).backgroundColor")
    assert colour.startswith("rgba(86, 180, 233")
