"""A folder of documents: finding the passage that answers, building it, and keeping it up."""

import random
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import (
    Bench,
    Run,
    bound,
    isolated,
    latency,
    lines_of,
    middle,
    peer,
    ratio,
    vecsearch,
)
from benchmarks.made_files import pdf
from benchmarks.quality import Figure, scratch_index

_FILES = 10_000
_LONGEST_HIT = 1_500


def run(bench: Bench) -> None:
    for options in ({}, {"rerank": True}, {"distill": True}):
        for figure in answers(bench.data, **options):
            bound(figure.name, figure.value, least=figure.least)
    folder, model = _markdown_folder(bench), peers.model_folder(bench)
    ours = middle(lambda: vecsearch("build", bench.fresh("kb"), folder))
    theirs = peer("lance_passages", model, folder, bench.fresh("kb-lance"))
    ratio(f"Build {_FILES:,} Markdown files", ours.seconds, "LanceDB", theirs.seconds, "s", 4)
    ratio("Its peak memory", ours.megabytes, "LanceDB", theirs.megabytes, "MB")

    def update() -> Run:
        file = folder / "7/7.md"
        file.write_text(f"A new paragraph, number {random.random()}.\n\n{file.read_text()}")
        return vecsearch("update", bench.work / "kb", folder, "--prune")

    ratio(
        "Update with one file changed",
        middle(update, 5).seconds,
        "the build",
        ours.seconds,
        "s",
        10,
    )
    ours, theirs = isolated(_query_times, bench.work, model, _questions(bench.data))
    ratio("One query", ours, "LanceDB, hybrid", theirs, "ms")
    _large_files(bench, folder)


def _questions(data: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in lines_of(data / "retrieval/manuals/questions.tsv")[1:])


def answers(data: Path, rerank: bool = False, distill: bool = False) -> Iterator[Figure]:
    """How often a string from the answer is in the first hit, and in the first three."""
    questions = _questions(data)
    with scratch_index(data / "retrieval/manuals/docs", distill=distill) as index:
        results = index.search_many(list(questions), k=3, rerank=rerank)
    has_answer = [
        [
            " ".join(answer.split()) in " ".join(h.text.split()) and len(h.text) <= _LONGEST_HIT
            for h in hits
        ]
        for answer, hits in zip(questions.values(), results, strict=True)
    ]
    how = ", reranked" * rerank + ", distilled" * distill
    for depth, least in ((1, 45), (3, 65)):
        share = 100 * sum(any(row[:depth]) for row in has_answer) / len(questions)
        yield Figure(f"Manuals, % answered in the first {depth}{how}", share, least)


def _markdown_folder(bench: Bench) -> Path:
    """The manuals' files in turn, with half their prose paragraphs swapped for other texts."""
    folder, draw = bench.fresh("markdown"), random.Random(0)
    manuals = [
        path.read_text() for path in sorted(bench.data.glob("retrieval/manuals/docs/**/*.md"))
    ]
    texts = iter(lines_of(bench.texts(1_000_000)))

    def swapped(paragraph: re.Match[str]) -> str:
        count = draw.randrange(2) * (1 + len(paragraph[0]) // 100)
        return " ".join(next(texts).lstrip("#`~<") for _ in range(count)) or paragraph[0]

    for number in range(_FILES):
        path = folder / f"{number % 100}/{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            re.sub(r"(?<=\n\n)[A-Z].*(?:\n\w.*)*", swapped, manuals[number % len(manuals)])
        )
    return folder


def _query_times(work: Path, model: Path, questions: dict[str, str]) -> tuple[float, float]:
    from vecsearch import Index

    with Index.open(work / "kb") as index:
        return latency(index.search, questions), latency(
            peers.Lance(model, work / "kb-lance").hybrid, questions
        )


def _large_files(bench: Bench, folder: Path) -> None:
    whole = "\n\n".join(path.read_text() for path in sorted(folder.rglob("*.md")))
    lines = lines_of(bench.texts(100_000))
    pages = [lines[start : start + 50] for start in range(0, len(lines), 50)]
    files = {f"{size} MB of Markdown.md": whole[: size * 10**6].encode() for size in (5, 25, 50)}
    files |= {f"a PDF of {count} pages.pdf": pdf(pages[:count]) for count in (200, 1000, 2000)}
    for name, content in files.items():
        (bench.work / name).write_bytes(content)
        done = vecsearch("build", bench.fresh("large"), bench.work / name)
        bound(f"Build from {Path(name).stem}", done.seconds, "s")
        bound("Its peak memory", done.megabytes, "MB")
    shutil.rmtree(folder)
