"""The leaderboard: the ranking, its verdict in words, and its table for console and Markdown."""

import textwrap
from dataclasses import asdict, replace

from bakeoff.config.errors import counted
from bakeoff.config.escaping import markdown_text, one_line
from bakeoff.data.units import independent_units
from bakeoff.report.comparison import Comparison
from bakeoff.report.wording import (
    difference_text,
    duration_text,
    joined,
    score_text,
    size_text,
)
from bakeoff.statistics.intervals import gain_over_baseline
from bakeoff.statistics.ranking import Standing, rank_variants
from bakeoff.tasks.table import METRICS
from bakeoff.training.results import Failed, Leaderboard, Ranked, row_seconds
from bakeoff.training.support import open_question

WIDTH = 100


def build_leaderboard(comparison: Comparison) -> Leaderboard:
    params, split = comparison.params, comparison.split
    metric, confidence = comparison.goal.metric, params.gate.confidence
    units = independent_units(comparison.dataset, split.held_out)
    held_out = {name: variant.held_out for name, variant in comparison.finished.items()}
    standings = rank_variants(metric, held_out, split.held_out_folds, confidence, units)
    best = standings[0].name
    # The leader is the luckiest of several, so each of them shares the risk of a false claim.
    strict = 1 - (1 - confidence) / len(standings)
    stored = held_out[best][0]
    gain = gain_over_baseline(metric, stored, strict, units)
    leaderboard = Leaderboard(
        summary="",
        caveats=[],
        metric=metric.name,
        best=best,
        confidence=confidence,
        rows=len(split.held_out),
        test_rows=len(split.test),
        folds=len(split.folds),
        repeats=len(held_out[best]),
        beats_guessing=bool(gain.low > 0),
        variants=[
            *(_entry(comparison, standing) for standing in standings),
            *(Failed(name, cause) for name, cause in comparison.failed.items()),
        ],
        question=open_question(best, comparison.finished[best].training),
        baseline=metric.rounded(metric.as_score(metric.terms(stored).mean - gain.sample.mean)),
    )
    summary = _summary(comparison, leaderboard)
    return replace(leaderboard, summary=summary, caveats=_caveats(leaderboard))


def without_twins(comparison: Comparison, leaderboard: Leaderboard) -> Leaderboard:
    """Without the variants that tie with the leader only because they are the same model."""
    twins = comparison.twins_of(leaderboard.best)
    kept = [own for own in leaderboard.variants if not (own.name in twins and own.tied_with_best)]
    return replace(leaderboard, variants=kept)


def _entry(comparison: Comparison, standing: Standing) -> Ranked:
    variant, settings = comparison.finished[standing.name], comparison.params.variants
    parts = [standing.name, *(name for name, weight in variant.training.weights.items() if weight)]
    return Ranked(
        **asdict(standing),
        test_score=variant.test_scores[comparison.params.metric],
        parameters=variant.training.parameters,
        bytes=variant.model_bytes,
        optimistic=any(settings[name].tuned_trials for name in parts),
    )


def _summary(comparison: Comparison, leaderboard: Leaderboard) -> str:
    distinct = without_twins(comparison, leaderboard)
    twins = [entry.name for entry in leaderboard.ties if entry not in distinct.variants]
    if not twins:
        return _verdict(leaderboard, alone=", with no other variant to compare it with")
    members = {name: comparison.finished[name].sole_member for name in (leaderboard.best, *twins)}
    blends = [name for name, member in members.items() if member]
    gives = "gives all its" if len(blends) == 1 else "give all their"
    return (
        f"{_verdict(distinct)} {joined(blends)} {gives} weight to {members[blends[0]]}, "
        "so they count as one model."
    )


def _verdict(leaderboard: Leaderboard, alone: str = "") -> str:
    """Which variant leads, by how much, and whether that is more than noise."""
    metric, (leader, *others) = leaderboard.metric, leaderboard.ranked
    name, result = leader.name, f"{score_text(metric, leader.score)} {METRICS[metric].title}"
    if not leaderboard.beats_guessing:
        return f"No variant is clearly better than a blind guess: the best, {name}, has {result}."
    if not others:
        return f"{name} has {result}{alone}."
    if tied := leaderboard.ties:
        rivals = joined([entry.name for entry in tied])
        verb = "is" if len(tied) == 1 else "are"
        difference = difference_text(metric, tied[-1].behind, leader.score, " points")
        behind = (
            f"{'at most ' * (len(tied) > 1)}{difference} behind" if tied[-1].behind else "level"
        )
        return (
            f"Too close to call: {name} leads with {result}, "
            f"but {rivals} {verb} {behind}, which is within noise."
        )
    difference = difference_text(metric, others[0].behind, leader.score, " points")
    lead = f"leads with {result}, {difference} ahead of {others[0].name}: more than sampling noise"
    if leaderboard.repeats > 1:
        return f"{name} {lead} and seed luck."
    return f"This fit of {name} {lead}."


def _caveats(leaderboard: Leaderboard) -> list[str]:
    notes = []
    if leaderboard.repeats == 1:
        notes.append(
            "With one seed, this compares the fitted models and not their settings; "
            "`repeats: 5` at the top level of params.yaml measures seed luck."
        )
    if tuned := [entry.name for entry in leaderboard.ranked if entry.optimistic]:
        notes.append(
            f"The score of {joined(tuned)} is optimistic, since it was tuned on these rows. "
            "The test score has no such advantage."
        )
    return notes


