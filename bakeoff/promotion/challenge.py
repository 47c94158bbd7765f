"""A challenger against the champion: both scored on today's test rows, and the verdict."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import digest_of_value
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.reread import reread
from bakeoff.data.split import load_split
from bakeoff.data.units import independent_units
from bakeoff.params import Params
from bakeoff.promotion import decisions as record
from bakeoff.promotion.decisions import Decision
from bakeoff.promotion.gate import Judgement, judge
from bakeoff.serving.cells import Array, hash_texts
from bakeoff.serving.loading import load_model
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.table import METRICS
from bakeoff.tracking.candidates import Candidate, candidate
from bakeoff.training.evaluate import score_as_served
from bakeoff.training.model_folder import has_installed_code
from bakeoff.training.results import load_training

MANY_CHALLENGERS = 10
SAMPLE_SIZE = 16


class Incomparable(UserError):
    """The model cannot predict today's rows. The message is a clause that says why."""


@dataclass(frozen=True)
class Scored:
    predictions: Predictions
    seen: Array  # Whether each test row, or its group, helped to make the model.


def score_test_rows(params: Params, dataset: Dataset, test: Array, folder: Path) -> Scored:
    model = load_model(folder)
    classes = dataset.schema.classes
    if changed := sorted(set(classes) ^ set(model.schema.classes)):
        raise Incomparable(f"the classes have changed (only one of them knows {listed(changed)})")

    # Occurrences are counted over all rows; and any row may tie a new group to the model.
    regrouped = dataset.groups is not None and model.schema.group != dataset.schema.group
    everything = model.schema.low_cardinality or regrouped
    wanted = np.arange(len(dataset.labels)) if everything else test
    rows, groups = _read(params, dataset, model, wanted)
    labels = hash_texts(classes)[dataset.labels[wanted]]
    seen = model.has_seen(rows, labels, groups)
    if regrouped and dataset.groups is not None:
        seen = np.isin(dataset.groups, dataset.groups[seen])
    if everything:
        rows, seen = rows.take(test), seen[test]

    probabilities = score_as_served(model, dataset, rows)
    todays_position = np.array([classes.index(name) for name in model.schema.classes])
    predicted = todays_position[model.output.decide(probabilities)]
    predictions = Predictions(
        dataset.labels[test], predicted, probabilities[:, todays_position.argsort()]
    )
    return Scored(predictions, seen)


def _read(params: Params, dataset: Dataset, model: Model, wanted: Array) -> tuple[Rows, Array]:
    schema = model.schema
    todays = replace(
        dataset.schema,
        classes=schema.classes,
        low_cardinality=schema.low_cardinality,
        ranges=schema.ranges,
    )
    parses_alike = has_installed_code(model.folder)
    if (
        parses_alike
        and asdict(schema) == asdict(todays)
        and list(schema.columns) == list(todays.columns)
    ):
        groups = dataset.groups_of(wanted)
        no_groups = np.zeros(len(wanted), np.uint64)
        return dataset.rows.take(wanted), no_groups if groups is None else groups
    try:
        return reread(params.data, dataset, schema, wanted, model)
    except ValueError as error:
        if not getattr(error, "is_user_mistake", False):
            raise
        cause = " ".join(str(error).split()).rstrip(".")
        raise Incomparable(f"the columns have changed ({cause})") from None


@dataclass(frozen=True)
class Challenge:
    params: Params
    challenger: Candidate
    dataset: Dataset
    test: Array
    scored: Scored


def open_challenge(params: Params, challenger: Candidate) -> Challenge:
    dataset, test = load_dataset(), load_split().test
    scored = score_test_rows(params, dataset, test, layout.MODELS / challenger.variant)
    return Challenge(params, challenger, dataset, test, scored)


def decide(
    challenge: Challenge, past: list[Decision], version: int | None, score: Callable[[int], Scored]
) -> Decision:
    """`score` gives a registered version's predictions on the challenge's rows."""
    params, champion = challenge.params, record.champion_of(past)
    judgement, left_out = _against(challenge, champion, score)
    anchor = record.last_outright_champion(past)
    if judgement.passed and params.gate.margin and anchor not in (None, champion):
        second, _ = _against(challenge, anchor, score)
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
    hashes = np.unique(challenge.dataset.split_keys[challenge.test] % np.uint64(2**40)).tolist()
    model = challenge.challenger.model_digest
    decision = Decision(
        "promoted" if judgement.passed else "held",
        judgement.reason,
        version,
        champion,
        variant=challenge.challenger.variant,
        outright=judgement.outright,
        metric=params.metric,
        rows=judgement.rows,
        left_out=left_out,
        difference=judgement.difference,
        low=judgement.low,
        high=judgement.high,
        rows_needed=judgement.rows_needed,
        gate=params.gate.model_dump(),
        challengers_judged=record.challengers_judged(past, model, set(hashes)),
        model=model,
        recipe=recipes[challenge.challenger.variant],
        contest=digest_of_value([sorted(recipes.values()), params.metric, params.repeats]),
        test_sample=hashes[:SAMPLE_SIZE],
        luck=[params.seed, params.threads],
    )
    if objection := record.objection(past, decision, siblings):
        return replace(decision, verdict="held", reason=objection, rows_needed=None)
    if decision.challengers_judged >= MANY_CHALLENGERS:
        worn = (
            f" These test rows have now judged {decision.challengers_judged} challengers, and the "
            "error rate holds for each decision, not for all together: bring in fresh test rows."
        )
        return replace(decision, reason=decision.reason + worn)
    return decision


def _against(
    challenge: Challenge, version: int | None, score: Callable[[int], Scored]
) -> tuple[Judgement, int]:
    """The judgement on the rows that neither model has seen, and how many were left out."""
    try:
        rival = None if version is None else score(version)
    except Incomparable as error:
        reason = (
            f"The challenger cannot be compared with the champion, as {error}; "
            "if that is intended, pass --force --reason TEXT."
        )
        return Judgement(False, False, reason, 0, None, None, None, None), 0
    seen = challenge.scored.seen | (rival.seen if rival else False)
    gate = challenge.params.gate
    judgement = judge(
        METRICS[challenge.params.metric],
        challenge.scored.predictions.take(~seen),
        rival.predictions.take(~seen) if rival else None,
        challenge.dataset.schema.classes,
        confidence=gate.confidence,
        margin=gate.margin,
        floor=gate.floor,
        units=independent_units(challenge.dataset, challenge.test[~seen]),
    )
    if left_out := int(seen.sum()):
        who = "the champion" if rival and rival.seen.any() else "the challenger"
        reason = (
            f"{judgement.reason.removesuffix('.')}; {left_out:,} of the {len(seen):,} test rows "
            f"were left out because {who} has seen them."
        )
        judgement = replace(judgement, reason=reason)
    return judgement, left_out
