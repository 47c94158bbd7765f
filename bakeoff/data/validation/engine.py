"""Running expectations: the only module that imports Great Expectations."""

import functools
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
from great_expectations.expectations import registry

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.process import go_offline
from bakeoff.config.progress import prepare_progress_bars
from bakeoff.data.validation.contract import Expectation


@dataclass(frozen=True)
class CheckResult:
    success: bool
    rows: list[int]  # Those that failed, if the expectation is about rows.
    observed: str  # What was found, or what went wrong.
    record: dict[str, Any]  # Great Expectations' own result, without ids and long lists.


Explain = Callable[[CheckResult], list[str]]  # From a failure to the lines that the user reads.


@dataclass(frozen=True)
class Suite:
    name: str
    table: Any
    checks: list[tuple[Expectation, Explain]]


@functools.cache
def _batch_definition() -> Any:
    go_offline()  # Making a context is what turns the library's analytics on.
    prepare_progress_bars()
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("bakeoff").add_dataframe_asset("data")
    return asset.add_batch_definition_whole_dataframe("whole")


def run_suite(name: str, table: Any, expectations: list[Expectation]) -> list[CheckResult]:
    """Validate a DataFrame; a result for each expectation, in order."""
    batch = _batch_definition().get_batch({"dataframe": table})
    suite = gx.ExpectationSuite(name)
    suite.expectations = [_built(given, at) for at, given in enumerate(expectations)]
    form = {"result_format": "COMPLETE", "partial_unexpected_count": 5}
    with warnings.catch_warnings(action="ignore"):
        results = batch.validate(suite, result_format=form).results
    results = sorted(results, key=lambda result: result.expectation_config.meta["position"])
    return [
        _check_result(result, given) for result, given in zip(results, expectations, strict=True)
    ]


def _built(given: Expectation, position: int) -> Any:
    known = registry.list_registered_expectation_implementations()
    kind = str(given.get("type"))
    if kind not in known:
        hint = did_you_mean(kind, known) if "type" in given else "Each needs a `type`."
        raise UserError(f"{layout.CONTRACT}: unknown expectation {kind!r}. {hint}")
    arguments = {key: value for key, value in given.items() if key != "type"}
    try:
        return registry.get_expectation_impl(kind)(**arguments | {"meta": {"position": position}})
    except (ValueError, TypeError, gx.exceptions.GreatExpectationsError) as error:
        raise UserError(f"{layout.CONTRACT}: {kind}: {error}") from None


def _check_result(result: Any, given: Expectation) -> CheckResult:
    rows = result.result.get("unexpected_index_list") or []
    errors = [e["exception_message"] for e in result.exception_info.values() if isinstance(e, dict)]
    # Only counts and summaries are kept: the report must not hold the user's rows.
    kept = ("element_count", "unexpected_count", "missing_count", "observed_value")
    found = {key: result.result[key] for key in kept if key in result.result}
    record = {"expectation": given, "success": bool(result.success), "result": found}
    record = json.loads(json.dumps(record, default=_plain), parse_constant=str)
    observed = errors[0] if errors else f"observed {record['result'].get('observed_value')}"
    return CheckResult(bool(result.success), [int(row) for row in rows], observed, record)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
