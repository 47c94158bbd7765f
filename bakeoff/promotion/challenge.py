"""A challenger against the champion: both scored on today's test rows, and the verdict."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import digest_of_value
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.identity import stored_prints
from bakeoff.data.reread import reread
from bakeoff.data.split import load_split
from bakeoff.data.units import independent_units
from bakeoff.params import Params
from bakeoff.promotion import decisions as record
from bakeoff.promotion.decisions import Decision
from bakeoff.promotion.gate import Judgement, judge
from bakeoff.serving.cells import Array
from bakeoff.serving.loading import load_model
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.statistics.metric import AnyPredictions, Metric, Predictions
from bakeoff.statistics.spending import error_to_spend
from bakeoff.tasks.table import task_of
from bakeoff.tracking.candidates import Candidate, candidate
from bakeoff.training.embedding import use_cache
from bakeoff.training.evaluate import score_as_served
from bakeoff.training.model_folder import has_installed_code
from bakeoff.training.results import load_training
from bakeoff.training.support import open_question

SAMPLE_SIZE = 64


class Incomparable(UserError):
    """The model cannot predict today's rows. The message is a clause that says why."""


@dataclass(frozen=True)
class Scored:
    predictions: AnyPredictions
    seen: Array  # Whether each test row's unit helped to make the model.
    prints: Array  # Of the test rows as the model reads them, whatever today's params leave out.


def score_test_rows(params: Params, dataset: Dataset, test: Array, folder: Path) -> Scored:
    model = load_model(folder)
    classes = dataset.schema.classes
    if model.schema.task != dataset.schema.task:
        raise Incomparable(f"the task has changed from {model.schema.task}")
    if changed := sorted(set(classes) ^ set(model.schema.classes)):
        raise Incomparable(f"the classes have changed (only one of them knows {listed(changed)})")

    # Any row of a unit may tie it to the model; and occurrences are counted over all rows.
    related = np.isin(dataset.units, dataset.units[test]) | model.schema.low_cardinality
    wanted = np.flatnonzero(related)
    rows, groups, ids = _read(params, dataset, model, wanted)
    labels, units = dataset.target_hashes(wanted), dataset.units[wanted]
    seen = model.has_seen(rows, labels, groups, ids)
    unseen = np.unique(units, return_index=True)[1]
    unseen = unseen[~np.isin(units[unseen], units[seen])]
    seen[unseen] = model.recognises(rows.take(unseen))
    rows = rows.take(np.searchsorted(wanted, test))

    use_cache(model, rows)
    outputs = score_as_served(model, dataset, rows)
    predictions = task_of(dataset.schema).predicted(model.output, outputs, dataset.targets[test])
    if isinstance(predictions, Predictions):
        position = np.array([classes.index(name) for name in model.schema.classes])  # Today's.
        predicted, outputs = position[predictions.predicted], outputs[:, position.argsort()]
        predictions = replace(predictions, predicted=predicted, probabilities=outputs)
    prints = stored_prints(model.schema, rows)
    return Scored(predictions, np.isin(dataset.units[test], units[seen]), prints)


def _read(
    params: Params, dataset: Dataset, model: Model, wanted: Array
) -> tuple[Rows, Array, Array]:
    """The rows in the model's terms, with hashes of its group and id."""
    schema = model.schema
    todays = replace(
        dataset.schema,
        classes=schema.classes,
        low_cardinality=schema.low_cardinality,
        ranges=schema.ranges,
    )
    groups, ids = (
        np.zeros(len(wanted), np.uint64) if keys is None else keys[wanted]
        for keys in (dataset.groups, dataset.ids)
    )
    if (
        has_installed_code(model.folder)
        and asdict(schema) == asdict(todays)
        and list(schema.columns) == list(todays.columns)
    ):
        return dataset.rows.take(wanted), groups, ids
    try:
        rows, own_groups, own_ids = reread(params.data, dataset, schema, wanted, model)
    except ValueError as error:
        if not getattr(error, "is_user_mistake", False):
            raise
        cause = " ".join(str(error).split()).rstrip(".")
        raise Incomparable(f"the columns have changed ({cause})") from None
    # Today's ids lack those of a counter that has started again.
    return (
        rows,
        groups if todays.image_files else own_groups,
        ids if schema.id == todays.id else own_ids,
    )


@dataclass(frozen=True)
class Challenge:
    params: Params
    challenger: Candidate
    dataset: Dataset
    test: Array
    scored: Scored
    metric: Metric


def open_challenge(params: Params, challenger: Candidate) -> Challenge:
    dataset, split = load_dataset(), load_split()
    goal = params.goal_for(dataset, split.train)
    scored = score_test_rows(params, dataset, split.test, layout.MODELS / challenger.variant)
    return Challenge(params, challenger, dataset, split.test, scored, goal.metric)


