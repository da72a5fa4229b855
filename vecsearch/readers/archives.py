"""Zip files, which spreadsheets and Word documents also are."""

import io
import os
import zipfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from vecsearch.errors import InputError, LimitError

MAGIC = b"PK\3\4"
# What a zip file is, by a member that only such a one has.
_KINDS = {
    "word/document.xml": "docx", "[Content_Types].xml": "xlsx",
    "META-INF/container.xml": "epub",
}  # fmt: skip
_ANY_RATIO_BYTES_STREAMED = 500_000_000
_ANY_RATIO_BYTES = 20_000_000
_MOST_RATIO = 200  # real documents stay under a quarter of it


def kind_of_zip(path: str | Path) -> str | None:
    """The format that is packed in it, or "zip" for a plain archive. None if it is no zip file."""
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        if "ppt/presentation.xml" in names:
            return "pptx"
        if {"mimetype", "content.xml"} <= names:
            with archive.open("mimetype") as file:
                return "xlsx" if b"spreadsheet" in file.read(100) else "odt"
        return next((kind for name, kind in _KINDS.items() if name in names), "zip")
    return None


class Archive:
    """A zip file of other files. It is opened once for all of them."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)  # noqa: PTH100

    @cached_property
    def file(self) -> zipfile.ZipFile:
        file = zipfile.ZipFile(self.path)
        unpacked = sum(member.file_size for member in file.infolist())
        if unpacked > max(_ANY_RATIO_BYTES_STREAMED, _MOST_RATIO * Path(self.path).stat().st_size):
            raise LimitError(
                f"{self.path} would unpack to {unpacked:,} bytes, over {_MOST_RATIO} times its "
                "size; if you trust it, unpack it first."
            )
        return file

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path,)


class Member(NamedTuple):
    archive: Archive
    name: str

    def open(self) -> IO[bytes]:
        try:
            return io.BufferedReader(self.archive.file.open(self.name))  # type: ignore[type-var]
        except RuntimeError as error:  # NotImplementedError is one
            cause = (
                "packed in a rare way" if isinstance(error, NotImplementedError) else "encrypted"
            )
            raise InputError(f"{self.archive.path} is {cause}; unpack it first.") from error


def check_unpacked_size(archive: zipfile.ZipFile, name: str, most: int) -> None:
    """For a format that is loaded whole, so a small file must not unpack to a huge one."""
    members = archive.infolist()
    unpacked, packed = sum(m.file_size for m in members), sum(m.compress_size for m in members)
    if unpacked > min(most, max(_ANY_RATIO_BYTES, _MOST_RATIO * packed)):
        raise LimitError(f"{name} would unpack to {unpacked:,} bytes, which is too much to load.")
    is_usual = all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members)
    if not is_usual or archive.testzip():  # which a false size fails
        raise zipfile.BadZipFile("its parts are damaged")
