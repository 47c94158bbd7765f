"""The held-out rows whose labels the leader doubts, and reports/suspect-labels.csv."""

import csv
from dataclasses import dataclass

import numpy as np

from bakeoff.config import layout
from bakeoff.data.dataset import Dataset
from bakeoff.data.spreadsheet import as_text_cell
from bakeoff.inference.runtime import Array
from bakeoff.report.outcomes import Outcomes
from bakeoff.statistics.answers import Answers
from bakeoff.statistics.suspects import suspect_labels

COLUMNS = ("file", "row", "label", "suggested", "suggested_probability", "label_probability")


@dataclass(frozen=True)
class Suspects:
    rows: Array  # Positions in the data set, the most doubtful first.
    answers: Answers


def find_suspects(outcomes: Outcomes, leader: str) -> Suspects:
    """From the mean over seeds, so that one fit's quirk does not accuse a label."""
    seeds = outcomes.finished[leader].held_out
    probabilities = np.mean([answers.probabilities for answers in seeds], axis=0)
    answers = Answers(seeds[0].labels, probabilities.argmax(axis=1), probabilities)
    found = suspect_labels(answers)
    return Suspects(outcomes.split.held_out[found], answers.take(found))


def write_suspects(dataset: Dataset, suspects: Suspects) -> None:
    rows, answers = suspects.rows, suspects.answers
    classes = [as_text_cell(name) for name in dataset.schema.classes]
    columns = (
        [as_text_cell(dataset.files[index]) for index in dataset.file_index[rows]],
        [number or "" for number in dataset.file_row[rows].tolist()],
        [classes[label] for label in answers.labels],
        [classes[label] for label in answers.predicted],
        answers.probability_of(answers.predicted).round(4).tolist(),
        answers.probability_of(answers.labels).round(4).tolist(),
    )
    with layout.SUSPECT_LABELS.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(COLUMNS) + "\n")
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(zip(*columns, strict=True))
