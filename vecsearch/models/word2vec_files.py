"""Reading word2vec, GloVe and .vec files in blocks.

gensim's reader holds the whole table in memory, shows no progress, and takes NaN, a repeated
word or a one-number row without complaint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import IO

import numpy as np

from vecsearch.errors import ModelError
from vecsearch.runtime.arrays import Floats

_BLOCK_BYTES = 1 << 23
_MOST_DIMENSIONS = 16_384
_LONGEST_LINE = 1 << 20
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")

Block = tuple[list[str], Floats]


@dataclass(frozen=True)
class Layout:
    words: int | None  # None without a header
    dim: int
    binary: bool
    start: int  # of the first word
    ends_lines_in_cr: bool = False


def layout_of(head: bytes, name: str) -> Layout:
    """What the start of a file says about the rest."""
    start = len(head) - len(head.removeprefix(b"\xef\xbb\xbf").lstrip())
    end = b"\n" if b"\n" in head[start:].rstrip() or b"\r" not in head else b"\r"
    first, _, rest = head[start:].partition(end)
    fields = first.split()
    if len(fields) == 2 and all(field.isdigit() and len(field) < 12 for field in fields):
        words, dim = map(int, fields)
        numbers = rest.lstrip().partition(end)[0].split()[1:]
        # Raw floats can look like anything, but hardly like several numbers in a row.
        is_text = _count_numbers(numbers) >= min(dim, 2) or (
            not _CONTROL.search(rest) and rest[: 4 * dim + 20].isascii()
        )
        layout = Layout(words, dim, not is_text, start + len(first) + 1)
    else:
        layout = Layout(None, _count_numbers(fields[1:]), False, start)
    if not 0 < layout.dim <= _MOST_DIMENSIONS or (layout.words is None and _CONTROL.search(first)):
        cause = (
            "it is empty" if not head.strip() else "it doesn't start with a word and its numbers"
        )
        raise ModelError(f"{name} is not a word2vec, GloVe or fastText file: {cause}.")
    return replace(layout, ends_lines_in_cr=end == b"\r")


def _count_numbers(fields: list[bytes]) -> int:
    """How many fields at the end are numbers."""
    return next(
        (i for i, f in enumerate(reversed(fields)) if not _NUMBER.fullmatch(f)), len(fields)
    )


def read_blocks(file: IO[bytes], layout: Layout, name: str, limit: int | None) -> Iterator[Block]:
    file.read(layout.start)
    read = _binary_blocks if layout.binary else _text_blocks
    seen = 0
    for words, vectors in read(file, layout, name, limit):
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            raise ModelError(
                f"{name}: the vector of {words[finite.argmin()]!r} holds NaN or infinity."
            )
        seen += len(words)
        is_word = [bool(word.strip()) for word in words]
        yield list(compress(words, is_word)), vectors if all(is_word) else vectors[is_word]
    if seen != limit and (not seen or layout.words not in (None, seen)):
        fault = "is cut short" if seen <= (layout.words or 0) else "has a wrong header"
        raise ModelError(
            f"{name} {fault}: it promises {layout.words or 0:,} words and has {seen:,}."
        )


def _decoded(words: list[bytes]) -> list[str]:
    # The original word2vec cuts long words at a byte limit, even inside a character.
    return [word.decode(errors="replace") for word in words]


def _binary_blocks(
    file: IO[bytes], layout: Layout, name: str, limit: int | None
) -> Iterator[Block]:
    width, data = 4 * layout.dim, b""
    left = limit or float("inf")
    while left and (more := file.read(_BLOCK_BYTES)):
        data, at = data + more, 0
        words, vectors = [], []
        while left and 0 <= (space := data.find(b" ", at)) < len(data) - width:
            words.append(data[at:space].lstrip(b"\n"))
            at = space + 1 + width
            vectors.append(data[space + 1 : at])
            left -= 1
        data = data[at:]
        if left and len(data) > _LONGEST_LINE:
            raise ModelError(f"{name} is damaged: it has a word over {_LONGEST_LINE:,} bytes long.")
        yield _decoded(words), np.frombuffer(b"".join(vectors), "<f4").reshape(-1, layout.dim)


def _text_blocks(file: IO[bytes], layout: Layout, name: str, limit: int | None) -> Iterator[Block]:
    numbered = enumerate(_lines(file, layout), 1 + bool(layout.words))
    lines = islice(((number, line) for number, line in numbered if not line.isspace()), limit)
    while block := list(islice(lines, 1 + _BLOCK_BYTES // (10 * layout.dim))):
        try:
            words, numbers = zip(*(line.split(None, 1) for _, line in block), strict=True)
            vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
            if vectors.shape != (len(block), layout.dim):
                raise ValueError("ragged")
        except ValueError:  # a fault to name, or just a word with a space in it
            words, rows = zip(
                *(_parse_line(*line, layout.dim, name) for line in block), strict=True
            )
            vectors = np.array(rows, np.float32)
        yield _decoded(list(words)), vectors


def _lines(file: IO[bytes], layout: Layout) -> Iterator[bytes]:
    if not layout.ends_lines_in_cr:
        yield from iter(lambda: file.readline(_LONGEST_LINE), b"")
        return
    rest = b""
    while len(rest) < _LONGEST_LINE and (block := file.read(_LONGEST_LINE)):
        *lines, rest = (rest + block).split(b"\r")
        yield from (line + b"\n" for line in lines)
    yield from filter(None, [rest])


def _parse_line(number: int, line: bytes, dim: int, name: str) -> tuple[bytes, list[float]]:
    fields = line.split()
    has_word = not (line[:1].isspace() and len(fields) == dim)
    found = _count_numbers(fields[has_word:])
    if found != dim:
        cut = not line.endswith(b"\n") and found < dim
        fault = "is cut short" if cut else "is ragged"
        raise ModelError(f"{name} {fault}: line {number} has {found} numbers, not {dim}.")
    return b" ".join(fields[:-dim]), list(map(float, fields[-dim:]))
