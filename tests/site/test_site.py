"""The built site, in a browser without a network."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = runpy.run_path(ROOT / "docs/site/build.py")
PHONE, DESK = 390, 1280
LIGHTNESS = "x => +getComputedStyle(x).%s.match(/\\d+/g)[1]"
UNRENDERED = re.compile(r"\$|\\[a-z]{2}|\bnan\b|\| ?[-—–]+ ?\|")  # maths, a gap, a table's rule
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert BUILD["build"](ROOT, folder) == 0
    return folder


@pytest.fixture
def visit(browser, site):
    outside = []

    def visit(name, width=PHONE, scheme="light"):
        tab = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        tab.route(re.compile("^https?:"), lambda route: outside.append(route) or route.abort())
        tab.goto((site / f"{name}.html").as_uri())
        return tab

    yield visit
    assert not outside


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [DESK, PHONE])
def test_every_page_is_whole_and_fits(visit, site, width, scheme):
    tab = visit("index", width, scheme)
    for page in site.glob("*.html"):
        tab.goto(page.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, page.name
        assert tab.evaluate("[...document.images].every(x => x.naturalWidth && x.alt)"), page.name
        prose = tab.locator("article :is(p, li, td, h1, h2)").all_inner_texts()
        assert not UNRENDERED.search(" ".join(prose)), page.name
        cells = tab.locator("article td:first-child")
        inks = cells.evaluate_all(f"all => all.map({LIGHTNESS % 'color'})")
        grounds = cells.evaluate_all(f"all => all.map({LIGHTNESS % 'backgroundColor'})")
        assert all((x > 150) == (scheme == "dark") for x in inks), page.name
        assert all((x < 100) == (scheme == "dark") for x in grounds), page.name


def test_table_3_keeps_its_names_in_sight(visit):
    tab = visit("03_table_3")
    name = tab.get_by_role("cell", name="PARCUS").first
    box = name.locator("xpath=ancestor::div[1]")
    before = name.bounding_box()["x"]
    assert box.evaluate("x => { x.scrollLeft = 999; return x.scrollLeft }") > 100
    assert name.bounding_box()["x"] == before and name.bounding_box()["width"] < PHONE / 2


def test_a_figure_opens_at_its_full_size(visit):
    tab = visit("04_a_versus_n")
    tab.locator("article img").first.click()
    assert tab.url.endswith(".png") and tab.evaluate("document.images[0].naturalWidth") > 2 * PHONE


def test_each_verdict_is_one_click_from_its_evidence(visit):
    tab = visit("index")
    links = tab.locator("article li a[href*='#claim-']")
    assert links.count() == (ROOT / "reports/claims.csv").read_text("utf-8").count(",the paper,")
    links.first.click()
    assert "Holds." in tab.locator(":target").inner_text()


def test_search_and_the_reference(visit):
    tab = visit("index", DESK)
    tab.get_by_placeholder("Search").fill("familiarity")
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="ParcusClassifier.familiarity").click()
    assert "From 0 to 1" in tab.locator(":target + dd").inner_text()


def test_maths_is_laid_out_and_explanations_are_coloured(visit):
    tab = visit("09_better_with_highlights")
    above, below = (x.bounding_box() for x in tab.locator("mfrac").first.locator("> *").all())
    assert above["y"] + above["height"] <= below["y"]
    colour = tab.get_by_title("+").first.evaluate("x => getComputedStyle(x).backgroundColor")
    assert colour.startswith("rgba(86, 180, 233")


def test_the_first_page_leads_to_the_code_and_to_installing(visit, tmp_path):
    tab = visit("index")
    assert tab.get_by_role("link", name="install it").first.get_attribute("href") == "install.html"
    tab.get_by_role("link", name="the code", exact=True).click()
    assert "parcus.models.parcus" in tab.locator("article").inner_text()
    BUILD["Staging"](ROOT, tmp_path, "https://example.org/parcus").write()
    assert all(
        "https://example.org/parcus" in (tmp_path / x).read_text("utf-8")
        for x in ("index.ipynb", "install.md")
    )


def test_a_broken_link_or_anchor_fails_the_build(tmp_path, capsys):
    root = tmp_path / "clone"
    shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "runs", "site", "reruns"))
    with (root / "docs/api.md").open("a") as page:
        page.write(
            "\n[a](absent.md) [b](files.md#nowhere) [c](../notebooks/06_claims.ipynb#claim-x)\n"
        )
    assert BUILD["build"](root, tmp_path / "site") != 0 and not (tmp_path / "site").exists()
    assert re.findall("absent|nowhere|claim-x", capsys.readouterr().err) == [
        "absent",
        "nowhere",
        "claim-x",
    ]
