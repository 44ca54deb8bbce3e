"""Run a team's own expectation. Its result quotes values, so only a verdict and a count leave."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pandas as pd
from great_expectations import expectations as built_in
from great_expectations.compatibility.pydantic import ValidationError
from great_expectations.exceptions import GreatExpectationsError
from great_expectations.expectations.expectation import Expectation
from great_expectations.util import camel_to_snake

from fullsample.core.errors import SettingsError
from fullsample.core.settings import nearest
from fullsample.expectations.suite import OwnBatch
from fullsample.expectations.validation import validator

_KINDS: dict[str, type[Expectation]] = {
    kind.expectation_type: kind
    for name, kind in vars(built_in).items()
    if re.match("Expect[A-Z]", name) and kind.expectation_type
}
_OF_DATABASES = {"expect_query_results_to_match_comparison"}
_OF_DATABASES |= {"expect_table_row_count_to_equal_other_table"}
_NOT_ARGUMENTS = {*Expectation.__fields__, "batch_id", "row_condition", "condition_parser"}
"""These steer what a result holds, or are run as code."""


def judge_own(batch: OwnBatch) -> int | None:
    """See `fullsample.expectations.suite.validate_own`."""
    expectation = _expectation(batch)
    rows = pd.DataFrame(dict(batch.columns), index=pd.RangeIndex(batch.rows))
    with validator() as validate, _silence():
        try:
            [result] = validate("input", rows, [expectation])
        except Exception:  # Its text may quote a value.
            result = None
    if result is None or _raised(result.exception_info or {}):
        raise SettingsError(
            f"{batch.check}: {batch.expect} cannot be worked out. Check that its arguments suit "
            "the column, which is text if any value is not a number: list codes for no answer "
            "under missing. The library's message is withheld, as it may quote your data."
        )
    return None if result.success else int(result.result.get("unexpected_count") or 0)


def _expectation(batch: OwnBatch) -> Expectation:
    name = camel_to_snake(batch.expect)
    if name not in _KINDS:
        hint = nearest(name, _KINDS)
        raise SettingsError(f"{batch.check}: there is no expectation '{batch.expect}'. {hint}")
    if name in _OF_DATABASES:
        raise SettingsError(f"{batch.check}: {name} compares tables of a database. Use another.")
    known = [key for key in _KINDS[name].__fields__ if key not in _NOT_ARGUMENTS]
    for key in batch.arguments:
        if key not in known:
            hint = "Choose rows with where." if key == "row_condition" else nearest(key, known)
            raise SettingsError(f"{batch.check}: {name} takes no argument '{key}'. {hint}")
    try:
        return _for_frames(_KINDS[name](**_with_dates(batch)))
    except ValidationError as error:
        said = (
            f"{each['loc'][0]}: {each['msg']}".removeprefix("__root__: ") for each in error.errors()
        )
        fault = "; ".join(dict.fromkeys(said))
    except (GreatExpectationsError, ValueError) as error:
        fault = str(error)
    raise SettingsError(f"{batch.check}: correct the arguments of {name} ({fault}).")


def _with_dates(batch: OwnBatch) -> dict[str, Any]:
    """The arguments, with the bounds on a column of dates as dates."""
    given = dict(batch.arguments)
    if pd.api.types.is_datetime64_dtype(batch.columns.get(str(given.get("column")))):
        bounds = (key for key in ("min_value", "max_value") if isinstance(given.get(key), str))
        given |= {key: datetime.fromisoformat(given[key]) for key in bounds}
    return given


def _for_frames(expectation: Expectation) -> Expectation:
    """The library matches LIKE patterns only in a database, so they become regular expressions."""
    name = expectation.expectation_type
    if "like_pattern" not in name:
        return expectation

    def regex(pattern: str) -> str:
        parts = ({"%": ".*", "_": "."}.get(each) or re.escape(each) for each in pattern)
        return rf"(?s)\A{''.join(parts)}\Z"

    given = expectation.dict(exclude_defaults=True, exclude=_NOT_ARGUMENTS)
    if "like_pattern" in given:
        given["regex"] = regex(given.pop("like_pattern"))
    else:
        given["regex_list"] = [*map(regex, given.pop("like_pattern_list"))]
    return _KINDS[name.replace("like_pattern", "regex")](**given)


def _raised(about: dict[str, Any]) -> bool:
    """A result tells of one exception, or of one for each metric."""
    return bool(about.get("raised_exception", bool(about)))


@contextmanager
def _silence() -> Iterator[None]:
    """The library logs the exceptions that it catches, and warnings may quote a value too."""
    logger = logging.getLogger("great_expectations")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
