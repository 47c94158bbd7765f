"""This workspace's leader on trial: the evidence, the record's objections, and the verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value
from bakeoff.config.params import Params
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.inference.runtime import Array
from bakeoff.models.results import load_training
from bakeoff.statistics.gate import Judgement, judge
from bakeoff.tracking import decisions as record
from bakeoff.tracking.decisions import Decision
from bakeoff.tracking.results import Leader
from bakeoff.tracking.scoring import Incomparable, Scored, score_test_rows

MANY_CHALLENGERS = 10
SAMPLE_SIZE = 16


@dataclass(frozen=True)
class Trial:
    params: Params
    leader: Leader
    dataset: Dataset
    test: Array
    scored: Scored


def open_trial(params: Params, leader: Leader) -> Trial:
    dataset, test = load_dataset(), load_split().test
    scored = score_test_rows(params, dataset, test, layout.MODELS / leader.variant)
    return Trial(params, leader, dataset, test, scored)


def decide(
    trial: Trial, past: list[Decision], version: int | None, score: Callable[[int], Scored]
) -> Decision:
    """`score` gives a registered version's answers on the trial's rows."""
    params, champion = trial.params, record.champion_of(past)
    judgement, left_out = _against(trial, champion, score)
    anchor = record.last_outright_champion(past)
    if judgement.passed and params.gate.margin and anchor not in (None, champion):
        second, _ = _against(trial, anchor, score)
        judgement = replace(judgement, outright=judgement.outright and second.outright)
        if not second.passed:
            reason = (
                f"Against version {anchor}, the last champion to win outright: "
                f"{second.reason[0].lower()}{second.reason[1:]}"
            )
            judgement = replace(judgement, passed=False, reason=reason)

    recipes = {name: load_training(name).recipe for name in params.variants}
    hashes = np.unique(trial.dataset.identities[trial.test] % np.uint64(2**40)).tolist()
    model = trial.leader.model_digest
    decision = Decision(
        "promoted" if judgement.passed else "held",
        judgement.reason,
        version,
        champion,
        variant=trial.leader.variant,
        outright=judgement.outright,
        metric=params.metric,
        rows=judgement.rows,
        left_out=left_out,
        difference=judgement.difference,
        low=judgement.low,
        high=judgement.high,
        rows_needed=judgement.rows_needed,
        gate=params.gate.model_dump(),
        challengers_judged=record.challengers_judged(past, model, set(hashes)),
        model=model,
        recipe=recipes[trial.leader.variant],
        contest=digest_of_value([sorted(recipes.values()), params.metric, params.repeats]),
        test_sample=hashes[:SAMPLE_SIZE],
    )
    if objection := record.objection(past, decision):
        return replace(decision, verdict="held", reason=objection, rows_needed=None)
    if decision.challengers_judged >= MANY_CHALLENGERS:
        worn = (
            f" These test rows have now judged {decision.challengers_judged} challengers, and the "
            "error rate holds for each decision, not for all together: bring in fresh test rows."
        )
        return replace(decision, reason=decision.reason + worn)
    return decision


def _against(
    trial: Trial, version: int | None, score: Callable[[int], Scored]
) -> tuple[Judgement, int]:
    """The judgement on the rows that neither model has seen, and how many were left out."""
    try:
        rival = None if version is None else score(version)
    except Incomparable as error:
        reason = (
            f"The challenger cannot be compared with the champion, as {error}; "
            "if that is intended, pass --force --reason TEXT."
        )
        return Judgement(False, False, reason, 0, None, None, None, None), 0
    seen = trial.scored.seen | (rival.seen if rival else False)
    gate = trial.params.gate
    judgement = judge(
        trial.params.metric,
        trial.scored.answers.take(~seen),
        rival.answers.take(~seen) if rival else None,
        trial.dataset.schema.classes,
        confidence=gate.confidence,
        margin=gate.margin,
        floor=gate.floor,
        groups=trial.dataset.groups_of(trial.test[~seen]),
    )
    if left_out := int(seen.sum()):
        who = "the champion" if rival and rival.seen.any() else "the challenger"
        reason = (
            f"{judgement.reason.removesuffix('.')}; {left_out:,} of the {len(seen):,} test rows "
            f"were left out because {who} has seen them."
        )
        judgement = replace(judgement, reason=reason)
    return judgement, left_out
