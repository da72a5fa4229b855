"""Bytes to text to lines, a block at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from vecsearch.errors import InputError, LimitError
from vecsearch.limits import ROW_CHARACTERS
from vecsearch.readers.inputs import Input

_BLOCK_BYTES = 1 << 19
# Among all encodings, a few accents in a short file match an obscure one best.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "cp1251", "cp932", "gb18030", "cp949",
)  # fmt: skip
# Up to the twentieth line that isn't ASCII. With more, one cut emoji somewhere in a UTF-8 file
# would have all of it read as another encoding, instead of being refused by its line.
_SAMPLE = re.compile(rb"(?:[\0-\x7f]*+[^\n]*+\n?){20}")


class DecodedText:
    """An input's text, in blocks. `encoding` is known once a byte outside ASCII has come."""

    def __init__(self, source: Input, file: IO[bytes], encoding: str | None) -> None:
        self.source = source
        self.encoding = encoding
        self.has_mark = False  # a byte order mark, which is left out
        self._file = file

    def __iter__(self) -> Iterator[str]:
        line = 1
        try:
            for number, text in enumerate(self._blocks()):
                if not number and text.startswith("\ufeff"):
                    text, self.has_mark = text[1:], True
                line += text.count("\n")
                yield text
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            raise self._undecodable(line + before.count(b"\n")) from error

    def _blocks(self) -> Iterator[str]:
        with self.source.reading():
            blocks = iter(partial(self._file.read, _BLOCK_BYTES), b"")
            for block in blocks:
                if self.encoding is None and block.isascii() and block[:8].count(0) < 2:
                    yield block.decode()  # the same in every encoding that we detect but UTF-16
                    continue
                block += self._file.readline(_BLOCK_BYTES)
                self.encoding = self.encoding or self._detect(block)
                yield from codecs.iterdecode(chain([block], blocks), self.encoding)

    def _detect(self, block: bytes) -> str:
        import chardet

        sample = next(_SAMPLE.finditer(block))[0]
        found = chardet.detect(
            sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
        if found is None:
            raise InputError(
                f"{self.source.name} doesn't look like text; if it is, name its `encoding=`."
            )
        if not found.startswith("utf"):
            self.source.notice(f"read as {found}; if its letters look wrong, use `encoding=`.")
        return found

    def _undecodable(self, line: int) -> InputError:
        return InputError(
            f"{self.source.name}, line {line}: these bytes are not {self.encoding} text; "
            "repair the line, or name the right `encoding=`."
        )


class Lines(NamedTuple):
    first: int  # the first line's number
    lines: list[str]  # without `end`, but with any "\r" before it
    end: str


def line_blocks(blocks: Iterable[str], name: str) -> Iterator[Lines]:
    """Only a line feed ends a line, or a carriage return in a file that has nothing else."""
    number, end, size = 1, "", 0
    unfinished: list[str] = []
    for block in blocks:
        end = end or ("\n" if "\n" in block else "\r" if "\r" in block[:-1] else "")
        *lines, rest = block.split(end or "\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished, size = [], 0
            yield Lines(number, lines, end)
            number += len(lines)
        unfinished.append(rest)
        size += len(rest)
        if size > ROW_CHARACTERS:
            raise too_long(f"{name}, line {number}")
    if size:
        yield Lines(number, ["".join(unfinished)], "")


def too_long(place: str) -> LimitError:
    return LimitError(f"{place}: this row is over {ROW_CHARACTERS:,} characters long.")
