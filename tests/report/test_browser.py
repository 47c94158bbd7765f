import pytest

from bakeoff.config import layout
from tests.report.results import FORMULA, SCRIPT, compared

PHONE, TABLET, DESKTOP = 360, 920, 1280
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
    for width in (PHONE, TABLET, DESKTOP):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        drawn = page.evaluate(
            "[...document.querySelectorAll('.board td svg')].map(each => each.clientHeight)"
        )
        assert min(drawn) >= 16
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
