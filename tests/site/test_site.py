"""The built site, in a browser without a network."""

import re
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "docs/site"))
BUILD = runpy.run_path(ROOT / "docs/site/build.py")
PHONE, DESK = 390, 1280
FAINT_TEXT = (Path(__file__).parent / "faint_text.js").read_text("utf-8")
UNRENDERED = re.compile(r"\$|\\[a-z]{2}|\bnan\b|\| ?[-—–]+ ?\|")  # maths, a gap, a table's rule
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert BUILD["build"](ROOT, folder) == 0
    return folder


@pytest.fixture
def visit(browser, site):
    outside, script_errors = [], []

    def visit(name, width=PHONE, scheme="light"):
        tab = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        tab.route(re.compile("^https?:"), lambda route: outside.append(route) or route.abort())
        tab.on("pageerror", lambda error: script_errors.append(error))
        tab.goto((site / f"{name}.html").as_uri())
        return tab

    yield visit
    # Sphinx's search fetches its excerpts, which a browser forbids for a page opened as a file.
    assert not outside and not [x for x in script_errors if x.message != "Failed to fetch"]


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
        assert tab.evaluate(FAINT_TEXT) == [], page.name


def test_the_contrast_check_finds_faint_text(visit):
    tab = visit("index")
    tab.add_style_tag(content="h1 { color: #999 }")
    assert any("retrained" in text for text in tab.evaluate(FAINT_TEXT))


@pytest.mark.parametrize("width", [DESK, PHONE])
def test_table_3_shows_every_model_and_keeps_their_names_in_sight(visit, width):
    name = visit("03_table_3", width).get_by_role("cell", name="PARCUS").first
    box = name.locator("xpath=ancestor::div[1]")
    left = name.bounding_box()["x"]
    right, down = box.evaluate("x => { x.scrollTo(999, 999); return [x.scrollLeft, x.scrollTop] }")
    assert down == 0 and (right > 100 if width == PHONE else right == 0)
    assert name.bounding_box()["x"] == left and name.bounding_box()["width"] < PHONE / 2
    hint = box.evaluate("x => getComputedStyle(x, '::before').content")
    assert ("Scroll" in hint) == (width == PHONE)


@pytest.mark.parametrize("width", [DESK, PHONE])
def test_the_sliders_change_the_figure_by_keyboard(visit, width):
    chart = visit("01_model", width).locator("#chart")
    bar = chart.locator("[aria-label^='share of the training gradient'][aria-label*=husband]")
    expect(chart).to_contain_text("a = 100")
    for slider in chart.get_by_role("slider").all():
        before = bar.get_attribute("aria-label")
        slider.press("ArrowLeft")
        expect(bar).not_to_have_attribute("aria-label", before)
    expect(chart).to_contain_text("a = 56.2")
    assert chart.get_by_role("slider").count() == 2 and chart.bounding_box()["width"] < width


def test_the_site_offers_the_wheel(visit, site):
    name = visit("install").locator("article a[download]").get_attribute("href")
    assert "parcus/starter/reports/replication.md" in zipfile.ZipFile(site / name).namelist()


def test_the_front_page_shows_no_code(visit):
    assert not visit("index").locator("article :is(pre, details)").count()


def test_a_dead_anchor_in_the_built_pages_is_found(tmp_path):
    (tmp_path / "a.html").write_text('<a id="here" href="#here"></a><a href="a.html#gone"></a>')
    assert BUILD["broken_links"](tmp_path) == ["a.html links to a.html#gone, which doesn't exist."]


def test_each_notebook_ends_with_a_link_to_the_sites_next_page(visit, site):
    tab = visit("index", DESK)
    for page in [site / "index.html", *site.glob("[01]*.html")]:
        tab.goto(page.as_uri())
        link = tab.locator("article p", has_text=re.compile("^Next:")).get_by_role("link")
        assert link.get_attribute("href") == tab.locator("a.next-page").get_attribute("href")


@pytest.mark.parametrize(
    ("words", "page"),
    [("Table 3", "03"), ("heatmap", "04"), ("word lists", "05"), ("Proposition 3.1", "02")]
    + [("a versus N", "04"), ("parcus-plus", "09")],
)
def test_a_main_result_is_the_first_hit(visit, words, page):
    tab = visit("index", DESK)
    tab.get_by_placeholder("Search").fill(words)
    tab.keyboard.press("Enter")
    assert tab.locator("ul.search li a").first.get_attribute("href").startswith(page)


def test_a_tap_enlarges_a_figure_on_a_phone(visit):
    tab = visit("04_a_versus_n")
    figure = tab.locator("article img").first
    figure.click()
    assert figure.bounding_box()["width"] > 2 * PHONE
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE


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
    assert tab.evaluate("document.fonts.ready.then(x => [...x].some(y => y.status == 'loaded'))")
    colour = tab.get_by_title("+").first.evaluate("x => getComputedStyle(x).backgroundColor")
    assert colour.startswith("rgba(86, 180, 233")


def test_the_first_page_leads_to_the_code_and_to_installing(visit, tmp_path):
    tab = visit("index")
    assert (
        tab.get_by_role("link", name="Install", exact=True).first.get_attribute("href")
        == "install.html"
    )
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
