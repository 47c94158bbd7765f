"""Running expectations: the only module that imports Great Expectations."""

import functools
import importlib
import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, cast

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.process import go_offline, without_modules

Expectation = dict[str, Any]  # Its `type`, and its arguments.
UNUSED_BACK_ENDS = (
    "sqlalchemy",
    "google",
    "boto3",
    "botocore",
    "azure",
    "pyspark",
    "psycopg2",
    "IPython",
)


@dataclass(frozen=True)
class Outcome:
    success: bool
    rows: list[int]  # Those that failed, if the expectation is about rows.
    observed: str  # What was found, or what went wrong.
    record: dict[str, Any]  # Great Expectations' own result, without ids and long lists.


@contextmanager
def _deferred(name: str) -> Iterator[None]:
    """Whoever imports this module meanwhile gets a stand-in, which imports it on first use.

    A third of the library's import time goes to modules that only a few expectations use.
    """
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def attribute(key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(key)
        withdraw()
        return getattr(importlib.import_module(name), key)

    vars(stand_in)["__getattr__"] = attribute
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()


@functools.cache
def great_expectations() -> ModuleType:
    go_offline()
    with without_modules(*UNUSED_BACK_ENDS), _deferred("scipy.stats"), _deferred("altair"):
        import great_expectations
    return cast(ModuleType, great_expectations)


@functools.cache
def _batch_definition() -> Any:
    gx = great_expectations()
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("bakeoff").add_dataframe_asset("data")
    return asset.add_batch_definition_whole_dataframe("whole")


def run_suite(name: str, table: Any, expectations: list[Expectation]) -> list[Outcome]:
    """Validate a DataFrame; an outcome for each expectation, in order."""
    batch = _batch_definition().get_batch({"dataframe": table})
    suite = great_expectations().ExpectationSuite(name)
    suite.expectations = [_built(given, at) for at, given in enumerate(expectations)]
    form = {"result_format": "COMPLETE", "partial_unexpected_count": 5}
    with warnings.catch_warnings(action="ignore"):
        results = batch.validate(suite, result_format=form).results
    results = sorted(results, key=lambda result: result.expectation_config.meta["position"])
    return [_outcome(result, given) for result, given in zip(results, expectations, strict=True)]


def _built(given: Expectation, position: int) -> Any:
    from great_expectations.expectations import registry

    known = registry.list_registered_expectation_implementations()
    kind = str(given.get("type"))
    if kind not in known:
        hint = did_you_mean(kind, known) if "type" in given else "Each needs a `type`."
        raise UserError(f"{layout.CONTRACT}: unknown expectation {kind!r}. {hint}")
    arguments = {key: value for key, value in given.items() if key != "type"}
    try:
        return registry.get_expectation_impl(kind)(**arguments | {"meta": {"position": position}})
    except (ValueError, TypeError, great_expectations().exceptions.GreatExpectationsError) as error:
        raise UserError(f"{layout.CONTRACT}: {kind}: {error}") from None


def _outcome(result: Any, given: Expectation) -> Outcome:
    rows = result.result.get("unexpected_index_list") or []
    errors = [e["exception_message"] for e in result.exception_info.values() if isinstance(e, dict)]
    # Only counts and summaries are kept: the report must not hold the user's rows.
    kept = ("element_count", "unexpected_count", "missing_count", "observed_value")
    found = {key: result.result[key] for key in kept if key in result.result}
    record = {"expectation": given, "success": bool(result.success), "result": found}
    record = json.loads(json.dumps(record, default=_plain), parse_constant=str)
    observed = errors[0] if errors else f"observed {record['result'].get('observed_value')}"
    return Outcome(bool(result.success), [int(row) for row in rows], observed, record)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
