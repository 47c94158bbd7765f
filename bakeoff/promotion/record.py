"""The record of decisions, kept in the registry, and the `champion` alias that follows from it.

MLflow cannot compare and swap an alias, but it does number a model's versions in one order. So
each decision is a version of a second registered model, and names the entry that it read last. Of
two that read the same entry, the lower number counts and the other is void. Writing the entry is
the commit: the alias is moved afterwards, by the writer or, if that dies, by the next reader.
"""

import getpass
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

from bakeoff.config.escaping import markdown_text, one_line
from bakeoff.promotion.decisions import MOVES, Decision, champion_of, succession, summary
from bakeoff.promotion.pages import LONGEST_DESCRIPTION, publish
from bakeoff.tracking import names
from bakeoff.tracking.ownership import ensure_registered
from bakeoff.tracking.store import Store, registered_model, upsert, version_tags
from bakeoff.tracking.versions import aliases, run_of, set_alias
from bakeoff.workspace import git

PURPOSE = (
    "The record of `bakeoff promote` and `bakeoff rollback`. Its versions are not models. "
    "The model's own page says the same in words."
)


@dataclass(frozen=True)
class Record:
    decisions: list[Decision]
    last: int = 0  # The number of the last entry that counts.
    unapplied: int | None = None  # The last move's number, until the alias is known to have moved.


def record_name(store: Store) -> str:
    return f"{store.name}.decisions"


def read_record(store: Store) -> Record:
    decisions: list[Decision] = []
    last, unapplied = 0, None
    known = {field.name for field in fields(Decision)}  # A colleague's bakeoff may be newer.
    for entry in sorted(_entries(store), key=lambda entry: int(entry.version)):
        if int(entry.tags["after"]) >= last:
            content = json.loads(entry.tags["decision"])
            decisions.append(Decision(**{key: content[key] for key in known & set(content)}))
            last = int(entry.version)
            if decisions[-1].verdict in MOVES:
                unapplied = None if "applied" in entry.tags else last
    return Record(decisions, last, unapplied)


def _entries(store: Store) -> list[Any]:
    if (model := registered_model(store)) is None:
        return []
    entries, token = [], None
    while True:
        page = store.client.search_model_versions(
            f"name = '{record_name(store)}'", 1000, ["version_number ASC"], token
        )
        entries += page
        if not (token := page.token):
            # Entries older than the model speak of a deleted one of the same name.
            return [entry for entry in entries if entry.tags.get("model") == _created_at(model)]


def _created_at(model: Any) -> str:
    return str(model.creation_timestamp)


def append(store: Store, record: Record, decision: Decision) -> Decision | None:
    """Commit a decision and move the alias. None if another was committed since `record`."""
    time, commit = datetime.now(UTC).isoformat(timespec="seconds"), git.head()
    author = git.author_of(commit)
    decision = replace(decision, time=time, user=_user(), commit=commit, author=author)
    ensure_registered(store, record_name(store), description=PURPOSE)
    tags = {
        "model": _created_at(registered_model(store)),
        "after": str(record.last),
        "decision": json.dumps(asdict(decision)),
    }
    words = markdown_text(f"{summary(decision)}: {one_line(decision.reason, 1000)}")
    entry = store.client.create_model_version(
        record_name(store),
        *_source(store, decision),
        tags=tags,
        description=words[:LONGEST_DESCRIPTION],
    )
    now = read_record(store)
    if now.decisions[len(record.decisions) :][:1] != [decision]:
        void = "void: another decision came first"
        store.client.update_model_version(record_name(store), entry.version, void)
        return None
    _apply(store, now)
    return decision


def _user() -> str:
    """Git's name for whoever runs this; failing that, the system's."""
    if name := os.environ.get("GIT_AUTHOR_NAME") or git.ask("config", "user.name"):
        return name
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return ""


def _source(store: Store, decision: Decision) -> tuple[str, str | None]:
    """An entry has no files, but a server may insist on a source that lies within a run."""
    for version in filter(None, [decision.version, decision.champion]):
        if store.location.artifacts is None and (run := run_of(store, version)):
            return f"{run.info.artifact_uri}/decision", run.info.run_id
    return "decision:/record", None


def _apply(store: Store, record: Record) -> Record:
    """Bring the alias to the record, again if the record moves on meanwhile."""
    while number := record.unapplied:
        while True:
            champion = champion_of(record.decisions)
            if champion and version_tags(store, champion) is not None:
                set_alias(store, names.CHAMPION, champion)
            record = read_record(store)
            if champion_of(record.decisions) == champion:
                break
        publish_record(store)  # Before the mark, so that a retry finishes this move too.
        upsert(
            store.client.set_model_version_tag, record_name(store), str(number), "applied", "true"
        )
        if record.unapplied == number:
            return replace(record, unapplied=None)
    return record


def publish_record(store: Store) -> None:
    """Bring MLflow's pages to the record, again if the record moves on meanwhile."""
    published: list[Decision] = []
    while (decisions := read_record(store).decisions) != published:
        publish(store, published := decisions)


def settled_record(store: Store, *, write: bool = True) -> Record:
    """The record, once it agrees with the alias.

    A move that a kill cut short is finished. A move that someone made by hand is respected, and
    put on the record. Without `write`, the result is the same and the store is left alone.
    """
    while True:
        record = read_record(store)
        if record.unapplied and not write:
            return record
        record = _apply(store, record)
        live = aliases(store).get(names.CHAMPION)
        if live == champion_of(record.decisions):
            return record
        decision = _moved_by_hand(store, record.decisions, live)
        if read_record(store).last != record.last:
            continue  # A newer decision moved the alias, not a user.
        if not write:
            return replace(record, decisions=[*record.decisions, decision])
        append(store, record, decision)


def _moved_by_hand(store: Store, decisions: list[Decision], live: int | None) -> Decision:
    reason = f"The champion alias was {'moved' if live else 'removed'} outside bakeoff."
    if live and live in [past.version for past in succession(decisions)]:
        return rollback_decision(store, decisions, live, reason)
    tags = (version_tags(store, live) if live else None) or {}
    return Decision(
        "moved",
        reason,
        live,
        champion_of(decisions),
        variant=tags.get(names.VARIANT, ""),
        model=tags.get(names.MODEL_DIGEST, ""),
        recipe=tags.get(names.RECIPE, ""),
    )


def rollback_decision(
    store: Store, decisions: list[Decision], restored: int, reason: str
) -> Decision:
    """The decision that replaces the champion with an earlier one."""
    promoted = succession(decisions)[-1]
    return Decision(
        "rolled_back",
        reason,
        restored,
        promoted.version,
        variant=(version_tags(store, restored) or {}).get(names.VARIANT, ""),
        model=promoted.model,
        recipe=promoted.recipe,
    )
