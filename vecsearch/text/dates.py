"""Dates as cells spell them, read as instants.

dateutil's parser would guess at 04.03.25, take "12" or "may" for a date, and need a minute for
a million cells.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

Instant = int  # microseconds since 1970 began in UTC

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = 1_000_000
_LONGEST = 100  # characters
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
# RFC 2822's names, and those of Europe that have one meaning. In hours from UTC.
_ZONES = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5,
    "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
}  # fmt: skip
_ISO = re.compile(r"\d{4}-(?:\d\d-\d\d|W\d\d)(?:[T ]|$|-\d$)|\d{8}T")
_TIME = re.compile(
    r"(?:(?<=\d)t|[\s,]+(?:at\s+)?|^)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?:\s*(?P<half>[ap])\.?m\b\.?)?"
    rf"(?:\s*(?P<zone>{'|'.join(_ZONES)})\b)?"
    r"(?:\s*(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b(?:\s+[a-z]{3,4}$)?)?"
    r"(?:\s*\([^()]*\)$)?"  # a comment, such as "(Pacific Standard Time)"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
_DIGITS = re.compile(r"(\d{1,4})([-/.])\s?(\d\d?)\2\s?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(
    r"((?:1[5-9]|2[01])\d\d)(?:[-/](\d\d?)|(\d\d)(\d\d))?|(\d{4})[年년]\s?(\d\d?)[月월]\s?(\d\d?)[日일]"
)
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_PART = re.compile(r"(\d{1,4}|[a-z]+)(?:(?<=\d)(?:st|nd|rd|th)\b)?(?:\s+of\b)?[-\s,./]*")


def instant_of(moment: date) -> Instant:
    """A time without a zone counts as UTC, and a day alone as its midnight."""
    if not isinstance(moment, datetime):
        return (moment.toordinal() - _EPOCH.toordinal()) * 86_400 * _SECOND
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (zoned - _EPOCH) // timedelta(microseconds=1)


def readings(cell: str) -> tuple[Instant, ...]:
    """The instants that a cell can mean: none if it is no date, and two or more for 04.03.25."""
    cell = cell.strip()
    if not 4 <= len(cell) <= _LONGEST:
        return ()
    if _ISO.match(cell):
        with suppress(ValueError):
            return (instant_of(datetime.fromisoformat(cell)),)
    cell = cell.lower()
    if not (time := _TIME.search(cell)):
        return _midnights(cell)
    if (since_midnight := _since_midnight(time)) is None:
        return ()
    day = f"{cell[: time.start()]} {cell[time.end() :].strip()}".strip(" ,")
    return tuple(midnight + since_midnight for midnight in _midnights(day))


def _since_midnight(time: re.Match[str]) -> int | None:
    """In microseconds from midnight in UTC, so it can be negative or over a day."""
    hour, minute, second = int(time["hour"]), int(time["minute"]), int(time["second"] or 0)
    if hour > (12 if time["half"] else 24) or minute > 59 or second > 60:
        return None
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    ahead = 60 * _ZONES.get(time["zone"], 0)
    if time["sign"]:
        ahead = int(time["sign"] + "1") * (60 * int(time["hours"]) + int(time["minutes"] or 0))
    fraction = int((time["fraction"] or "").ljust(6, "0")[:6])
    return (60 * (60 * hour + minute - ahead) + second) * _SECOND + fraction


@lru_cache(maxsize=1 << 14)
def _midnights(day: str) -> tuple[Instant, ...]:
    found = set()
    for year, month, number in _orders(_WEEKDAY.sub("", day)):
        if len(year) in (2, 4) and len(number) <= 2:
            century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
            with suppress(ValueError):
                found.add(instant_of(date(century + int(year), int(month), int(number))))
    return tuple(sorted(found))


def _orders(day: str) -> list[tuple[str, str | int, str]]:
    """Each (year, month, day) that people could mean by it, valid or not."""
    if digits := _DIGITS.fullmatch(day):
        a, b, c = digits.group(1, 3, 4)
        return [(a, b, c), (c, b, a), (c, a, b)]
    if digits := _YEAR_FIRST.fullmatch(day):
        year, month, number, *_ = *filter(None, digits.groups()), "1", "1"
        return [(year, month, number)]
    if digits := _MONTH_AND_YEAR.fullmatch(day):
        return [(digits[2], digits[1], "1")]
    parts = [] if _PART.sub("", day) else _PART.findall(day)
    numbers = [part for part in parts if part.isdecimal()]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    if len(months) != 1 or len(parts) != len(numbers) + 1:
        return []
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return [(numbers[0], months[0], "1")]
    if len(numbers) != 2:
        return []
    year, number = numbers if len(numbers[0]) == 4 else numbers[::-1]
    return [(year, months[0], number)]
