"""The bytes of a file or of standard input."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from vecsearch.errors import InputError
from vecsearch.runtime import compression
from vecsearch.runtime.feedback import log

STANDARD_INPUT = "-"


class Input:
    def __init__(self, path: str, name: str | None = None) -> None:
        self.path = path
        self.name = name or ("standard input" if path == STANDARD_INPUT else path)
        self._copy: Path | None = None
        self._noticed: set[str] = set()

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    def notice(self, message: str) -> None:
        """Say something about this input once, however often it is read."""
        if message not in self._noticed:
            self._noticed.add(message)
            log.warning("%s: %s", self.name, message)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        try:
            with self._raw() as raw, compression.decompressed(raw) as content:
                yield content
        except compression.READ_ERRORS as error:
            cause = "it is cut short" if isinstance(error, EOFError) else error
            raise InputError(
                f"Can't read {self.name}: {getattr(error, 'strerror', None) or cause}."
            ) from error

    def _raw(self) -> Any:
        if self._copy or self.path != STANDARD_INPUT:
            return (self._copy or Path(self.path)).open("rb")
        return nullcontext(compression.peekable(sys.stdin.buffer))

    def keep(self) -> None:
        """Make a pipe readable a second time."""
        if not self._is_file() and not self._copy:
            with self.open() as content:
                self.on_disk(content)

    def on_disk(self, content: IO[bytes]) -> Path:
        """The unread content as a real file, for formats that can't be read in order."""
        if self._copy or (self._is_file() and not compression.is_decompressing(content)):
            return self._copy or Path(self.path)
        descriptor, name = tempfile.mkstemp(prefix="vecsearch-")
        weakref.finalize(self, _remove, name, os.getpid())
        with os.fdopen(descriptor, "wb") as copy:
            shutil.copyfileobj(content, copy)
        self._copy = Path(name)
        return self._copy

    def _is_file(self) -> bool:
        return self.path != STANDARD_INPUT and Path(self.path).is_file()


def _remove(name: str, owner: int) -> None:
    if os.getpid() == owner:  # not a forked child's to remove
        Path(name).unlink(missing_ok=True)


def format_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that names the format: ".csv" for "Tweets.CSV.gz"."""
    name = Path(os.fspath(path).lower())
    return (Path(name.stem) if name.suffix in compression.SUFFIXES else name).suffix
