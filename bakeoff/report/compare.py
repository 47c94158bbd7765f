"""The compare stage: rank the variants, and write everything that shows the result."""

from bakeoff.config import layout
from bakeoff.config.files import write_json
from bakeoff.config.params import Params
from bakeoff.report.dvc_views import write_plots, write_scores
from bakeoff.report.leaderboard import build_leaderboard
from bakeoff.report.outcomes import load_outcomes
from bakeoff.report.page import write_pages
from bakeoff.report.suspects import find_suspects, write_suspects


def compare_variants(params: Params) -> None:
    outcomes = load_outcomes(params)
    leaderboard = build_leaderboard(outcomes)
    write_json(layout.LEADERBOARD, leaderboard)
    write_scores(leaderboard)
    write_plots(outcomes, leaderboard)
    suspects = find_suspects(outcomes, leaderboard["best"])
    write_suspects(outcomes.dataset, suspects)
    write_pages(outcomes, leaderboard, suspects)
