from bakeoff.params import load_params
from bakeoff.promotion.promote import history, rollback
from tests.driving import client, promote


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
    history(load_params())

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


def test_a_description_that_leaves_no_room_is_not_cut(project):
    client().update_registered_model("flowers", own := "word " * 999)
    promote()
    assert page() == own