def console_leaderboard(leaderboard: Leaderboard) -> str:
    header, *rows = table = _table(leaderboard)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    widths[0] = min(widths[0], WIDTH - sum(widths[1:]) - 2 * len(widths))

    def line(cells: list[str]) -> str:
        name, *scores, test = (
            cell.rjust(width) if column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        if len(name) > widths[0]:
            name = f"{name}\n{' ' * widths[0]}"
        return f"{'  '.join([name, *scores])} | {test}"

    rule = line(["-" * width for width in widths]).replace(" | ", "-+-")
    lines = [*_wrapped(basis(leaderboard)), "", line(header), rule, *map(line, rows)]
    for entry in leaderboard.failed:
        lines += _wrapped(f"{entry.name} failed: {one_line(entry.cause)}", "  ")
    lines += ["", *_wrapped(_key(leaderboard)), "", *_wrapped(leaderboard.summary)]
    for caveat in leaderboard.caveats:
        lines += _wrapped(caveat)
    if leaderboard.question:
        lines += ["", *_wrapped(leaderboard.question)]
    return "\n".join(lines)


def markdown_leaderboard(leaderboard: Leaderboard) -> str:
    header, *rows = [[markdown_text(cell) for cell in cells] for cells in _table(leaderboard)]
    alignment = [":--"] + ["--:"] * (len(header) - 1)
    paragraphs = [
        f"**{markdown_text(leaderboard.summary)}**",
        *map(markdown_text, filter(None, [leaderboard.question])),
        "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignment, *rows)),
        *(markdown_text(f"{e.name} failed: {e.cause}") for e in leaderboard.failed),
        f"{basis(leaderboard)}. {_key(leaderboard)}",
        # Caveats quote nothing of the user's but variant names, and their backticks are meant.
        *(caveat.replace("_", "\\_") for caveat in leaderboard.caveats),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _table(leaderboard: Leaderboard) -> list[list[str]]:
    """A header, then a row for each variant that finished."""
    rows = [_cells(leaderboard, entry) for entry in leaderboard.ranked]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _cells(leaderboard: Leaderboard, entry: Ranked) -> dict[str, str]:
    metric, like = leaderboard.metric, leaderboard.ranked[0].score
    low, high = score_text(metric, entry.low, like), score_text(metric, entry.high, like)
    behind = f"{'tied, ' * entry.tied_with_best}{difference_text(metric, entry.behind, like)}"
    cells = {
        "variant": entry.name + " (tuned)" * entry.optimistic,
        METRICS[metric].title: score_text(metric, entry.score, like),
        f"{100 * leaderboard.confidence:g}% interval": f"{low.rstrip('%')} to {high}",
    }
    if entry.spread is not None:
        cells["spread"] = difference_text(metric, entry.spread, like)
    return cells | {
        "behind": "best" if entry.name == leaderboard.best else behind,
        "size": size_text(entry.bytes),
        "per row": duration_text(row_seconds(entry.name)),
        "test": score_text(metric, entry.test_score, like),
    }


def _key(leaderboard: Leaderboard) -> str:
    parts = [f"Test: {counted(leaderboard.test_rows, 'row')} that never affect the order."]
    if leaderboard.baseline is not None:
        guess = score_text(leaderboard.metric, leaderboard.baseline, leaderboard.ranked[0].score)
        parts.insert(0, f"A blind guess scores {guess}.")
    if leaderboard.ties:
        parts.append("Tied: a paired test cannot tell it from the leader.")
    if over := runs(leaderboard):
        parts.append(f"Spread: the standard deviation over {' and '.join(over)}.")
    return " ".join(parts)


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def against_guessing(leaderboard: Leaderboard) -> str:
    """The blind guess's score, and how far the leader is from it."""
    assert leaderboard.baseline is not None
    metric, leader = METRICS[leaderboard.metric], leaderboard.ranked[0]
    gain = metric.merit(leader.score - leaderboard.baseline)
    guess = score_text(metric.name, leaderboard.baseline, leader.score)
    difference = difference_text(metric.name, abs(gain), leader.score, " points")
    result = f"{difference} {'better' if gain > 0 else 'worse'}" if gain else "no better"
    doubt = ", which may be luck" * (gain > 0 and not leaderboard.beats_guessing)
    return (
        f"{metric.baseline.capitalize()} scores {guess} {metric.title} on the same "
        f"{held_out_rows(leaderboard)}. The leader is {result}{doubt}."
    )


def held_out_rows(leaderboard: Leaderboard) -> str:
    kind = "out-of-fold" if leaderboard.folds > 1 else "validation"
    return counted(leaderboard.rows, f"{kind} row")


def basis(leaderboard: Leaderboard) -> str:
    """What the ranking rests on."""
    metric = leaderboard.metric
    direction = "" if METRICS[metric].higher_is_better else " (lower is better)"
    counts = "".join(f", {count} {noun}" for noun, count in runs(leaderboard).items())
    return f"Ranked by {METRICS[metric].title}{direction} on {held_out_rows(leaderboard)}{counts}"


def runs(leaderboard: Leaderboard) -> dict[str, int]:
    """The numbers of folds and of seeds, where there are several."""
    counts = {"folds": leaderboard.folds, "seeds": leaderboard.repeats}
    return {noun: count for noun, count in counts.items() if count > 1}
