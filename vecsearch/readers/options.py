"""How to read a source."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vecsearch.arguments import check_choice
from vecsearch.batches import Places
from vecsearch.errors import UsageError
from vecsearch.option_values import FORMATS, SPLITS


@dataclass(frozen=True)
class ReadOptions:
    text: Sequence[str] = ()  # the columns to join into the text
    id: str | None = None
    format: str | None = None
    encoding: str | None = None
    header: bool = True
    split: str | None = None
    table: str | None = None  # a SQLite table, or a sheet
    sql: str | None = None
    keep_blank: bool = False  # give blank rows as empty texts, to stay aligned with the file

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.split is not None:
            check_choice("split", self.split, SPLITS)
        if self.encoding is not None:
            try:
                b"\0".decode(codecs.lookup(self.encoding).name, "ignore")
            except (LookupError, TypeError, ValueError) as error:
                raise UsageError(f"{self.encoding!r} is not a text encoding; try utf-8.") from error


class Records(NamedTuple):
    """Consecutive rows of a source as it has them: strings, or dicts by column."""

    values: list[Any]
    places: Places
