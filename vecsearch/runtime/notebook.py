"""Progress in a notebook, as plain HTML that needs no widgets."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_BETWEEN = 0.5  # also before the first, so that quick work shows nothing


def is_running() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from IPython.display import HTML, display

    lock, done, last = threading.Lock(), 0, time.monotonic()
    shown: Any = None

    def advance(amount: int) -> None:
        nonlocal done, last, shown
        with lock:
            done += amount
            if time.monotonic() - last < _SECONDS_BETWEEN:
                return
            last, share = time.monotonic(), f' value="{done}" max="{total}"' * bool(total)
            bar = HTML(f"{html.escape(label)} <progress{share}></progress> {done:,}")
            if shown:
                shown.update(bar)
            else:
                shown = display(bar, display_id=True)

    try:
        yield advance
    finally:
        if shown:
            shown.update(HTML(""))
