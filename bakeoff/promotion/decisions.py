"""A decision about the champion, and what a list of them adds up to."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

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


def champion_of(decisions: list[Decision]) -> int | None:
    return next((d.version for d in reversed(decisions) if d.verdict in MOVES), None)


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
                "so any gain is luck."
            )
    return None


def challengers_judged(decisions: list[Decision], model: str, test_hashes: set[int]) -> int:
    """Test rows count as the same while half of them remain, since data sets grow."""
    return len(
        {model}
        | {
            past.model
            for past in decisions
            if past.rows and 2 * len(test_hashes & {*past.test_sample}) >= len(past.test_sample)
        }
    )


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
