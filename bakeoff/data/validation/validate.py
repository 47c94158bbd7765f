"""Read the raw files once, hold them to their expectations, and keep them as typed arrays."""

from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import write_json
from bakeoff.config.params import Params
from bakeoff.config.process import note
from bakeoff.data.dataset import save_dataset
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.engine import run_suite
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.data.validation.suite import Suite, suites_for


def validate_data(params: Params) -> None:
    """Write data/validated and reports/data, or raise UserError with the place of the fault."""
    contract = load_contract()
    inspection = inspect_data(params.data, contract)
    dataset = inspection.dataset
    records, faults = _run(suites_for(dataset, params.data, contract, inspection.checked))
    summary = {
        "rows": len(dataset.rows),
        "columns": dataset.rows.numbers.shape[1] + dataset.rows.codes.shape[1],
        "files": len(dataset.files),
        "expectations": sum(map(len, records.values())),
        "success": not faults,
        "left_out": inspection.left_out,
        "notes": inspection.notes,
    }
    write_json(layout.DATA_REPORTS / "expectations.json", records)
    write_json(layout.DATA_REPORTS / "validation.json", summary)
    if faults:
        raise UserError("\n".join(faults))
    for stale in layout.VALIDATED.glob("*.npy"):
        stale.unlink()
    save_dataset(dataset)
    note(
        f"{summary['rows']:,} rows, {summary['columns']:,} features and "
        f"{len(dataset.schema.classes):,} classes meet {summary['expectations']} expectations."
    )
    for name, why in list(inspection.left_out.items())[:10]:
        note(f"Left out {name!r}: {why}.")
    if len(inspection.left_out) > 10:
        note(f"More columns were left out: see {layout.DATA_REPORTS / 'validation.json'}.")
    if inspection.left_out:
        note("To learn from such a column all the same, list it in `data.keep`.")
    for sentence in inspection.notes:
        note(sentence)


def _run(suites: list[Suite]) -> tuple[dict[str, list[Any]], list[str]]:
    """All results, and the first failure explained: later ones tend to follow from it."""
    records, faults = {}, list[str]()
    for suite in suites:
        outcomes = run_suite(suite.name, suite.table, [given for given, _ in suite.checks])
        records[suite.name] = [outcome.record for outcome in outcomes]
        for (_, explain), outcome in zip(suite.checks, outcomes, strict=True):
            if not (outcome.success or faults):
                faults = explain(outcome)
    return records, faults
