from bakeoff.config.sections import Section
from bakeoff.estimators.keras.settings import TunedNeural
from docs import make_params


def descendants(model):
    return {model}.union(*map(descendants, model.__subclasses__()))


def test_the_reference_page_is_current():
    assert make_params.PAGE.read_text("utf-8") == make_params.page(), "Run docs/make_params.py"


def test_the_reference_covers_every_section():
    of_params = {
        kind for kind in descendants(Section) if not kind.__module__.startswith("bakeoff.data")
    }
    assert of_params - set(make_params.SECTIONS.values()) == {Section, TunedNeural}
