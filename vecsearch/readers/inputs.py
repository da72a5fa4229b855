"""The bytes of a file or of standard input."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from vecsearch.errors import InputError
from vecsearch.readers.archives import Member
from vecsearch.runtime import compression
from vecsearch.runtime.feedback import log
from vecsearch.runtime.safe_files import writing_to
from vecsearch.runtime.scratch import Scratch

STANDARD_INPUT = "-"
_BLOCK_BYTES = 1 << 20
_BUFFER_BYTES = 1 << 13  # naming it spares two system calls a file


class Input:
    def __init__(self, path: str, name: str | None = None, member: Member | None = None) -> None:
        """A member of a zip file has a path as if that were a folder."""
        self.path, self.member = path, member
        self.name = name or ("standard input" if path == STANDARD_INPUT else path)
        self._copy: Path | None = None
        self._scratch: Scratch | None = None
        self._noticed: set[str] = set()

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    @property
    def real_path(self) -> str:
        return self.member.archive.path if self.member else self.path

    def absolute(self) -> "Input":
        return Input(os.path.abspath(self.path), self.name, self.member)  # noqa: PTH100

    def start(self, size: int) -> bytes:
        with self.open() as content, self.reading():
            return content.read(size)

    def notice(self, message: str) -> None:
        """Say something about this input once, however often it is read."""
        if message not in self._noticed:
            self._noticed.add(message)
            log.warning("%s: %s", self.name, message)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed. Read it inside `reading`."""
        with ExitStack() as stack:
            with self.reading():
                raw = stack.enter_context(self._raw())
                content = stack.enter_context(compression.decompressed(raw))
            yield content

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Blames errors on this input, so nothing may be written inside it."""
        try:
            yield
        except (*compression.READ_ERRORS, BadZipFile) as error:
            cause = "it is cut short" if isinstance(error, EOFError) else error
            raise InputError(
                f"Can't read {self.name}: {getattr(error, 'strerror', None) or cause}."
            ) from error

    def _raw(self) -> Any:
        if self.member and not self._copy:
            return self.member.open()
        if self._copy or self.path != STANDARD_INPUT:
            return open(self._copy or self.path, "rb", _BUFFER_BYTES)  # noqa: PTH123
        return nullcontext(compression.peekable(sys.stdin.buffer))

    def keep(self) -> None:
        """Make a pipe readable a second time."""
        if not (self.is_file() or self._copy or self.member):
            with self.open() as content:
                self.on_disk(content)

    def on_disk(self, content: IO[bytes]) -> Path:
        """The unread content as a real file, for formats that can't be read in order."""
        if self._copy or (self.is_file() and not compression.is_decompressing(content)):
            return self._copy or Path(self.path)
        with writing_to(f"a copy of {self.name} in {tempfile.gettempdir()}"):
            self._scratch = Scratch()  # it lasts as long as this object
            path = self._scratch.path / "input"
            with path.open("wb") as copy:
                while True:
                    with self.reading():
                        block = content.read(_BLOCK_BYTES)
                    if not copy.write(block):
                        break
        self._copy = path
        return path

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_scratch": None}  # another process doesn't own the copy

    def is_file(self) -> bool:
        return self.path != STANDARD_INPUT and Path(self.path).is_file()


def format_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that names the format: ".csv" for "Tweets.CSV.gz"."""
    stem, suffix = os.path.splitext(os.fspath(path).lower())  # noqa: PTH122  # pathlib is slow
    return os.path.splitext(stem)[1] if suffix in compression.SUFFIXES else suffix  # noqa: PTH122
