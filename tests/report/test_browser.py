import re
import zlib

import pytest

from bakeoff.config import layout
from tests.report.results import DIGEST, FORMULA, SCRIPT, SOURCE, compared

PHONE, TABLET, DESKTOP, WIDE = 360, 920, 1280, 1920
CUT_OFF = """[...document.querySelectorAll("table")]
    .filter(table => table.getBoundingClientRect().right
        > table.parentElement.getBoundingClientRect().right + 1)
    .map(table => table.rows[0].innerText)"""
LONG = "unbroken" * 12
CASES = {
    "two classes": {"classes": [SCRIPT, FORMULA], "columns": [SCRIPT, FORMULA, LONG], "folds": 2},
    "images": {"classes": [SCRIPT, FORMULA, LONG, *"abcdefghijklmnopqrstuvw"], "image": [8, 8, 1]},
}


def check_page(browser, path):
    page = browser.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.resolve().as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (PHONE, TABLET, DESKTOP, WIDE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        drawn = page.evaluate(
            "[...document.querySelectorAll('.board td svg')].map(each => each.clientHeight)"
        )
        assert min(drawn) >= 16
        assert width < DESKTOP or page.evaluate(CUT_OFF) == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert complaints == []  # A blocked request would be reported here.
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    text = page.inner_text("body")
    page.close()
    return text


@pytest.mark.parametrize("case", ["two classes", pytest.param("images", marks=pytest.mark.slow)])
def test_the_page_stays_offline_keeps_text_as_text_and_fits_a_phone(browser, case):
    compared({"a" * 64: 0.97, "b": 0.96, "wild": f"no class {SCRIPT}"}, **CASES[case])
    for path in (layout.REPORT, layout.SHAREABLE_REPORT):
        text = check_page(browser, path)
        assert f"no class {SCRIPT}" in text
        assert text.count(SCRIPT) > 5
        assert text.count(FORMULA) > 5


def test_the_policy_blocks_what_the_page_does_not_hold_and_links_open_variants(browser, tmp_path):
    compared({"a": 0.9, "b": 0.6}, image=[8, 8, 1])
    page = browser.new_page()
    page.goto(layout.REPORT.resolve().as_uri())
    page.screenshot(path=tmp_path / "beside.png")
    load = """url => new Promise(done => Object.assign(
        new Image(), {onload: () => done("loaded"), onerror: () => done("blocked"), src: url}))"""
    assert page.evaluate(load, (tmp_path / "beside.png").as_uri()) == "blocked"
    assert not page.is_visible("#variant-b")
    page.click("a[href='#variant-b']")
    assert page.is_visible("#variant-b")


def opened(browser, path=layout.REPORT):
    page = browser.new_page(viewport={"width": DESKTOP, "height": 800})
    page.goto(path.resolve().as_uri())
    return page


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 10, 30])
def test_no_table_is_cut_off_at_1280_or_1920_px(browser, classes):
    compared(
        {"a": 0.9, "b" * 64: 0.8},
        classes=[f"Chinstrap penguin (Pygoscelis antarctica) {i}" for i in range(classes)],
        columns=[LONG, "MEASUREMENTS", *(f"Culmen Length (mm) {i}" for i in range(7))],
        source="exports/2024/palmer-station-penguins-raw.csv",
        rows=300,
    )
    assert "Most confident mistakes" in check_page(browser, layout.REPORT)


@pytest.mark.slow
def test_the_first_lines_say_what_is_predicted_from_what_and_how_well(browser):
    board = compared({"a": 0.9, "b": 0.6})
    gain = 100 * (board.ranked[0].score - board.baseline)
    for path, source in ((layout.REPORT, SOURCE), (layout.SHAREABLE_REPORT, "1 file")):
        text = opened(browser, path).inner_text("#overview")
        assert "kind, one of 3 classes: “aster”, “iris” and “rose”." in text
        assert f"900 rows in {source}, and its version is {DIGEST[:12]}." in text
        assert f"the commonest class scores {board.baseline:.2%} accuracy" in text
        assert f"is {gain:.2f} points better." in text


@pytest.mark.slow
@pytest.mark.parametrize("classes", [3, 40])
def test_five_confusion_matrices_stand_side_by_side(browser, classes):
    compared(dict.fromkeys("abcde", 0.8), classes=[f"long name {i}" for i in range(classes)])
    boxes = [own.bounding_box() for own in opened(browser).locator("#side-by-side .matrix").all()]
    assert len(boxes) == 5
    assert len({(box["y"], round(box["height"])) for box in boxes}) == 1


@pytest.mark.slow
def test_printing_without_backgrounds_keeps_bars_and_colours(browser):
    compared({"a": 0.9})
    page = opened(browser)
    shade = "cell => getComputedStyle(cell).backgroundColor"
    colour = re.findall(r"\d+", page.locator(".matrix td").first.evaluate(shade))
    streams = re.findall(rb"stream\n(x.*?)\nendstream", page.pdf(print_background=False), re.S)
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", b"".join(map(zlib.decompress, streams)))
    assert colour in [[str(round(255 * float(part))) for part in fill] for fill in fills]


@pytest.mark.slow
@pytest.mark.parametrize("image", [None, [128, 96, 3]])
def test_200_classes_5000_columns_and_20_variants(browser, image):
    compared(
        {f"variant-{i}": 0.95 - i / 100 for i in range(20)},
        classes=[f"class number {i}" for i in range(200)],
        columns=[f"column {i}" for i in range(5000)],
        rows=1800,
        image=image,
    )
    assert layout.REPORT.stat().st_size < 4_000_000
    assert "Commonest confusions" in check_page(browser, layout.REPORT)
