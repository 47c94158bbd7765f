"""`bakeoff promote`: judge this workspace's leader against the champion, and record the verdict."""

from dataclasses import replace
from functools import cache

from bakeoff.config.errors import UserError
from bakeoff.config.params import Params
from bakeoff.tracking import local_store, names
from bakeoff.tracking.decisions import Decision, champion_of
from bakeoff.tracking.location import find_store
from bakeoff.tracking.mirror import mirror
from bakeoff.tracking.record import append, settled_record
from bakeoff.tracking.results import current_leader
from bakeoff.tracking.scoring import Incomparable, Scored, score_test_rows
from bakeoff.tracking.store import Store, open_store
from bakeoff.tracking.trial import Trial, decide, open_trial
from bakeoff.tracking.versions import fetch_version, find_version, version_tags


def promote(params: Params, *, dry_run: bool = False, forced_for: str | None = None) -> Decision:
    """Judge results that `freshness` has found current. `forced_for` overrides the gate."""
    if (leader := current_leader()) is None:
        raise UserError("Every variant failed, so there is no leader. See reports/index.html.")
    trial = open_trial(params, leader)
    if current_leader() != leader:
        raise UserError("The results changed while they were read. Let `dvc repro` finish first.")
    if dry_run and not local_store.exists(find_store()):
        return _forced(decide(trial, [], None, lambda _: trial.scored), forced_for)
    with open_store(params.name) as store:
        version = find_version(store, leader.model_digest)
        if version is None and not dry_run:
            mirror(params)
            version = find_version(store, leader.model_digest)
        return _judge_and_record(store, trial, version, dry_run, forced_for)


def _judge_and_record(
    store: Store, trial: Trial, version: int | None, dry_run: bool, forced_for: str | None
) -> Decision:
    @cache
    def score(rival: int) -> Scored:
        try:
            with fetch_version(store, rival) as folder:
                return score_test_rows(trial.params, trial.dataset, trial.test, folder)
        except UserError as error:
            if forced_for is None or isinstance(error, Incomparable):
                raise
            raise Incomparable("its files cannot be read") from None

    while True:  # Of two decisions at once, the loser is judged again against the winner.
        record = settled_record(store, write=not dry_run)
        champion = champion_of(record.decisions)
        if champion and _is_leader(store, champion, version, trial):
            reason = f"The leader is the champion already (version {champion})."
            return Decision("unchanged", reason, champion, champion, trial.leader.variant)
        decision = _forced(decide(trial, record.decisions, version, score), forced_for)
        if dry_run or record.decisions[-1:] == [decision]:  # A nightly repeat is no new decision.
            return decision
        if committed := append(store, record, decision):
            return committed


def _is_leader(store: Store, champion: int, version: int | None, trial: Trial) -> bool:
    """Two pipelines that register one model at once may leave it under two version numbers."""
    if champion == version:
        return True
    digest = (version_tags(store, champion) or {}).get(names.MODEL_DIGEST)
    return digest == trial.leader.model_digest and store.has_files(
        store.client.get_model_version_download_uri(store.name, str(champion))
    )


def _forced(decision: Decision, reason: str | None) -> Decision:
    if reason is None:
        return decision
    reason = f"Forced: {reason.rstrip('.')}. The gate said: {decision.reason}"
    return replace(decision, verdict="promoted", reason=reason, forced=True, outright=True)
