"""gzip, bzip2, xz and zstd."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError)


def _open_zstd(file: IO[bytes], mode: Any) -> Any:
    # Reddit's dumps have such a window.
    long_window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return zstd.open(file, mode, options=long_window if mode == "rb" else None)


_CODECS: dict[str, tuple[tuple[bytes, ...], Callable[..., Any]]] = {
    ".gz": ((b"\x1f\x8b\x08",), gzip.open),
    ".bz2": (tuple(b"BZh%d1AY" % level for level in range(1, 10)), bz2.open),
    ".xz": ((b"\xfd7zXZ\x00",), lzma.open),
    ".zst": ((b"\x28\xb5\x2f\xfd", b"P*M\x18"), _open_zstd),
}
SUFFIXES = tuple(_CODECS)


def decompressed(raw: Any) -> AbstractContextManager[IO[bytes]]:
    """A buffered file's content, recognised by its first bytes."""
    head = raw.peek(8)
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
