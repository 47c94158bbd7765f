"""The user's own expectations, from contract.yaml, and what to say when one fails."""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config import layout
from bakeoff.config.errors import listed
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation.contract import Contract, Expectation, columns_named_by
from bakeoff.data.validation.engine import CheckResult, Explain, Suite
from bakeoff.data.validation.inspection import describe_rows
from bakeoff.data.validation.own_table import as_loaded, own_tables, reads_text, with_datetimes


def own_suites(
    dataset: Dataset, data: DataParams, contract: Contract, checked: list[Any]
) -> list[Suite]:
    """One suite of the expectations that read typed values, and one of those that read text."""
    if checked:
        typed, written = own_tables(checked, dataset.schema)
    elif dataset.schema.is_regression:
        typed = written = pd.DataFrame({"label": dataset.targets})
    else:
        written = pd.DataFrame({"label": np.array(dataset.schema.classes, object)[dataset.labels]})
        typed = written.apply(as_loaded)

    def explain(expectation: Expectation, table: Any) -> Explain:
        names = [name for name in columns_named_by(expectation) or () if name in table]
        terms = ", ".join(f"{key}: {value}" for key, value in expectation.items() if key != "type")
        fails = f"fails {expectation.get('type')} ({terms}) of {layout.CONTRACT}"

        def lines(result: CheckResult) -> list[str]:
            if not result.rows:
                return [f"The data {fails}: {result.observed}."]
            where = describe_rows(dataset, data.folder, np.array(result.rows), ", ".join(names))
            cells = table.loc[[result.rows[0]], names].astype(object).iloc[0].tolist()
            return [f"{where}: {listed(cells) or 'the row'} {fails}."]

        return lines

    suites = [Suite("own", table, []) for table in (typed, written)]
    for given in contract.expectations:
        suite = suites[reads_text(given, written)]
        suite.checks.append((with_datetimes(given), explain(given, suite.table)))
    return [suite for suite in suites if suite.checks]
