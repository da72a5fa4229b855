"""Notices and progress. The library only reports them; the command line shows them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

log = logging.getLogger("vecsearch")

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(label: str, total: int | None) -> Iterator[Advance]:
    yield lambda amount: None


_display: Display = _silent


def show_progress(display: Display) -> None:
    global _display
    _display = display


def progress(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce long work; call what it yields with each amount done."""
    return _display(label, total)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def excerpt(value: object, width: int = 60) -> str:
    """A user's value, quoted and cut short, for a message."""
    shown = repr(value[: width + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= width + 2 else shown[:width] + "…"
