import os
import time

import pytest

from vecsearch.runtime import threads
from vecsearch.runtime.processes import Helpers


@pytest.mark.parametrize("dies", [False, True])
def test_helpers_take_some_items_and_lose_none(dies, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 3)
    parent, helpers = os.getpid(), Helpers()

    def work(item):
        time.sleep(0.02)
        return os._exit(1) if dies and os.getpid() != parent else (item, os.getpid())

    items, workers = zip(*helpers.map(work, range(20)), strict=True)
    helpers.close()
    assert items == tuple(range(20)) and (set(workers) == {parent}) == dies
