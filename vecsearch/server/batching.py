"""Searches that arrive together run together, sharing one pass over the vectors."""

import asyncio
from collections.abc import Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool

from vecsearch.index import Index
from vecsearch.results import Hit
from vecsearch.runtime.feedback import collecting_notices

_MOST_AT_ONCE = 64

Waiting = list[tuple[str, asyncio.Future[list[Hit]]]]


class Batcher:
    """Nothing waits for company: a batch is whatever came while the last one ran."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._waiting: dict[tuple[Any, str], Waiting] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the loop holds them only weakly

    async def search(self, text: str, options: dict[str, Any]) -> list[Hit]:
        loop = asyncio.get_running_loop()
        key, result = (loop, repr(options)), loop.create_future()
        if key not in self._waiting:
            self._waiting[key] = []
            task = loop.create_task(self._drain(key, options))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting[key].append((text, result))
        return await result

    async def _drain(self, key: tuple[Any, str], options: dict[str, Any]) -> None:
        waiting = self._waiting[key]
        try:
            while batch := waiting[:_MOST_AT_ONCE]:
                del waiting[:_MOST_AT_ONCE]
                try:
                    found = await run_in_threadpool(self._run, [text for text, _ in batch], options)
                except Exception as error:  # it lies in the options, which all of them share
                    for _, result in batch:
                        if not result.done():
                            result.set_exception(error)
                    continue
                for (_, result), hits in zip(batch, found, strict=True):
                    if not result.done():
                        result.set_result(hits)
        finally:
            del self._waiting[key]

    def _run(self, texts: list[str], options: dict[str, Any]) -> Sequence[list[Hit]]:
        with collecting_notices():  # dropped: one client's query is not for another, or the log
            return self._index.search_many(texts, **options)
