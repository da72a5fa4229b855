"""How to read a source."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vecsearch.arguments import check_choice, check_count, check_texts
from vecsearch.batches import Places
from vecsearch.errors import UsageError
from vecsearch.option_values import FORMATS, SPLITS

_SMALLEST_PASSAGE = 20


@dataclass(frozen=True)
class ReadOptions:
    text: Sequence[str] = ()  # the columns to join into the text
    id: str | None = None  # "" for none, whatever the columns are called
    format: str | None = None
    encoding: str | None = None
    header: bool = True
    split: str | None = None
    passage_size: int | None = None
    include: Sequence[str] = ()  # patterns for a folder's files; "" stands for the usual kinds
    exclude: Sequence[str] = ()
    table: str | None = None  # a SQLite table, or a sheet
    sql: str | None = None
    keep_blank: bool = False  # give blank rows as empty texts, to stay aligned with the file
    # An index's `split` and `passage_size` for articles, where the caller gave neither.
    article_cutting: tuple[str | None, int | None] = (None, None)

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.split is not None:
            check_choice("split", self.split, SPLITS)
        if self.passage_size is not None:
            check_count("`passage_size=`", self.passage_size, _SMALLEST_PASSAGE)
            if self.split not in (None, "passages"):
                raise UsageError('`passage_size=` is for `split="passages"`.')
        check_texts([*self.include, *self.exclude])
        if self.encoding is not None:
            try:
                b"\0".decode(codecs.lookup(self.encoding).name, "ignore")
            except (LookupError, TypeError, ValueError) as error:
                raise UsageError(f"{self.encoding!r} is not a text encoding; try utf-8.") from error

    def split_for(self, is_article: bool) -> str | None:
        """How a text is cut; None if it stays whole."""
        implied = (
            "passages" if self.passage_size else self.article_cutting[0] if is_article else None
        )
        split = self.split or implied
        return None if split == "none" else split


class Records(NamedTuple):
    """Consecutive rows of a source as it has them: strings, or dicts by column."""

    values: list[Any]
    places: Places
    omits_blanks: bool = False  # so a row without the text's column has an empty text
