"""Which task a table's target calls for, where the user has not said."""

from collections import Counter
from dataclasses import replace

from bakeoff.config.sections import DataParams
from bakeoff.data.limits import LIMITS
from bakeoff.data.quantities import FEW, Kind, kind_of_target
from bakeoff.data.reading.batch import options_of
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source

ENOUGH_ROWS = 1_000
OTHER_TASK = {
    Kind.DOUBTFUL: "These numbers are taken for classes; `--task regression` treats them as a "
    "quantity.",
    Kind.WHOLE_QUANTITY: "These whole numbers are taken for a quantity; `--task classification` "
    "treats them as classes.",
}


def settle_task(data: DataParams, source: Source) -> tuple[DataParams, str | None]:
    """`data` with its task if that is regression; and how to get the other, if there is doubt."""
    if data.task or data.classes or data.positive is not None or source.form != "table":
        return data, None
    kind = kind_of_target(str(data.target), _count_labels(data, source))
    task = "regression" if kind.is_quantity else None
    return data.model_copy(update={"task": task}), OTHER_TASK.get(kind)


def _count_labels(data: DataParams, source: Source) -> Counter[str]:
    """A file may be sorted by its target, so this reads on until more rows cannot matter."""
    name, rows, recent = str(data.target), Counter[str](), list[str]()
    for batch in read_batches(source, replace(options_of(data, [name]), sampling=True)):
        column = batch.column(name)  # If it is absent, validation says so.
        if column is None or batch.dialect.stated.get(column.name) in ("category", "nested"):
            break
        cells = column.astype("str").fillna("").str.strip().tolist()
        rows.update(cells)
        if len(rows) > 2 * LIMITS["classes"][0]:
            break
        recent += cells  # A batch of a wide table has too few rows to tell.
        if len(recent) >= ENOUGH_ROWS:
            halves = recent[: len(recent) // 2], recent[len(recent) // 2 :]
            if 2 <= len(rows) <= FEW and all(len(set(half)) == len(rows) for half in halves):
                break
            recent = []
    return rows
