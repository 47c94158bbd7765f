"""MLflow's pages in a real browser, at a laptop's width. Screenshots go to pytest's tmp_path."""

import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from bakeoff.params import load_params
from bakeoff.promotion.promote import rollback
from bakeoff.tracking.mirror import mirror
from bakeoff.training.results import load_leaderboard
from tests.driving import GOOD, VARIANTS, promote, reproduce
from tests.projects import run
from tests.tracking.servers import free_port, mlflow_server, postgresql, serving

pytestmark = pytest.mark.slow
expect.set_options(timeout=120_000)
UI = [f"{sys.prefix}/bin/bakeoff", "ui", "--no-browser"]
REASON = "it is <b>small</b> & *fast*"


def make_history():
    """Three results of `good`; the first is the champion again after a rollback."""
    mirror(load_params())
    promote()
    for rounds in (12, 9):
        reproduce(variants=VARIANTS | {"good": GOOD | {"rounds": rounds}})
        mirror(load_params())
    promote(forced_for=REASON)
    rollback(load_params(), "users complained")


@contextmanager
def local(project, monkeypatch):
    """Gives the address that `bakeoff ui` prints."""
    make_history()
    command = [*UI, "--port", port := free_port()]
    with serving(command, port, "/health", project):
        taken = run(project, *command, check=False)
        assert (taken.returncode, "--port" in taken.stderr) == (1, True)
        log = (project / f"server-{port}.log").read_text().split()
        yield next(word for word in log if "/#/" in word)


@contextmanager
def shared(project, monkeypatch):
    with postgresql() as (database, _), mlflow_server(database, project.parent) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        make_history()
        results = run(project, *UI).stdout.strip()
        assert run(project, *UI, "--pictures").stdout.strip() == pictures(results)
        yield results


def pictures(results):
    return results.replace("results", "pictures") + "&compareRunsMode=CHART"


@pytest.mark.parametrize("store", [local, shared])
def test_the_results_their_pictures_and_the_champions_story(
    store, project, browser, monkeypatch, tmp_path
):
    with store(project, monkeypatch) as results:
        server = results.partition("/#/")[0]

        def opened(address):
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.route(lambda url: not url.startswith(server), lambda route: route.abort())
            page.goto(address)
            return page

        page, best = opened(results), load_leaderboard().ranked[0]
        standings = page.locator(".ag-cell[col-id*='standing']")
        expect(standings).to_have_count(3)
        in_order = sorted(standings.all(), key=lambda cell: cell.bounding_box()["y"])
        texts = [cell.inner_text() for cell in in_order]
        assert texts == ["1 leader", "2 behind", "champion, from earlier"]
        score = f"accuracy {best.score:.2%} ({100 * best.low:.2f} to {best.high:.2%})"
        expect(page.get_by_text(score).first).to_be_in_viewport(ratio=0.95)
        expect(page.get_by_role("link", name="good", exact=True).first).to_be_visible()
        page.screenshot(path=tmp_path / "results.png")

        page = opened(pictures(results))
        matrices = page.locator("img[alt*='confusion'], img[src^='blob:']")
        expect(matrices).to_have_count(3)
        expect(matrices.first).to_be_in_viewport()
        page.wait_for_function("[...document.images].every(image => image.complete)")
        left, right = (matrices.nth(at).bounding_box() for at in (0, 1))
        assert (left["y"], left["width"] > 200) == (right["y"], True)
        page.screenshot(path=tmp_path / "pictures.png")

        page = opened(f"{server}/#/models/flowers")
        for words in ("Champion: version 1 (good).", "users complained", REASON):
            expect(page.get_by_text(words).first).to_be_visible()
        page.screenshot(path=tmp_path / "model.png")

        page = opened(f"{server}/#/models/flowers/versions/1")
        for words in ("promoted version 1 (good)", "rows.csv", "Outputs (6)"):
            expect(page.get_by_text(words).first).to_be_visible()
        page.screenshot(path=tmp_path / "version.png")
