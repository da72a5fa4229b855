"""Many articles as blocks of records. One that can't be read doesn't stop the others."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from vecsearch.arguments import has_surrogate
from vecsearch.batches import BATCH_CHARACTERS, Batch, Places
from vecsearch.errors import InputError, MissingExtraError
from vecsearch.readers.articles import Article
from vecsearch.readers.formats import ARTICLE_SUFFIXES, File
from vecsearch.readers.options import Records
from vecsearch.runtime.feedback import counted, log

_PROBLEMS_SHOWN = 20
_RUN_BYTES, _FEWEST_RUNS = 4_000_000, 6  # of Markdown; a run takes about a sixth of a second
_EFFORT = {"html": 4, "pdf": 4, "docx": 20}  # for each byte
_BYTES_FOR_A_FILE = 3_000


def article_records(files: Iterable[File]) -> Iterator[Records]:
    articles, names, size = list[Article](), list[str](), 0
    for file in files:
        try:
            article, file.problem = _read(file), None
        except (InputError, MissingExtraError) as error:
            file.problem = type(error)(str(error))  # without the frames, which hold its text
            continue
        articles.append(article)
        names.append(file.source.name)
        size += len(article.text)
        if size > BATCH_CHARACTERS:
            yield Records(articles, Places("", names))
            articles, names, size = [], [], 0
    yield Records(articles, Places("", names))


def runs_for_processes(parts: list[Any]) -> list[list[File]]:
    """The articles in runs of like effort; none unless they are worth starting processes for."""
    if not all(isinstance(part, File) and part.is_article for part in parts):
        return []
    runs, room = list[list[File]](), 0
    for file in (file for file in parts if not file.is_skipped):
        if file.source.member or not (file.folder or file.source.is_file()):
            return []
        if room <= 0:
            runs.append([])
            room = _RUN_BYTES
        runs[-1].append(file)
        with suppress(OSError):
            effort = _EFFORT.get(ARTICLE_SUFFIXES.get(file.source.suffix, ""), 1)
            room -= effort * os.path.getsize(file.source.path) + _BYTES_FOR_A_FILE  # noqa: PTH202
    return runs if len(runs) >= _FEWEST_RUNS else []


def _read(file: File) -> Article:
    if has_surrogate(file.article_id or ""):
        raise InputError(f"{file.source.name} has a name that isn't UTF-8; rename it.")
    [([article], places, _)] = file.records()
    if article.metadata:
        Batch.checked([""], places, None, [article.metadata])  # or it would fail its whole batch
    return article


def report_problems(files: list[File]) -> None:
    """Once all have been read. It is an error if a folder, or the named files, gave nothing."""
    problems = [file.problem for file in files if file.problem]
    if not problems:
        return
    if len(files) == 1 and not files[0].folder:
        raise problems[0]
    for problem in problems[:_PROBLEMS_SHOWN]:
        log.warning("Skipped: %s", problem)
    if len(problems) > _PROBLEMS_SHOWN:
        log.warning("%s can't be read.", counted(len(problems) - _PROBLEMS_SHOWN, "more file"))
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.folder].append(file.problem)
    for folder, found in by_folder.items():
        if all(found) and (folder or len(found) == len(files)):
            raise InputError(
                f"No file {f'in {folder} ' if folder else ''}could be read. {found[0]}"
            )
