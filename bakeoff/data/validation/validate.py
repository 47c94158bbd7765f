"""Read the raw files once, hold them to their expectations, and keep them as typed arrays."""

from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError, counted
from bakeoff.config.files import mark_generated, write_json, write_typed
from bakeoff.config.process import note
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import ValidationSummary, save_dataset
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.engine import Suite, run_suite
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.data.validation.suite import suites_for


def validate_data(data: DataParams) -> None:
    """Write data/validated and reports/data, or raise UserError with the place of the fault."""
    contract = load_contract()
    inspection = inspect_data(data, contract)
    dataset = inspection.dataset
    records, faults, warnings = _run(suites_for(dataset, data, contract, inspection.checked))
    chosen = [choice.sentence(key) for key, choice in inspection.chosen.items()]
    summary = ValidationSummary(
        rows=len(dataset.rows),
        columns=dataset.rows.width,
        files=len(dataset.files),
        expectations=sum(map(len, records.values())),
        success=not faults,
        left_out=inspection.left_out,
        notes=chosen + inspection.notes + warnings,
        kept=inspection.kept,
        unreadable=inspection.unreadable,
        chosen={key: choice.column for key, choice in inspection.chosen.items()},
    )
    mark_generated(layout.DATA_REPORTS)
    write_json(layout.DATA_REPORTS / "expectations.json", records)
    write_typed(layout.VALIDATION_SUMMARY, summary)
    if faults:
        raise UserError("\n".join(faults))
    for stale in layout.VALIDATED.glob("*.npy"):
        stale.unlink()
    mark_generated(layout.VALIDATED)
    save_dataset(dataset)
    schema = dataset.schema
    target = "a numeric target" if schema.is_regression else f"{len(schema.classes):,} classes"
    note(
        f"{summary.rows:,} rows, {counted(summary.columns, 'feature')} and {target} meet "
        f"{summary.expectations} expectations."
    )
    for name, why in list(inspection.left_out.items())[:10]:
        note(f"Left out {name!r}: {why}.")
    if len(inspection.left_out) > 10:
        note(f"More columns were left out: see {layout.VALIDATION_SUMMARY}.")
    if inspection.left_out:
        note("To learn from such a column all the same, list it in `data.keep`.")
    for sentence in summary.notes:
        note(sentence)


def _run(suites: list[Suite]) -> tuple[dict[str, list[Any]], list[str], list[str]]:
    """All results; the first failure, from which later ones tend to follow; and the warnings."""
    records, faults, warnings = dict[str, list[Any]](), list[str](), list[str]()
    for suite in suites:
        results = run_suite(suite.name, suite.table, [given for given, _ in suite.checks])
        records.setdefault(suite.name, []).extend(result.record for result in results)
        for (given, explain), result in zip(suite.checks, results, strict=True):
            if result.success:
                continue
            if given.get("severity", "critical") != "critical":
                warnings += explain(result)
            elif not faults:
                faults = explain(result)
    return records, faults, warnings
