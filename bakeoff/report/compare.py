"""The compare stage: rank the variants, and write everything that shows the result."""

from bakeoff.config import layout
from bakeoff.config.files import write_json
from bakeoff.config.params import Params
from bakeoff.report.dvc_views import write_plots, write_scores
from bakeoff.report.leaderboard import build_leaderboard
from bakeoff.report.outcomes import load_outcomes


def compare_variants(params: Params) -> None:
    outcomes = load_outcomes(params)
    leaderboard = build_leaderboard(outcomes)
    write_json(layout.LEADERBOARD, leaderboard)
    write_scores(leaderboard)
    write_plots(outcomes, leaderboard)
    for path in (layout.REPORT, layout.SHAREABLE_REPORT):
        path.write_text(leaderboard["summary"])
    layout.SUSPECT_LABELS.write_text("file,row\n")
