"""The record in words, at the top of the registered model's page and of each version's."""

import re
from collections.abc import Callable
from functools import partial

from bakeoff.config.escaping import markdown_text, one_line
from bakeoff.promotion.decisions import (
    MOVES,
    Decision,
    champion_of,
    last_move,
    summary,
    when_and_who,
)
from bakeoff.tracking import local_store
from bakeoff.tracking.standings import mark_standings
from bakeoff.tracking.store import Store, registered_model

LONGEST_DESCRIPTION = 5000  # MLflow's column.
LONGEST_REASON = 600
END = "`bakeoff history` has the whole record."
# Whatever else a description holds is the model card, or a user's own text.
TITLE = r"\*\*(?:Champion: version [^\n]*|Champion|Not live|No champion)\.\*\*"
OURS = re.compile(rf"{TITLE}\s*(?:- [^\n]*\n\s*)*{re.escape(END)}\s*")


def publish(store: Store, decisions: list[Decision]) -> None:
    """Write what differs on the pages, and mark the champion's run."""
    _describe_model(store, decisions)
    _describe_versions(store, decisions)
    with local_store.locked(store.location):
        mark_standings(store)


def _describe_model(store: Store, decisions: list[Decision]) -> None:
    title = "**No champion.**"
    if (last := last_move(decisions)) and last.version:
        title = f"**Champion: version {last.version} ({markdown_text(last.variant)}).**"
    save = partial(store.client.update_registered_model, store.name)
    _rewrite(registered_model(store).description, title, decisions, save)


def _describe_versions(store: Store, decisions: list[Decision]) -> None:
    champion = champion_of(decisions)
    for version in store.client.search_model_versions(f"name = '{store.name}'"):
        number = int(version.version)
        own = [
            past
            for past in decisions
            if past.version == number or (past.champion == number and past.verdict in MOVES)
        ]
        if own:
            title = "**Champion.**" if number == champion else "**Not live.**"
            save = partial(store.client.update_model_version, store.name, version.version)
            _rewrite(version.description, title, own, save)


def _rewrite(
    before: str | None, title: str, decisions: list[Decision], save: Callable[[str], object]
) -> None:
    """Lead with as many of the latest decisions as there is room for."""
    rest = OURS.sub("", before or "", count=1)
    lines = [
        f"- {markdown_text(when_and_who(past))}: **{markdown_text(summary(past))}.** "
        f"{markdown_text(one_line(past.reason, LONGEST_REASON))}"
        for past in decisions[:-21:-1]
    ]
    blocks = (["\n".join(lines[:count]), END] for count in range(len(lines), -1, -1))
    texts = ("\n\n".join(filter(None, [title, *block, rest])) for block in blocks)
    after = next((text for text in texts if len(text) <= LONGEST_DESCRIPTION), rest)
    if after != before:
        save(after)
