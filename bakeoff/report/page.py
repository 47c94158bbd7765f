"""The compare stage: the leaderboard, reports/index.html, and its edition without raw rows."""

from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bakeoff.config import layout
from bakeoff.config.errors import counted
from bakeoff.config.escaping import one_line
from bakeoff.config.files import mark_generated, write_typed
from bakeoff.data.units import independent_units
from bakeoff.params import Params
from bakeoff.report import charts, wording
from bakeoff.report.advice import can_add_folds, next_steps
from bakeoff.report.comparison import Comparison, load_comparison
from bakeoff.report.dvc_views import write_plots, write_scores
from bakeoff.report.examples import Suspects, collect_examples, find_suspects, write_suspects
from bakeoff.report.leader import view_leader
from bakeoff.report.leaderboard import (
    against_guessing,
    basis,
    build_leaderboard,
    held_out_rows,
    runs,
    without_twins,
)
from bakeoff.report.left_out import left_out_columns
from bakeoff.report.scatter import comparable_residuals
from bakeoff.report.settings import settings_line
from bakeoff.report.views import confusion_text, view_data, view_variant
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.tasks.regression.scales import log_text
from bakeoff.tasks.regression.scores import score_texts
from bakeoff.tasks.table import METRICS
from bakeoff.training.results import Leaderboard

TEMPLATES = Path(__file__).with_name("templates")


def write_pages(comparison: Comparison, leaderboard: Leaderboard, suspects: Suspects) -> None:
    params, schema, best = comparison.params, comparison.dataset.schema, leaderboard.best
    units = independent_units(comparison.dataset, comparison.split.held_out)
    views = {
        name: view_variant(each, schema.classes, units, leaderboard.confidence)
        for name, each in comparison.finished.items()
    }
    ends = [end for entry in leaderboard.ranked for end in (entry.low, entry.high)]
    data, metric = view_data(comparison), METRICS[params.metric]
    stored = {name: each.held_out[0] for name, each in comparison.finished.items()}
    numeric = {name: own for name, own in stored.items() if isinstance(own, NumericPredictions)}
    distinct = without_twins(comparison, leaderboard)
    context = {
        "params": params,
        "schema": schema,
        "board": leaderboard,
        "metric": metric.title,
        "in_percent": metric.in_percent,
        "scale": charts.amount_axis(ends)
        if metric.has_unit
        else charts.axis(ends, in_percent=metric.in_percent),
        "like": leaderboard.ranked[0].score,  # Every score gets its digits.
        "steps": next_steps(params, distinct, views[best], len(suspects.rows)),
        "can_add_folds": can_add_folds(params),
        "views": views,
        "residuals": comparable_residuals(numeric) if numeric else {},
        "leader": view_leader(comparison, best, units),
        "suspect_count": len(suspects.rows),
        "note_count": len(data.notes),
    }
    page = _environment().get_template("page.html")
    left_out = partial(left_out_columns, params.data, schema, data.validation)
    examples = collect_examples(comparison, best, suspects)
    full = page.render(context, data=data, left_out=left_out(masked=False), examples=examples)
    layout.REPORT.write_bytes(full.encode())
    # What the template is never given, it cannot leak. Segments it names by their masked texts.
    shareable = page.render(
        context, data=data.masked(), left_out=left_out(masked=True), examples=None
    )
    layout.SHAREABLE_REPORT.write_bytes(shareable.encode())


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"charts": charts, "wording": wording}
    environment.globals |= {"basis": basis, "held_out_rows": held_out_rows, "runs_of": runs}
    environment.globals |= {"score_texts": score_texts, "log_text": log_text}
    environment.globals |= {"against_guessing": against_guessing, "confusion_text": confusion_text}
    environment.globals |= {"settings_line": settings_line}
    environment.filters |= {
        "counted": counted,
        "percent": wording.percent,
        "quoted": wording.quoted,
        "short": one_line,
        "size": wording.size_text,
        "thousands": "{:,}".format,
    }
    return environment


def compare_variants(params: Params) -> None:
    comparison = load_comparison(params)
    leaderboard = build_leaderboard(comparison)
    write_typed(layout.LEADERBOARD, leaderboard)
    write_scores(leaderboard)
    write_plots(comparison, leaderboard)
    mark_generated(layout.SCORES, layout.PLOTS)
    suspects = find_suspects(comparison, leaderboard.best)
    write_suspects(comparison.dataset, suspects)
    write_pages(comparison, leaderboard, suspects)
