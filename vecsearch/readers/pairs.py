"""Labelled pairs of texts, from any table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vecsearch.arguments import check_texts
from vecsearch.documents import Documents
from vecsearch.errors import InputError, UsageError
from vecsearch.readers.columns import find_column
from vecsearch.readers.source import as_source_or_path
from vecsearch.runtime.arrays import Array
from vecsearch.runtime.feedback import excerpt, log
from vecsearch.runtime.safe_files import StrPath
from vecsearch.text.numbers import as_number

_TEXT_NAMES = [
    ("text_a", "text_b"),
    *((f"{n}1", f"{n}2") for n in ("text", "sentence", "question")),
]
_LABEL_NAMES = ("label", "is_duplicate", "score", "similarity")
_CAPTION = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|average|mean|count)?[\W\d]*", re.IGNORECASE
)
_LABEL_WORDS = {"true": 1, "yes": 1, "duplicate": 1, "false": 0, "no": 0, "different": 0}


type PairsLike = Iterable[tuple[str, str, float | str]] | Documents | StrPath
"""Two texts and a label for each pair: as tuples, or as the columns of a table."""


class LabelledPairs(NamedTuple):
    left: list[str]
    right: list[str]
    labels: Array
    rows: list[Any]  # the column `row`, which a report's decisions have


def read_pairs(pairs: Any, label: str | None) -> LabelledPairs:
    source = as_source_or_path(pairs)
    left, right, labels, rows = [], [], [], []
    columns = None
    for values, places, _ in source.records():
        for row, value in enumerate(values):
            numbered = value.get("row") if isinstance(value, Mapping) else None
            if isinstance(value, Mapping):
                columns = columns or _columns(list(value), source.options.text, label, places[row])
                value = [value.get(column) for column in columns]
            if not isinstance(value, list | tuple) or len(value) != 3:
                raise InputError(
                    f"{places[row]}: expected two texts and a label, not {excerpt(value)}."
                )
            if _is_totals(*value[:2]):
                log.warning("%s: skipped what looks like a row of totals.", places[row])
                continue
            if not all(isinstance(text, str) for text in value[:2]):
                raise InputError(f"{places[row]}: a text is missing.")
            if (number := _label(value[2])) is None:
                raise InputError(
                    f"{places[row]}: the label {excerpt(value[2])} is not a number, yes or no."
                )
            left.append(value[0])
            right.append(value[1])
            labels.append(number)
            rows.append(as_number(numbered))
    if len(labels) > 4 and set(labels[:-1]) == {0, 1} and labels[-1] == sum(labels[:-1]) > 1:
        log.warning("Skipped the last pair, whose label is the total of the others.")
        del left[-1], right[-1], labels[-1], rows[-1]
    check_texts(left + right)
    return LabelledPairs(left, right, np.array(labels, float), rows)


def _is_totals(*texts: Any) -> bool:
    """Neither has a word, unless it is such a row's caption, and one is blank."""
    cells = ["" if text is None else str(text).strip() for text in texts]
    return not all(cells) and all(map(_CAPTION.fullmatch, cells))


def _columns(names: list[str], texts: Sequence[str], label: str | None, place: str) -> list[str]:
    if len(texts) not in (0, 2):
        raise UsageError("Name two columns with `text=`, one for each text of a pair.")
    found = (
        [find_column(names, name) for name in pair] for pair in ([texts] if texts else _TEXT_NAMES)
    )
    sides = next(filter(all, found), None)
    labelled = next(
        filter(None, (find_column(names, n) for n in ([label] if label else _LABEL_NAMES))), None
    )
    if len(names) == 3:  # what is left over must be the rest
        labelled = labelled or (
            None if label else next(n for n in names[::-1] if n not in (sides or ()))
        )
        sides = sides or (None if texts else [name for name in names if name != labelled])
    if not sides or not labelled:
        listed = ", ".join(map(excerpt, names))
        raise InputError(
            f"{place}: name the pair's columns with `text=` (both) and `label=`; "
            f"there are {listed}."
        )
    return [*map(str, sides), labelled]


def _label(value: Any) -> float | None:
    if isinstance(value, bool | np.generic):
        value = float(value) if not isinstance(value, str) else value
    if not isinstance(value, str):
        number = as_number(value)
        return number if number is not None and abs(number) < 1e300 else None
    word = value.strip().lower()
    decimal = re.sub(r"^(-?\d+),(\d\d?|\d{4,})$", r"\1.\2", word)  # 3,5 but not 1,000
    return _LABEL_WORDS.get(word, as_number(decimal))
