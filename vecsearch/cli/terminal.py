"""Notices and progress bars, on standard error."""

import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from vecsearch.runtime import feedback
from vecsearch.runtime.feedback import Advance, printable

_SHOW_AFTER_SECONDS = 0.5
_PARAMETER = re.compile(r'`([a-z_]+)=(|True|False|MODEL|"[a-z-]*")`')


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())


def notify(message: str) -> None:
    click.echo(printable(with_flags(message)), file=sys.stderr)


def with_flags(message: str) -> str:
    """The library's messages name parameters, as `header=False`. Here they are --no-header."""

    def flag(found: re.Match[str]) -> str:
        name, value = found[1].replace("_", "-"), found[2].strip('"') or found[2]
        spelled = {"": name, "True": name, "False": f"no-{name}", "MODEL": f"{name}-model"}
        return "--" + spelled.get(value, f"{name} {value}")

    return _PARAMETER.sub(flag, message)


class _Bars:
    """Shows the innermost piece of work, once it has proved long."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None

    @contextmanager
    def __call__(self, label: str, total: int | None) -> Iterator[Advance]:
        done, task, over = 0, None, False

        def show() -> None:
            nonlocal task
            with self._lock:
                if not over:
                    self._bar = self._bar or _start_bar()
                    task = self._bar.add_task(printable(label), total=total, completed=done)

        def advance(amount: int) -> None:
            nonlocal done
            with self._lock:
                done += amount
                if task is not None:
                    self._bar.update(task, completed=done)

        timer = threading.Timer(_SHOW_AFTER_SECONDS, show)
        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            with self._lock:
                over = True
                if task is not None:
                    self._bar.remove_task(task)
                    task = None
                    if not self._bar.tasks:
                        self._bar.stop()
                        self._bar = None


def _start_bar() -> Any:
    from rich import progress
    from rich.console import Console

    class Amount(progress.ProgressColumn):
        def render(self, task: progress.Task) -> str:
            if task.total:
                return f"{task.percentage:3.0f}%"
            return f"{task.completed:,.0f}" if task.completed else ""

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), Amount(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    bar = progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5
    )
    bar.start()
    return bar


def connect() -> None:
    feedback.log.handlers = [_Notices()]
    feedback.log.setLevel(logging.INFO)
    if sys.stderr.isatty():
        feedback.show_progress(_Bars())
