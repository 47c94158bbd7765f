"""reports/index.html, and its edition without raw rows."""

from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bakeoff.config import layout
from bakeoff.report import charts, verdict, wording
from bakeoff.report.advice import next_steps
from bakeoff.report.data_view import view_data
from bakeoff.report.escaping import one_line
from bakeoff.report.exhibits import collect_exhibits
from bakeoff.report.outcomes import Outcomes
from bakeoff.report.suspects import Suspects
from bakeoff.report.variant_view import view_variant

TEMPLATES = Path(__file__).with_name("templates")


def write_pages(outcomes: Outcomes, leaderboard: verdict.Leaderboard, suspects: Suspects) -> None:
    params, schema, best = outcomes.params, outcomes.dataset.schema, leaderboard["best"]
    views = {name: view_variant(each, schema.classes) for name, each in outcomes.finished.items()}
    ends = [entry[end] for entry in verdict.ranked(leaderboard) for end in ("low", "high")]
    data = view_data(outcomes)
    context = {
        "params": params,
        "schema": schema,
        "board": leaderboard,
        "scale": charts.axis(ends, in_percent=params.metric in wording.IN_PERCENT),
        "steps": next_steps(params, leaderboard, views[best], len(suspects.rows)),
        "views": views,
        "suspect_count": len(suspects.rows),
        "note_count": len(data.notes),
    }
    page = _environment().get_template("page.html")
    full = page.render(context, data=data, exhibits=collect_exhibits(outcomes, best, suspects))
    layout.REPORT.write_bytes(full.encode())
    # What the template is never given, it cannot leak.
    shareable = page.render(context, data=replace(data, notes=[]), exhibits=None)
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
    environment.globals |= {"charts": charts, "verdict": verdict, "wording": wording}
    environment.filters |= {
        "counted": wording.counted,
        "percent": wording.percent,
        "short": one_line,
        "size": wording.size_text,
        "thousands": "{:,}".format,
    }
    return environment
