"""Where each run stands now. A result never changes, but its rank and its rivals do."""

from functools import partial
from typing import Any

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value, hash_file
from bakeoff.tracking import names
from bakeoff.tracking.candidates import Result
from bakeoff.tracking.store import Store, unless_missing, upsert, version_tags
from bakeoff.tracking.versions import aliases, run_of
from bakeoff.training.results import Leaderboard

REPORT = "report.html"


def comparison_digest(results: list[Result]) -> str:
    """Of these results, and of the report that ranks them."""
    digests = sorted(result.digest for result in results)
    return digest_of_value([digests, hash_file(layout.SHAREABLE_REPORT)])


def mark_current(store: Store, runs: dict[str, Any], board: Leaderboard, comparison: str) -> None:
    """Give these runs their rank and today's report, and take the rank from all others."""
    client, current = store.client, {run.info.run_id for run in runs.values()}
    for run in _tagged(store, names.RANK):
        if run.info.run_id not in current:
            _rename(store, run, run.data.tags[names.VARIANT], _earlier_name(run))
            _set_tags(store, run, {names.COMPARISON: None, names.RANK: None})
    for variant, rank in _ranks(board).items():
        run = runs[variant]
        _rename(store, run, _earlier_name(run), variant)
        _set_tags(store, run, {names.RANK: rank})
        if run.data.tags.get(names.COMPARISON) != comparison:
            client.log_text(run.info.run_id, layout.SHAREABLE_REPORT.read_text("utf-8"), REPORT)
    mark_standings(store)
    for run in runs.values():  # Last, so that work which a kill cut short is done again.
        _set_tags(store, run, {names.COMPARISON: comparison})


def mark_standings(store: Store) -> None:
    """Write the tag that MLflow's table shows and sorts by: the rank, and who is the champion."""
    runs = {run.info.run_id: run for run in _tagged(store, names.STANDING)}
    current = {run.info.run_id: run for run in _tagged(store, names.RANK)}
    standings = {key: run.data.tags[names.RANK] for key, run in current.items()}
    if version := aliases(store).get(names.CHAMPION):
        # The same model may be in a later run than the one that its version names.
        digest = (version_tags(store, version) or {}).get(names.MODEL_DIGEST, "")
        same = [
            key for key, run in current.items() if run.data.tags.get(names.MODEL_DIGEST) == digest
        ]
        if same:
            standings[same[0]] += ", champion"
        elif (run := run_of(store, version)) and run.info.lifecycle_stage == "active":
            runs[run.info.run_id], standings[run.info.run_id] = run, "champion, from earlier"
    for key, run in (runs | current).items():
        _set_tags(store, run, {names.STANDING: standings.get(key)})


def _ranks(board: Leaderboard) -> dict[str, str]:
    """MLflow sorts a tag as text, so the numbers have one width."""
    marks = {entry.name: "failed" for entry in board.failed}
    marks |= {entry.name: "tied" for entry in board.ties} | {board.best: "leader"}
    width = len(str(len(board.variants)))
    return {
        entry.name: f"{place:0{width}} {marks.get(entry.name, 'behind')}"
        for place, entry in enumerate(board.variants, 1)
    }


def _tagged(store: Store, tag: str) -> list[Any]:
    if (experiment := store.client.get_experiment_by_name(store.name)) is None:
        return []
    return list(store.client.search_runs([experiment.experiment_id], f"tags.`{tag}` != ''"))


def _set_tags(store: Store, run: Any, tags: dict[str, str | None]) -> None:
    """Those that differ. None deletes one."""
    for key, value in tags.items():
        if value is not None and value != run.data.tags.get(key):
            upsert(partial(store.client.set_tag, synchronous=True), run.info.run_id, key, value)
        elif value is None and key in run.data.tags:
            unless_missing(store.client.delete_tag, run.info.run_id, key)  # A colleague was first.


def _earlier_name(run: Any) -> str:
    return f"{run.data.tags[names.VARIANT]} ({run.data.tags[names.RESULT_DIGEST][:6]})"


def _rename(store: Store, run: Any, old: str, new: str) -> None:
    if run.info.run_name == old:  # A name that a user gave it stays.
        store.client.update_run(run.info.run_id, name=new)
