"""reports/leaderboard.json: the variants in order of their held-out scores."""

from dataclasses import asdict
from typing import Any

from bakeoff.report.outcomes import Outcomes
from bakeoff.report.verdict import Leaderboard, caveats, summary
from bakeoff.statistics.paired import gain_over_guessing
from bakeoff.statistics.ranking import Standing, rank_variants


def build_leaderboard(outcomes: Outcomes) -> Leaderboard:
    params, split = outcomes.params, outcomes.split
    metric, confidence = params.metric, params.gate.confidence
    groups = outcomes.dataset.groups_of(split.held_out)
    held_out = {name: outcome.held_out for name, outcome in outcomes.finished.items()}
    standings = rank_variants(metric, held_out, split.held_out_folds, confidence, groups)
    best = standings[0].name
    # The leader is the luckiest of several, so each of them shares the risk of a false claim.
    strict = 1 - (1 - confidence) / len(standings)
    failures = [
        {"name": name, "status": "failed", "tied_with_best": False, "cause": cause}
        for name, cause in outcomes.failed.items()
    ]
    leaderboard = {
        "metric": metric,
        "best": best,
        "confidence": confidence,
        "rows": len(split.held_out),
        "test_rows": len(split.test),
        "folds": len(split.folds),
        "repeats": len(held_out[best]),
        "beats_guessing": bool(
            gain_over_guessing(metric, held_out[best][0], strict, groups).low > 0
        ),
        "variants": [_entry(outcomes, standing) for standing in standings] + failures,
    }
    return {"summary": summary(leaderboard), "caveats": caveats(leaderboard), **leaderboard}


def _entry(outcomes: Outcomes, standing: Standing) -> dict[str, Any]:
    outcome = outcomes.finished[standing.name]
    return {
        "name": standing.name,
        "status": "ok",
        **asdict(standing),
        "tied_with_best": bool(standing.tied_with_best),
        "test_score": outcome.test_scores[outcomes.params.metric],
        "parameters": outcome.training.parameters,
        "bytes": outcome.model_bytes,
        "optimistic": outcomes.params.variants[standing.name].tuned_trials is not None,
    }
