"""A decision about the champion, and what a list of them adds up to."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bakeoff.tasks.classification.metrics import ACCURACY
from bakeoff.tasks.table import METRICS

Verdict = Literal["promoted", "held", "unchanged", "rolled_back", "moved"]
MOVES = ("promoted", "rolled_back", "moved")


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    version: int | None  # The challenger; for `rolled_back` and `moved`, the new champion.
    champion: int | None  # The champion that was judged.
    variant: str = ""
    forced: bool = False
    outright: bool = True  # False for a win within a margin.

    metric: str | None = None
    rows: int = 0
    left_out: int = 0
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    rows_needed: int | None = None
    gate: dict[str, float | None] = field(default_factory=dict)
    challengers_judged: int = 0  # By these test rows, this one included.
    # The chance of a false promotion that it spent. Release 0.1.0 did not record it.
    error: float | None = field(default=None, compare=False)

    # Digests of the challenger; for `rolled_back`, of the model that was taken down.
    model: str = ""
    recipe: str = ""
    contest: str = ""  # Of all variants' recipes and how they were ranked.
    test_sample: list[int] = field(default_factory=list)  # A few test rows' hashes.

    time: str = field(default="", compare=False)
    user: str = field(default="", compare=False)
    commit: str | None = field(default=None, compare=False)
    author: str | None = field(default=None, compare=False)  # Of the commit.
    uncommitted: list[str] | None = field(default=None, compare=False)  # None: not recorded.
    # The seed and threads. Not compared, so that a repeat of a decision without it is no new one.
    luck: list[int] | None = field(default=None, compare=False)


def succession(decisions: list[Decision]) -> list[Decision]:
    """The decisions that promoted the champion and those to roll back to, oldest first."""
    return _replay(decisions)[0]


def rolled_back(decisions: list[Decision]) -> list[Decision]:
    """The promotions that were undone."""
    return _replay(decisions)[1]


def _replay(decisions: list[Decision]) -> tuple[list[Decision], list[Decision]]:
    """The promotions that stand, and those that rollbacks have undone."""
    standing: list[Decision] = []
    undone = []
    for decision in decisions:
        if decision.verdict == "rolled_back":
            while standing and standing[-1].version != decision.version:
                undone.append(standing.pop())
        elif decision.verdict in MOVES:
            standing.append(decision)
    return standing, undone


def last_move(decisions: list[Decision]) -> Decision | None:
    return next((past for past in reversed(decisions) if past.verdict in MOVES), None)


def champion_of(decisions: list[Decision]) -> int | None:
    return last.version if (last := last_move(decisions)) else None


def last_outright_champion(decisions: list[Decision]) -> int | None:
    return next((d.version for d in reversed(succession(decisions)) if d.outright), None)


def objection(
    decisions: list[Decision], challenger: Decision, siblings: Collection[str] = ()
) -> str | None:
    """Why the record bars this challenger, whatever it scores.

    `siblings` are the digests of the models that were trained beside it.
    """
    for past in rolled_back(decisions):
        if past.model == challenger.model or past.recipe == challenger.recipe:
            return (
                f"The challenger has the inputs of version {past.version}, which was rolled "
                "back; only --force brings it back."
            )
    champion = champion_of(decisions)
    last = next((d for d in reversed(succession(decisions)) if d.version), None)
    if champion is None and last and last.model != challenger.model:
        return (
            f"Version {last.version} was the champion until it or its alias was removed outside "
            "bakeoff, so the challenger has nothing to be compared with; give it the alias again, "
            "or pass --force --reason TEXT."
        )
    rivals = [d for d in succession(decisions)[-1:] if d.version]
    rivals += [d for d in decisions if d.champion == champion and d.verdict in ("held", "promoted")]
    for past in rivals:
        # Another variant of the very same run was chosen, not drawn again.
        same_run = past.model in siblings and past.luck in (None, challenger.luck)
        reordered = past.contest == challenger.contest and not same_run
        if past.recipe == challenger.recipe or reordered:
            if past.model == challenger.model:  # The first seed may be judged again; no other.
                return None
            rival = "the champion"
            if past.version != champion:
                rival = f"version {past.version}, which was already judged,"
            return (
                f"The challenger differs from {rival} only by training seed, threads or machine, "
                "so any gain is luck: change the data or the variant."
            )
    return None


def earlier_challengers(
    decisions: list[Decision], today: Decision, test_hashes: Collection[int]
) -> float:
    """Those that have faced this champion, each counted by its share in today's test rows.

    A win within a margin starts no new count. A repeat of a judgement keeps its place.
    """
    standing = succession(decisions)
    since = max((at for at, past in enumerate(standing) if past.outright), default=0)
    champions = {past.version for past in standing[since:]} or {None}
    shares = {}
    for past in decisions:
        if past.champion not in champions or not past.test_sample or past.error == 0:
            continue
        if (look := _look_of(past)) == _look_of(today):
            break
        remaining = sum(key in test_hashes for key in past.test_sample) / len(past.test_sample)
        shares[look] = min(1, remaining * past.rows / max(1, today.rows))
    return sum(shares.values())


def _look_of(decision: Decision) -> tuple[object, ...]:
    return decision.model, decision.champion, decision.metric, decision.rows, *decision.test_sample


def gain_texts(decision: Decision, form: str = "+.3g") -> list[str]:
    """The gain and its bounds. None of them, if nothing was compared."""
    gains = decision.difference, decision.low, decision.high
    metric = METRICS.get(decision.metric or "", ACCURACY)
    return [metric.gain_text(gain, form) for gain in gains if gain is not None]


def summary(decision: Decision) -> str:
    """What was decided, in a sentence for the record."""
    subject = f"version {decision.version} ({decision.variant})" if decision.version else "none"
    judged = decision.verdict in ("promoted", "held")
    action = decision.verdict if judged else f"{decision.verdict.replace('_', ' ')} to"
    champion = f"version {decision.champion}" if decision.champion else "no champion"
    return f"{action} {subject}, {'against' if judged else 'from'} {champion}"


def when_and_who(decision: Decision) -> str:
    time = f"{datetime.fromisoformat(decision.time):%Y-%m-%d %H:%M} UTC"
    return f"{time}, by {decision.user}" if decision.user else time


def headline(decision: Decision, dry_run: bool = False) -> str:
    leader = decision.variant + (f" (version {decision.version})" if decision.version else "")
    if decision.verdict == "unchanged":
        return f"Unchanged: {leader}."
    if dry_run:
        return f"Dry run: {leader} would be {decision.verdict}."
    if decision.verdict == "promoted":
        return f"Promoted: {leader} is the champion."
    stays = f"version {decision.champion} stays" if decision.champion else "there is no"
    return f"Held: {leader}; {stays} champion."
