"""Progress in a notebook, as plain HTML that needs no widgets."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

_SECONDS_BETWEEN = 0.5  # also before the first, so that quick work shows nothing


def is_running() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    import html

    from IPython.display import HTML, display

    lock, is_over, done = threading.Lock(), threading.Event(), 0

    def advance(amount: int) -> None:
        nonlocal done
        with lock:
            done += amount

    def show() -> None:
        """By the clock, since some work has no amounts to report."""
        shown = None
        while not is_over.wait(_SECONDS_BETWEEN):
            share = f' value="{done}" max="{total}"' if total else ""
            count = f" {done:,}" if done else ""
            bar = HTML(f"{html.escape(label)} <progress{share}></progress>{count}")
            if shown:
                shown.update(bar)
            else:
                shown = display(bar, display_id=True)
        if shown:
            shown.update(HTML(""))

    # The context tells the kernel which cell the output belongs to.
    painter = threading.Thread(target=copy_context().run, args=[show], daemon=True)
    painter.start()
    try:
        yield advance
    finally:
        is_over.set()
        painter.join()
