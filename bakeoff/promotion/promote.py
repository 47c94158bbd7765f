"""Changing the champion: `promote` and `rollback`, and the history of both."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import digest_of_value
from bakeoff.data.dataset import Dataset
from bakeoff.data.identity import digest_of_format_1
from bakeoff.params import Params
from bakeoff.promotion.challenge import (
    Challenge,
    Incomparable,
    Scored,
    decide,
    open_challenge,
    score_test_rows,
)
from bakeoff.promotion.decisions import MOVES, Decision, champion_of, rolled_back, succession
from bakeoff.promotion.record import (
    append,
    publish_record,
    read_record,
    rollback_decision,
    settled_record,
)
from bakeoff.tasks.classification.decision import HAVE_A_RULE
from bakeoff.tracking import local_store, names
from bakeoff.tracking.candidates import (
    Candidate,
    candidate,
    current_leader,
    given_settings,
    settings_of,
)
from bakeoff.tracking.location import find_store
from bakeoff.tracking.mirror import mirror
from bakeoff.tracking.ownership import claim, open_registry
from bakeoff.tracking.store import Store, version_tags
from bakeoff.tracking.versions import fetch_version, find_version, is_numbered, run_of
from bakeoff.training.results import load_training
from bakeoff.workspace import git
from bakeoff.workspace.inputs import custom_code, uncommitted


def promote(
    params: Params,
    *,
    variant: str | None = None,
    dry_run: bool = False,
    forced_for: str | None = None,
    take_over: bool = False,
) -> Decision:
    """Judge the leader, or `variant`, once the results are known to be current.

    `forced_for` overrides the gate. `take_over` claims another project's registered model.
    """

    def challenger() -> Candidate:
        return candidate(variant) if variant else current_leader()

    challenge = open_challenge(params, challenger())
    if challenger() != challenge.challenger:
        raise UserError("The results changed while they were read. Let `dvc repro` finish first.")
    if dry_run and not local_store.exists(find_store()):
        return _verdict(challenge, [], None, lambda _: challenge.scored, forced_for)
    with open_registry(params.name, writes=not dry_run, take_over=take_over) as store:
        version = find_version(store, challenge.challenger.model_digest)
        if not dry_run:
            claim(store, take_over=take_over)
            if version is None or not is_numbered(store, version):
                mirror(params, challenge.challenger)
                version = find_version(store, challenge.challenger.model_digest)
        decision = _judge_and_record(store, challenge, version, dry_run, forced_for)
        if not (dry_run or decision.verdict in MOVES):  # A move publishes itself.
            publish_record(store)
        return decision


def _judge_and_record(
    store: Store, challenge: Challenge, version: int | None, dry_run: bool, forced_for: str | None
) -> Decision:
    @cache
    def score(rival: int) -> Scored:
        try:
            with fetch_version(store, rival, write=False) as folder:
                return score_test_rows(challenge.params, challenge.dataset, challenge.test, folder)
        except UserError as error:
            if forced_for is None or isinstance(error, Incomparable):
                raise
            raise Incomparable("its files cannot be read") from None

    while True:  # Of two decisions at once, the loser is judged again against the winner.
        record = settled_record(store, write=not dry_run)
        champion = champion_of(record.decisions)
        if champion and _is_challenger(store, champion, version, challenge):
            name = challenge.challenger.variant
            who = "The leader" if name == current_leader().variant else name
            reason = f"{who} is the champion already (version {champion})."
            return Decision("unchanged", reason, champion, champion, name)
        past = _recognised(store, challenge, record.decisions)
        decision = _verdict(challenge, past, version, score, forced_for)
        if dry_run or record.decisions[-1:] == [decision]:  # A nightly repeat is no new decision.
            return decision
        if committed := append(store, record, decision):
            return committed


def _recognised(store: Store, challenge: Challenge, past: list[Decision]) -> list[Decision]:
    """The record, in which a rolled-back model of the same inputs has the challenger's recipe.

    A recipe names bakeoff's release too, so an upgrade would otherwise let that model return.
    """
    params, variant = challenge.params, challenge.challenger.variant

    def has_same_inputs(version: int) -> bool:
        if (run := run_of(store, version)) is None:
            return False
        settings, earlier = settings_of(params, variant), given_settings(run)
        changed = {key for key, _ in settings.items() ^ earlier.items()}
        if "metric" not in earlier:  # Release 0.1.0, which also wrote False for an unset key.
            changed -= {"metric", *["calibrate"] * ("calibrate" not in settings)}
        elif not {earlier["metric"], params.metric} & set(HAVE_A_RULE):
            changed -= {"metric", "costs", "data.positive"}  # They made no difference to the model.
        custom = run.data.tags.get(names.CUSTOM_DIGEST)  # Release 0.1.0 did not record it.
        return (
            changed <= {"seed", "threads", "repeats"}
            and (custom is None or custom == digest_of_value(custom_code()))
            and is_data_of(run, challenge.dataset)
        )

    same = [
        entry for entry in rolled_back(past) if entry.version and has_same_inputs(entry.version)
    ]
    recipe = load_training(variant).recipe
    return [replace(entry, recipe=recipe) if entry in same else entry for entry in past]


def is_data_of(run: Any, dataset: Dataset) -> bool:
    digest = run.data.tags.get(names.DATA_DIGEST)
    return bool(digest == dataset.digest or digest == digest_of_format_1(dataset))


def _is_challenger(store: Store, champion: int, version: int | None, challenge: Challenge) -> bool:
    """Two pipelines that register one model at once may leave it under two version numbers."""
    if champion == version:
        return True
    digest = (version_tags(store, champion) or {}).get(names.MODEL_DIGEST)
    return digest == challenge.challenger.model_digest


def _verdict(
    challenge: Challenge,
    past: list[Decision],
    version: int | None,
    score: Callable[[int], Scored],
    forced_for: str | None,
) -> Decision:
    decision = replace(
        decide(challenge, past, version, score), uncommitted=uncommitted(challenge.params.data)
    )
    if forced_for is None:
        return decision
    reason = f"Forced: {forced_for.rstrip('.')}. The gate said: {decision.reason}"
    return replace(decision, verdict="promoted", reason=reason, forced=True, outright=True)


def history(params: Params) -> list[Decision]:
    """Every decision, oldest first."""
    if not local_store.exists(find_store()):
        return []
    with open_registry(params.name) as store:
        decisions = settled_record(store).decisions
    # Release 0.1.0 recorded the commit, but not its author.
    author_of = cache(git.author_of)
    return [replace(past, author=past.author or author_of(past.commit)) for past in decisions]


def rollback(params: Params, reason: str | None = None, to: int | None = None) -> Decision:
    """Restore the champion before this one, or the earlier champion `to`."""
    nothing_before = UserError(
        f"{params.name!r} has no earlier champion to restore. `bakeoff history` shows the record."
    )
    if not local_store.exists(find_store()):
        raise nothing_before
    with open_registry(params.name, writes=True) as store:
        found = read_record(store)
        record = settled_record(store)
        moves = [past for past in found.decisions if past.verdict in MOVES]
        was_cut_short = found.unapplied and moves[-1].verdict == "rolled_back"
        if was_cut_short and to in (None, moves[-1].version):
            return moves[-1]  # It is now done: trying again must not undo two.
        *earlier, champion = [past.version for past in succession(record.decisions)] or [None]
        choices = [v for v in reversed(earlier) if v and v != champion and version_tags(store, v)]
        if to and to == champion:
            raise UserError(f"Version {to} is the champion already.")
        if not choices:
            raise nothing_before
        if (restored := to or choices[0]) not in choices:
            raise UserError(
                f"Version {to} is not a champion that came before this one; those are "
                f"{listed(dict.fromkeys(choices))}. Any other model goes through `bakeoff promote`."
            )
        with fetch_version(store, restored):  # Never make live what cannot be loaded.
            decision = rollback_decision(
                store, record.decisions, restored, reason or "Rolled back."
            )
        if committed := append(store, record, decision):
            return committed
    raise UserError(
        "Another decision was recorded meanwhile, so nothing was rolled back. "
        "See `bakeoff history`, and run this again if it is still wanted."
    )
