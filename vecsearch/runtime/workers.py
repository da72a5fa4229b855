"""Where tasks run: on local threads, or on a Dask cluster. The tasks are the same.

A handle stands for a task's result, wherever that is. Handles, and lists of them, can be
passed to further tasks, so large results never have to come back to the caller.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from vecsearch.errors import UsageError
from vecsearch.runtime import threads
from vecsearch.runtime.extras import require

if TYPE_CHECKING:
    from vecsearch.runtime.processes import Helpers

Handle = Any


class DaskClient(Protocol):
    """A `dask.distributed.Client`."""

    @property
    def persist(self) -> object: ...


class _Task(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def _evaluate(handle: Handle) -> Any:
    if type(handle) is _Task:
        return handle.function(*map(_evaluate, handle.arguments))
    return list(map(_evaluate, handle)) if type(handle) is list else handle


class Workers:
    """This process's threads. Leaving a `with` block ends any helper processes."""

    _helpers: "Helpers | None" = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helpers:
            self._helpers.close()

    def share(self, value: Any) -> Handle:
        """A handle for a value that tasks need."""
        return _Task(lambda: value, ())

    def defer(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        """A task, which runs when its result is needed."""
        return _Task(function, arguments)

    def hold(self, handles: Sequence[Handle]) -> list[Handle]:
        """Run tasks that use all cores by themselves, and keep the results where they are."""
        return [self.share(_evaluate(handle)) for handle in handles]

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        """Run tasks side by side, and bring their results here."""
        return threads.each(_evaluate, handles)

    def gather_apart(self, handles: Sequence[Handle], is_long: bool) -> list[Any]:
        """`gather` for tasks that hold the GIL. If that `is_long`, other processes take some."""
        if not is_long:
            return list(map(_evaluate, handles))
        from vecsearch.runtime.processes import Helpers

        self._helpers = self._helpers or Helpers()
        calls = (partial(task.function, *map(_evaluate, task.arguments)) for task in handles)
        return self._helpers.map(call, calls)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.gather([self.defer(function, *arguments)])[0]


class _DaskWorkers(Workers):
    """Everything is part of a task graph, so what a dying worker held is computed again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._delayed = require("dask", "dask", "Running on a cluster").delayed

    def share(self, value: Any) -> Handle:
        # Wrapped, since Dask would take a dataclass or a tuple apart in search of handles.
        return self.hold([self._delayed(_Constant(value), traverse=False)()])[0]

    def defer(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        return self._delayed(function)(*arguments)

    def hold(self, handles: Sequence[Handle]) -> list[Handle]:
        with _large_graphs_expected():
            return self._client.persist(list(handles)) if handles else []

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        with _large_graphs_expected():
            return self._client.gather(self._client.compute(list(handles))) if handles else []

    def gather_apart(self, handles: Sequence[Handle], is_long: bool) -> list[Any]:
        return self.gather(handles)


class _Constant:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _large_graphs_expected() -> Any:
    """Dask advises scattering large values, but those are lost with the worker that has them."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"})


def workers_for(client: DaskClient | None) -> Workers:
    if client is None:
        return Workers()
    if not isinstance(client, require("distributed", "dask", "Running on a cluster").Client):
        raise UsageError("client must be a dask.distributed Client.")
    return _DaskWorkers(client)


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at an address, or None without one."""
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask", "Running on a cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"Can't reach a Dask scheduler at {address}: {error}.") from error
    with client:
        yield client
