"""All that the function of `data.features` may read, typed as serving will type it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.batch import find_name, options_for
from bakeoff.data.reading.picture_rows import readable_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import joined, typed_rows
from bakeoff.data.reading.source import Source
from bakeoff.data.reading.type_inference import infer_types, sample
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.leaks import LABEL_COPY, SAMPLE_SIZE, find_leaks
from bakeoff.data.validation.learning import Marks, first_spellings, marks_used, with_marks
from bakeoff.data.validation.plan import Plan
from bakeoff.serving.cells import InputError
from bakeoff.serving.columns.category import LARGEST_VOCABULARY, TRUTHS, is_decimal, resemblance
from bakeoff.serving.schema import Rows, Schema, gather

THE_LABEL = "it is the label, which is unknown at the time of prediction. Use other columns."


@dataclass(frozen=True)
class Inputs:
    schema: Schema
    rows: Rows
    withheld: dict[str, str]  # The files' other columns, and why the function cannot have them.

    def codes(self, name: str) -> list[str]:
        """A column's commonest texts that a number or boolean would spell otherwise."""
        at = self.schema.coded.index(name)
        levels = self.rows.levels[at]
        alike = defaultdict(list)
        for code in np.argsort(-np.bincount(self.rows.codes[:, at]), kind="stable"):
            level = levels[code]
            if level.lower() in TRUTHS or is_decimal(level):
                alike[resemblance(level)].append(level)
        changed = [own for key, own in alike.items() if own != [key]]
        return sorted(chain.from_iterable(changed[:LARGEST_VOCABULARY]))

    def fillers(self) -> dict[str, str]:
        """See `Function.fillers`. Each has the shape of a text with the most parts."""
        fillers = {}
        for name, levels in zip(self.schema.coded, self.rows.levels, strict=True):
            some = levels[:: 1 + len(levels) // SAMPLE_SIZE]
            text = max(some, key=lambda level: len(re.findall(r"[\W_]", level)))
            fillers[name] = re.sub(r"\d+", "1", re.sub(r"[^\W\d_]+", "Aa", text)) or "Aa"
        return fillers


def read_inputs(
    data: DataParams, contract: Contract, sources: list[Source], plan: Plan, dataset: Dataset
) -> Inputs:
    """A faulty column is withheld, and is no error unless the function asks for it."""
    schema, withheld = _with_unused(data, contract, sources[0], plan, dataset.schema)
    withheld |= dict.fromkeys(schema.named("image"), "it holds images, which only models read.")
    schema = schema.without(withheld)
    # Categories are read again: training has merged spellings that serving will pass as written.
    parts: dict[str, list[Rows]] = {
        name: [] for name in schema.columns if name not in dataset.schema.numeric
    }
    marks: dict[str, set[Marks]] = defaultdict(set)
    options = replace(options_for(schema, data), unnamed=())
    options = replace(options, pictures=plan.options.pictures, within=plan.options.within)
    batches = chain.from_iterable(read_batches(source, options) for source in sources)
    for batch, _ in map(readable_rows, batches):
        for name in list(parts):
            try:
                parts[name].append(typed_rows(batch, schema.only([name])))
            except (UserError, InputError) as error:
                withheld[name] = str(error).partition("\n")[0]
                if name in batch.table:
                    withheld[name] += (
                        f" If it is text, give it `type: category` in {layout.CONTRACT}."
                    )
                del parts[name]
        for name, used in marks_used(batch, schema.only(parts)).items():
            marks[name].add(used)
    schema = with_marks(schema, marks).without(withheld)
    columns = [(schema.only([name]), joined(own)) for name, own in parts.items()]
    rows = gather(schema, (dataset.schema, dataset.rows), *columns)
    for name, why in find_leaks(replace(dataset, schema=schema, rows=rows)).items():
        if why.startswith(LABEL_COPY) and name not in plan.keep:
            withheld[name] = f"it is {why}. If it is known beforehand, list it in `data.keep`."
    offered = schema.without(withheld)
    return Inputs(offered, gather(offered, (schema, rows)), withheld)


def _with_unused(
    data: DataParams, contract: Contract, source: Source, plan: Plan, schema: Schema
) -> tuple[Schema, dict[str, str]]:
    """The schema with the columns that no model learns from; and those that have no type."""
    features = {find_name(name, plan.names): name for name in schema.columns}
    counts = Counter(features.get(name, name) for name in plan.names)
    withheld = {name: "several columns have that name." for name in counts if counts[name] > 1}
    withheld[schema.target or ""] = THE_LABEL
    unused = [name for name in counts if name not in schema.columns and name not in withheld]
    agreed = {name: contract.columns[name] for name in unused if name in contract.columns}
    stated = {name: column.spelling() for name, column in agreed.items()}
    options = replace(plan.options, spellings={**stated, **plan.options.spellings})
    first = sample(source, options)
    found = infer_types(source, options, unused, first, {k: own.type for k, own in agreed.items()})
    kinds = {name: kind for name, kind in found.columns.items() if kind != "nested"}
    for name in set(unused).difference(kinds):
        withheld[name] = found.doubts.get(name, "it is empty, or holds lists or records.")
    numbers = {name: kind for name, kind in kinds.items() if kind == "number"}
    spellings = stated | found.spellings | first_spellings(first, numbers, stated, contract)
    kinds |= schema.columns
    columns = {name: kinds[name] for name in counts if name in kinds}
    return replace(schema, columns=columns, spellings=spellings | schema.spellings), withheld
