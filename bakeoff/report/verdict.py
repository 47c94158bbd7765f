"""What a leaderboard does and does not show, in sentences."""

from typing import Any

from bakeoff.report.wording import METRIC_NAMES, counted, gap_text, joined, score_text

Leaderboard = dict[str, Any]  # The content of reports/leaderboard.json.


def ranked(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    return [entry for entry in leaderboard["variants"] if entry["status"] == "ok"]


def failed(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    return [entry for entry in leaderboard["variants"] if entry["status"] != "ok"]


def ties(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    """The other variants that cannot be told from the leader."""
    return [entry for entry in ranked(leaderboard)[1:] if entry["tied_with_best"]]


def summary(leaderboard: Leaderboard) -> str:
    """Which variant leads, by how much, and whether that is more than noise."""
    metric, (leader, *others) = leaderboard["metric"], ranked(leaderboard)
    name, result = leader["name"], f"{score_text(metric, leader['score'])} {METRIC_NAMES[metric]}"
    if not leaderboard["beats_guessing"]:
        return f"No variant is clearly better than a blind guess: the best, {name}, has {result}."
    if not others:
        return f"{name} has {result}, with no other variant to compare it with."
    if tied := ties(leaderboard):
        rivals = joined([entry["name"] for entry in tied])
        verb = "is" if len(tied) == 1 else "are"
        gap = gap_text(metric, tied[-1]["behind"], " points")
        behind = f"{'at most ' * (len(tied) > 1)}{gap} behind" if tied[-1]["behind"] else "level"
        return (
            f"Too close to call: {name} leads with {result}, "
            f"but {rivals} {verb} {behind}, which is within noise."
        )
    gap = gap_text(metric, others[0]["behind"], " points")
    noise = "sampling noise and seed luck" if leaderboard["repeats"] > 1 else "sampling noise"
    return f"{name} leads with {result}, {gap} ahead of {others[0]['name']}: more than {noise}."


def caveats(leaderboard: Leaderboard) -> list[str]:
    notes = []
    if leaderboard["repeats"] == 1:
        notes.append(
            "With one seed a variant, seed luck is not measured; "
            "`repeats: 5` in params.yaml measures it."
        )
    if tuned := [entry["name"] for entry in ranked(leaderboard) if entry["optimistic"]]:
        notes.append(
            f"The score of {joined(tuned)} is optimistic, since it was tuned on these rows. "
            "The test score has no such advantage."
        )
    return notes


def held_out_rows(leaderboard: Leaderboard) -> str:
    kind = "out-of-fold" if leaderboard["folds"] > 1 else "validation"
    return counted(leaderboard["rows"], f"{kind} row")


def basis(leaderboard: Leaderboard) -> str:
    """What the ranking rests on."""
    metric = leaderboard["metric"]
    direction = " (lower is better)" if metric == "log_loss" else ""
    counts = "".join(f", {count} {noun}" for noun, count in runs(leaderboard).items())
    return f"Ranked by {METRIC_NAMES[metric]}{direction} on {held_out_rows(leaderboard)}{counts}"


def runs(leaderboard: Leaderboard) -> dict[str, int]:
    """The numbers of folds and of seeds, where there are several."""
    counts = {"folds": leaderboard["folds"], "seeds": leaderboard["repeats"]}
    return {noun: count for noun, count in counts.items() if count > 1}
