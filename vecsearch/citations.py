"""Where a passage comes from. It is all in its metadata, so it survives an export."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

PREFIX = "passage_"  # of all the keys, for a row that has a column of one of their names
PLACE_KEYS = ("position", "line", "end_line", "page")  # these change when a passage moves
KEYS = ("source", "headings", *PLACE_KEYS)
_FILE_NAME = re.compile(r"([^/]+?)(?:/(?i:index|readme))?\.[A-Za-z]\w{0,7}(?:\.[gbx]z2?)?\Z")
_LONGEST_CONTEXT = 600


class Citation(msgspec.Struct):
    source: str
    headings: list[str]
    position: int
    line: int | None = None
    end_line: int | None = None
    page: int | None = None


def citation_of(metadata: Mapping[str, Any]) -> Citation | None:
    """None for a document that is no passage."""
    if f"{PREFIX}headings" in metadata:
        metadata = {key.removeprefix(PREFIX): v for key, v in metadata.items() if PREFIX in key}
    try:
        return msgspec.convert(metadata, Citation) if "headings" in metadata else None
    except msgspec.ValidationError:
        return None


def context_of(metadata: Mapping[str, Any]) -> str:
    """What is ranked in front of a passage: its file's name, title and headings. Else empty."""
    if (citation := citation_of(metadata)) is None:
        return ""
    title = metadata.get("title")
    parts = _name_in(citation.source), isinstance(title, str) and title, *citation.headings
    distinct = {part.lower(): part for part in parts if part}
    return " ".join(distinct.values())[-_LONGEST_CONTEXT:] + "\n"


@lru_cache(maxsize=1)
def _name_in(source: str) -> str | None:
    found = _FILE_NAME.search("/".join(source.split("/")[-2:])[-_LONGEST_CONTEXT:])
    return found[1] if found else None


def whole_of(id: str, metadata: Mapping[str, Any]) -> str:
    """The id of what a document was cut from, also into sentences or paragraphs; else its own."""
    whole = id.rpartition("#")[0]
    source = metadata.get(f"{PREFIX}source", metadata.get("source"))
    return whole if whole and source == whole else id


def without_place(metadata: Mapping[str, Any]) -> dict[str, Any]:
    prefix = PREFIX if f"{PREFIX}headings" in metadata else ""
    moving = {prefix + key for key in PLACE_KEYS}
    return {key: value for key, value in metadata.items() if key not in moving}
