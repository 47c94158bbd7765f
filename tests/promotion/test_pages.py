import pytest

from bakeoff.params import load_params
from bakeoff.promotion import record
from bakeoff.promotion.promote import rollback
from tests.driving import alias, client, promote


def page(version=None):
    if version:
        return client().get_model_version("flowers", str(version)).description
    return client().get_registered_model("flowers").description


def test_each_page_says_when_and_why_and_keeps_what_else_it_held(project):
    card = page(1)
    client().update_registered_model("flowers", "Ask the **garden** team.")
    first = promote()
    promote(variant="weak")
    assert page(2).startswith("**Not live.**")
    assert "**held version 2 (weak), against version 1.**" in page(2)
    promote(variant="weak", forced_for="<b>small</b>")
    assert page().startswith("**Champion: version 2 (weak).**")
    assert "&lt;b&gt;small" in page(2)
    rollback(load_params(), "`bakeoff history` has the whole record.")

    assert page().startswith("**Champion: version 1 (good).**")
    assert page().endswith("record.\n\nAsk the **garden** team.")
    assert page().count("\n- ") == 4
    assert (page(1)[:13], page(1).count("**Champion")) == ("**Champion.**", 1)
    assert page(1).endswith(card)
    assert f"{first.time[:10]} {first.time[11:16]} UTC" in page(1)
    assert first.reason[:40] in page(1)
    assert "**rolled back to version 1 (good), from version 2.**" in page(2)
    entries = client().search_model_versions("name = 'flowers.decisions'")
    assert not [entry for entry in entries if "None" in entry.description]


def test_a_note_above_the_decisions_stays(project):
    promote()
    client().update_registered_model("flowers", f"**Champion notes.** Mine.\n\n{page()}")
    promote(variant="weak")
    assert page().endswith("**Champion notes.** Mine.\n\n")
    assert page().count("**Champion: version 1") == 1


def test_a_rollback_that_fails_at_the_pages_is_finished_and_not_repeated(project, monkeypatch):
    promote()
    promote(variant="weak", forced_for="a trial")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(record, "publish", lambda *_: 1 / 0)
        rollback(load_params())
    assert rollback(load_params()).version == alias() == 1
    assert page().startswith("**Champion: version 1")


def test_a_description_that_leaves_no_room_is_not_cut(project):
    client().update_registered_model("flowers", own := "word " * 999)
    promote()
    assert page() == own
