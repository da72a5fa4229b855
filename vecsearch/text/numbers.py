"""Numbers as cells spell them."""

import math
import re

_NUMBER = re.compile(
    r"\s*[-+]?(?:([0-9]{1,300})|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*"
)
_GROUPED_OR_COMMA = re.compile(
    r"[-+]?\d{1,3}(?:[,.\s']\d{3})+(?<!\.\d{3})(?:[.,]\d+)?|[-+]?[\d.]{1,20},\d+"
)
_WHOLE = re.compile(r"\+?(-?\d+)(?:\.0*)?")


def as_number(value: object) -> int | float | None:
    """The number that a value is, or that a cell spells. Long integers stay exact."""
    if type(value) is int or type(value) is float:
        return value
    if not isinstance(value, str) or len(value) > 400 or not (match := _NUMBER.fullmatch(value)):
        return None
    number = int(value) if match[1] else float(value)
    return number if match[1] or math.isfinite(number) else None


def is_local_number(cell: str) -> bool:
    """Whether it has commas or spaces, which mean decimals to some and thousands to others."""
    return bool(_GROUPED_OR_COMMA.fullmatch(cell.strip()))


def essential_spelling(number: str) -> str:
    """Without what can't matter even in a version or a code: 9.0 is 9, but 1.10 is not 1.1."""
    whole = _WHOLE.fullmatch(number.strip())
    return whole[1] if whole else number.strip().removeprefix("+")
