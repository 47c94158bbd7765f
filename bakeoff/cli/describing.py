"""A decision, a lineage and a status, as the terminal shows them."""

import textwrap
from typing import TYPE_CHECKING

from bakeoff.config.errors import listed
from bakeoff.config.escaping import one_line
from bakeoff.promotion.decisions import Decision, gain_texts, summary, when_and_who

if TYPE_CHECKING:
    from bakeoff.project.status import Status
    from bakeoff.tracking.lineage import Lineage

MOST_FILES = 20
NOT_RECORDED = "not recorded"
INDENT = 13
WIDTH = 100


def describe_decision(decision: Decision) -> str:
    details = [decision.time, decision.user]
    if decision.commit:
        by = f" by {decision.author}" if decision.author else ""
        details.append(f"commit {decision.commit[:8]}{by}")
    if decision.uncommitted:
        details.append(f"uncommitted: {', '.join(decision.uncommitted)}")
    if decision.difference is not None:
        gain, low, high = gain_texts(decision)
        details.append(
            f"gain in {decision.metric} {gain} ({low} to {high}) on {decision.rows:,} test rows, "
            f"their challenger no. {decision.challengers_judged}"
        )
    lines = [
        summary(decision),
        decision.reason,
        "; ".join(filter(None, details)),
    ]
    return "\n   ".join(map(one_line, lines))


def describe_lineage(lineage: "Lineage") -> str:
    files, commit = lineage.data_files, lineage.commit or "none"
    if files and len(files) > MOST_FILES:
        files = [*files[:MOST_FILES], f"and {len(files) - MOST_FILES:,} more: see --json"]
    code = lineage.custom_code and [f"{k}  {v[:12]}" for k, v in lineage.custom_code.items()]
    software = f"bakeoff {lineage.bakeoff} (commit {lineage.bakeoff_commit or 'unknown'})"
    rows = {
        "variant": [lineage.variant],
        "commit": [f"{commit}, by {lineage.author}" if lineage.author else commit],
        "uncommitted": lineage.uncommitted,
        "data": [f"{lineage.data_folder}, DVC hash {lineage.data_hash or NOT_RECORDED}"],
        "data files": files,
        "settings": [f"{key}: {value}" for key, value in sorted(lineage.settings.items())] or None,
        "custom code": code,
        "software": [f"{software}, Python {lineage.python}"] if lineage.bakeoff else None,
        "device": [lineage.device] if lineage.device else None,
    }
    lines = []
    for title, values in rows.items():
        for index, value in enumerate([NOT_RECORDED] if values is None else values or ["none"]):
            lines.append(f"  {'' if index else title:<{INDENT}}{one_line(value)}")
    return "\n".join(lines)


def describe_status(status: "Status") -> str:
    rows = {"Live": _live(status), "Leader": _leader(status), "Out of date": _out_of_date(status)}
    lines = []
    for title, paragraphs in rows.items():
        wrapped = [
            line
            for text in paragraphs
            for line in textwrap.wrap(one_line(text), WIDTH - INDENT, break_on_hyphens=False)
        ]
        lines += [f"{'' if at else title:<{INDENT}}{line}" for at, line in enumerate(wrapped)]
    return "\n".join(lines)


def _live(status: "Status") -> list[str]:
    if not (live := status.live):
        return [f"Nothing: {status.name} has no champion."]
    since = f", since {when_and_who(live)}" if live.time else ""
    how = f"Rolled back from version {live.champion}: " * (live.verdict == "rolled_back")
    return [f"Version {live.version} of {status.name} ({live.variant}){since}.", how + live.reason]


def _leader(status: "Status") -> list[str]:
    if not status.leaderboard:
        return ["Unknown until `dvc repro` has run."]
    if not (leader := status.leader):
        return [status.leaderboard, f"The gate cannot judge it. {status.obstacle}"]
    if leader.verdict == "unchanged":
        return [status.leaderboard, f"{leader.variant} is the champion already."]
    verb = {"promoted": "promote", "held": "hold"}[leader.verdict]
    action = f"`bakeoff promote` would {verb} {leader.variant}."
    if leader.time:
        action = f"{leader.variant} was {leader.verdict} on {when_and_who(leader)}."
    return [status.leaderboard, f"{action} {leader.reason}"]


def _out_of_date(status: "Status") -> list[str]:
    found = []
    if status.stale:
        found.append(f"The results of {listed(status.stale, quote=str)}: run `dvc repro`.")
    if status.data_changed:
        found.append("The champion was trained on another version of the data.")
    if status.uncommitted:
        found.append(f"Uncommitted: {', '.join(status.uncommitted)}.")
    return found or ["Nothing."]
