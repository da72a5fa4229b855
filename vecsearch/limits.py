"""Stated limits, far above ordinary use, and the checks that arguments share."""

from collections.abc import Collection
from numbers import Integral, Real

from vecsearch.errors import UsageError

TEXT_CHARACTERS = 10_000_000
ID_CHARACTERS = 4_096
METADATA_BYTES = 1_000_000
NESTING = 32  # levels, in metadata and in filters
FILTER_CONDITIONS = 1_000
FILTER_VALUES = 100_000
ROW_CHARACTERS = 32_000_000  # one line or record of a file


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise UsageError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
