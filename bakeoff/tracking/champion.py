"""The live model's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.config.params import Params
from bakeoff.tracking import local_store, names
from bakeoff.tracking.location import find_store
from bakeoff.tracking.results import is_intact


@contextmanager
def fetch_champion(params: Params) -> Iterator[Path]:
    """A local folder with the champion's `SERVED_FILES`, to be read within the block."""
    location = find_store()
    found = local_store.aliased_model(location, params.name, names.CHAMPION)
    if found and is_intact(found[1], found[0]):
        yield found[1]
        return
    if local_store.exists(location):
        from bakeoff.tracking.store import open_store

        with open_store(params.name) as store:
            from bakeoff.tracking.versions import aliases, fetch_version

            if version := aliases(store).get(names.CHAMPION):
                with fetch_version(store, version) as folder:
                    yield folder
                return
    raise UserError(
        f"{params.name!r} has no champion in {location.shown}. Run `dvc repro` and "
        "`bakeoff promote`, or name a local variant with --variant."
    )
