"""gzip, bzip2 and xz."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error)

_CODECS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    ".gz": (b"\x1f\x8b\x08", gzip.open),
    ".bz2": (b"BZh91AY", bz2.open),
    ".xz": (b"\xfd7zXZ\x00", lzma.open),
}
SUFFIXES = tuple(_CODECS)


def decompressed(raw: Any) -> AbstractContextManager[IO[bytes]]:
    """A buffered file's content, recognised by its first bytes."""
    head = raw.peek(8)
    if head.startswith(b"BZh"):
        head = b"BZh9" + head[4:]  # the fourth byte is the level
    for magic, opener in _CODECS.values():
        if head.startswith(magic):
            return opener(raw, "rb")
    return nullcontext(raw)


def compressing(raw: IO[bytes], suffix: str) -> AbstractContextManager[IO[bytes]]:
    codec = _CODECS.get(suffix.lower())
    return codec[1](raw, "wb") if codec else nullcontext(raw)


def peekable(raw: Any) -> Any:
    return raw if hasattr(raw, "peek") else io.BufferedReader(io.BytesIO(raw.read()))


def is_decompressing(file: IO[bytes]) -> bool:
    return not isinstance(file, io.BufferedReader)
