"""Notices and progress. The command line shows them, and a notebook the progress."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from vecsearch.runtime import notebook

log = logging.getLogger("vecsearch")

# Control characters but tab and line feed, reversals of direction, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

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
    is_in_notebook = _display is _silent and notebook.is_running()
    return (notebook.progress_bar if is_in_notebook else _display)(label, total)


_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Gather this thread's notices in a list, instead of logging them."""
    notices: list[str] = []
    outer = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(outer)


def _unless_collected(record: logging.LogRecord) -> bool:
    if (notices := _collected.get()) is not None:
        notices.append(record.getMessage())
    return notices is None


log.addFilter(_unless_collected)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def excerpt(value: object, width: int = 60) -> str:
    """A user's value, quoted and cut short, for a message."""
    shown = repr(value[: width + 1]) if isinstance(value, str) else " ".join(repr(value).split())
    return shown if len(shown) <= width + 2 else shown[:width] + "…"


def printable(text: str) -> str:
    """The text with anything that a terminal would obey written out as an escape."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)
