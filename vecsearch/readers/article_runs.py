"""Many articles as blocks of records. One that can't be read doesn't stop the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vecsearch.arguments import has_surrogate
from vecsearch.batches import BATCH_CHARACTERS, Batch, Places
from vecsearch.errors import InputError, MissingExtraError
from vecsearch.readers.articles import Article
from vecsearch.readers.formats import File
from vecsearch.readers.options import Records
from vecsearch.runtime.feedback import counted, log

_PROBLEMS_SHOWN = 20


def article_records(files: Iterable[File], is_alone: bool) -> Iterator[Records]:
    articles, names, size = list[Article](), list[str](), 0
    for file in files:
        try:
            article, file.problem = _read(file), None
        except (InputError, MissingExtraError) as error:
            if is_alone:
                raise
            file.problem = str(error)
            continue
        articles.append(article)
        names.append(file.source.name)
        size += len(article.text)
        if size > BATCH_CHARACTERS:
            yield Records(articles, Places("", names))
            articles, names, size = [], [], 0
    yield Records(articles, Places("", names))


def _read(file: File) -> Article:
    if has_surrogate(file.article_id or ""):
        raise InputError(f"{file.source.name} has a name that isn't UTF-8; rename it.")
    [([article], places)] = file.records()
    if article.metadata:
        Batch.checked([""], places, None, [article.metadata])  # or it would fail its whole batch
    return article


def report_problems(files: list[File]) -> None:
    """Once all have been read. It is an error if a folder, or the named files, gave nothing."""
    problems = [file.problem for file in files if file.problem]
    if not problems:
        return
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
