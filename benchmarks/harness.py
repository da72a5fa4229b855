"""Measuring in fresh processes, and printing each figure beside a peer's."""

import lzma
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import psutil

SMALLER_SIZE = 100_000
COLUMNS = ("bucket", "lang", "day", "user", "likes")
BUCKETS = 10_000


def lines_of(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


@dataclass
class Bench:
    data: Path
    work: Path
    size: int

    def texts(self, size: int | None = None) -> Path:
        path = self.work / f"texts-{size or self.size}.txt"
        if not path.exists():
            with lzma.open(self.data / "million.txt.xz") as file:
                path.write_bytes(b"".join(islice(file, size or self.size)))
        return path

    @cached_property
    def queries(self) -> list[str]:
        return lines_of(self.data / "queries.txt")

    @property
    def smaller(self) -> int:
        return min(self.size, SMALLER_SIZE)

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def index(self, size: int | None = None) -> Path:
        path = self.work / f"index-{size or self.size}"
        if not path.exists():
            vecsearch("build", path, self.texts(size))
        return path


def metadata_of(row: int) -> dict[str, Any]:
    """Made-up columns, the same for every tool."""
    values = (
        row * 7919 % BUCKETS,
        ("en", "de", "fr")[row % 3],
        f"2024-{row % 12 + 1:02}-{row % 28 + 1:02}",
        f"user{row * 31 % 50_000}",
        row * 13 % 977,
    )
    return dict(zip(COLUMNS, values, strict=True))


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def command(*arguments: Any) -> Run:
    """A whole process: its wall time and its peak resident memory."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, text=True) as process:
        peak = _watch_memory(process.pid)
        output = process.communicate()[0]
    seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return Run(seconds, peak[0] / 1e6, output)


def _watch_memory(pid: int) -> list[int]:
    """A child's ru_maxrss starts from its parent's size, so read its own high-water mark.

    Those of the processes that it starts are added.
    """
    peak, peaks = [0], dict[int, int]()

    def note(own: int) -> None:
        if (status := Path(f"/proc/{own}/status")).exists():
            peaks[own] = 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
        else:
            peaks[own] = max(peaks.get(own, 0), psutil.Process(own).memory_info().rss)

    def watch() -> None:
        with suppress(OSError, IndexError, psutil.Error):
            for step in count():
                note(pid)
                for child in psutil.Process(pid).children() if step % 25 == 24 else ():
                    with suppress(OSError, IndexError, psutil.Error):
                        note(child.pid)
                peak[0] = sum(peaks.values())
                time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    return peak


def vecsearch(*arguments: Any) -> Run:
    return command(sys.executable, "-m", "vecsearch", *arguments)


def peer(job: str, *arguments: Any) -> Run:
    return command(sys.executable, "-m", "benchmarks.peers", job, *arguments)


def middle(run: Callable[[], Run], times: int = 3) -> Run:
    return sorted(run() for _ in range(times))[times // 2]


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that nothing is warm from an earlier measurement."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def latency(function: Callable[[Any], Any], items: Iterable[Any]) -> float:
    """The median, in milliseconds."""
    return 1000 * statistics.median(timed(lambda item=item: function(item)) for item in items)


def recall(found: Sequence[Sequence[float]], floors: Sequence[float]) -> float:
    """The share of hits that score at least as well as the true tenth best."""
    pairs = zip(found, floors, strict=True)
    return statistics.mean(sum(s >= floor - 2e-6 for s in scores) / 10 for scores, floor in pairs)


def disk_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def ratio(work: str, ours: float, name: str, theirs: float, unit: str, target: float = 0) -> None:
    """Smaller figures are better; the target is how many times smaller ours should be."""
    verdict = f"{target:g}×{'' if theirs / ours >= target else ' MISSED'}" if target else ""
    _row(
        work,
        _figure(ours, unit),
        f"{name}: {_figure(theirs, unit)}",
        f"{theirs / ours:.1f}×",
        verdict,
    )


def bound(
    work: str, ours: float, unit: str = "", least: float | None = None, most: float | None = None
) -> None:
    target = f"≥ {least:g}" if least is not None else f"≤ {most:g}" if most is not None else ""
    missed = (least is not None and ours < least) or (most is not None and ours > most)
    _row(work, _figure(ours, unit), "", "", target + (" MISSED" if missed else ""))


def _figure(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if unit else f"{value:.4g}"
    return f"{digits} {unit}".strip()


def _row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(title: str) -> None:
    os.sync()  # one section's writes must not slow the next
    print(f"\n### {title}\n\n| Work | vecsearch | Peer | Ratio | Target |\n|---|---|---|---|---|")