def decide(
    challenge: Challenge, past: list[Decision], version: int | None, score: Callable[[int], Scored]
) -> Decision:
    """`score` gives a registered version's predictions on the challenge's rows."""
    params, champion = challenge.params, record.champion_of(past)
    variant, model = challenge.challenger.variant, challenge.challenger.model_digest
    draft = Decision("held", "", version, champion, variant, metric=params.metric, model=model)
    judgement, decision = _against(challenge, past, draft, champion, score)
    anchor = record.last_outright_champion(past)
    if judgement.passed and params.gate.margin and champion and anchor not in (None, champion):
        second, _ = _against(challenge, past, draft, anchor, score)
        judgement = replace(judgement, outright=judgement.outright and second.outright)
        if not second.passed:
            reason = (
                f"Against version {anchor}, the last champion to win outright: "
                f"{second.reason[0].lower()}{second.reason[1:]}"
            )
            judgement = replace(judgement, passed=False, reason=reason)

    trainings = {name: load_training(name) for name in params.variants}
    recipes = {name: training.recipe for name, training in trainings.items()}
    siblings = [candidate(name).model_digest for name in recipes if trainings[name].status == "ok"]
    decision = replace(
        decision,
        verdict="promoted" if judgement.passed else "held",
        reason=judgement.reason,
        outright=judgement.outright,
        difference=judgement.difference,
        low=judgement.low,
        high=judgement.high,
        rows_needed=judgement.rows_needed,
        gate=params.gate.model_dump(),
        recipe=recipes[variant],
        contest=digest_of_value([sorted(recipes.values()), params.metric, params.repeats]),
        luck=[params.seed, params.threads],
    )
    if objection := record.objection(past, decision, siblings):
        # It could not have passed, so it spends nothing.
        decision = replace(decision, verdict="held", reason=objection, rows_needed=None, error=0.0)
    elif not judgement.passed and decision.challengers_judged > 1:
        shared = (
            f" These test rows have now judged {decision.challengers_judged} challengers, which "
            "share the gate's error, so each needs more evidence; new test rows earn it back."
        )
        decision = replace(decision, reason=decision.reason + shared)
    question = open_question(variant, trainings[variant])
    return replace(decision, reason=f"{decision.reason} {question}") if question else decision


def _against(
    challenge: Challenge,
    past: list[Decision],
    draft: Decision,
    version: int | None,
    score: Callable[[int], Scored],
) -> tuple[Judgement, Decision]:
    """The judgement on the rows that neither model has seen; and `draft`, with those rows' part."""
    try:
        rival = None if version is None else score(version)
    except Incomparable as error:
        reason = (
            f"The challenger cannot be compared with the champion, as {error}; "
            "if that is intended, pass --force --reason TEXT."
        )
        return Judgement(False, False, reason, 0, None, None, None, None), draft
    seen = challenge.scored.seen | (rival.seen if rival else False)
    sample, hashes = _test_hashes(challenge, rival or challenge.scored, ~seen)
    draft = replace(draft, rows=int((~seen).sum()), left_out=int(seen.sum()), test_sample=sample)
    gate, earlier = challenge.params.gate, record.earlier_challengers(past, draft, hashes)
    judgement = judge(
        challenge.metric,
        challenge.scored.predictions.take(~seen),
        rival.predictions.take(~seen) if rival else None,
        challenge.dataset.schema.classes,
        confidence=gate.confidence,
        margin=gate.margin,
        floor=gate.floor,
        units=independent_units(challenge.dataset, challenge.test[~seen]),
        earlier=earlier,
    )
    if draft.left_out:
        who = "the champion" if rival and rival.seen.any() else "the challenger"
        reason = (
            f"{judgement.reason.removesuffix('.')}; {draft.left_out:,} of the {len(seen):,} test "
            f"rows were left out because {who} has seen them, or rows very like them."
        )
        if not draft.rows:
            reason += " It takes new rows, or --force."
        judgement = replace(judgement, reason=reason)
    spent = float(f"{error_to_spend(gate.confidence, earlier):.3g}")
    return judgement, replace(draft, challengers_judged=round(earlier) + 1, error=spent)


def _test_hashes(challenge: Challenge, rival: Scored, used: Array) -> tuple[list[int], set[int]]:
    """A sample by which to know these rows later, and every hash that a past sample may hold.

    An id outlasts a new export, and the champion's reading of a row outlasts an edit of `data`.
    """
    dataset, rows = challenge.dataset, challenge.test[used]
    lasting = dataset.split_keys[rows] if dataset.schema.low_cardinality else rival.prints[used]
    known = [lasting, dataset.split_keys[rows]]
    for keys in (dataset.ids, dataset.groups):
        if keys is not None:
            known.append(keys[rows])
            lasting = np.where(keys[rows] == 0, lasting, keys[rows])
    short = np.uint64(2**40)
    hashes = set((np.concatenate(known) % short).tolist())
    return np.unique(lasting % short)[:SAMPLE_SIZE].tolist(), hashes
