"""Commands that change an index."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from vecsearch.cli import options, output
from vecsearch.cli.index_names import index_path
from vecsearch.cli.options import InputOptions, ModelOptions, open_index
from vecsearch.cli.terminal import notify
from vecsearch.runtime.feedback import counted, excerpt

if TYPE_CHECKING:
    from vecsearch.index import Index
    from vecsearch.results import WriteReport

_SKIPPED_SHOWN = 20
_train_flag = click.option("--train", is_flag=True, help="Learn word vectors from the documents.")
_distill_flag = click.option(
    "--distill", is_flag=True, help="Fit the word vectors to a transformer, on the documents."
)


def _summarise(index: "Index", report: "WriteReport", form: str | None) -> None:
    counts = {
        key: getattr(report, key)
        for key in ("added", "replaced", "unchanged", "deleted", "without_known_words")
    }
    documents, skipped = len(index), list(map(asdict, report.skipped))
    if report.superseded:
        notify(
            f"{counted(report.superseded, 'row')} had an id that came again; the last was taken."
        )

    def for_people() -> None:
        parts = [
            f"{n:,} {key.replace('_', ' ')}" for key, n in counts.items() if n or key == "added"
        ]
        parts += [f"{len(skipped):,} skipped as duplicates"] if skipped else []
        parts += [f"{counted(len(report.unreadable), 'file')} unreadable"] * bool(report.unreadable)
        output.say(f"{', '.join(parts)}; {index.path.name} has {counted(documents, 'document')}.")
        output.print_table(
            [
                {
                    "row": m.position + 1,
                    "of id": m.of,
                    "score": m.score,
                    "reason": m.reason,
                    "skipped text": m.text,
                }
                for m in report.skipped[:_SKIPPED_SHOWN]
            ]
        )
        if len(skipped) > _SKIPPED_SHOWN:
            notify(f"{len(skipped) - _SKIPPED_SHOWN:,} more were skipped; --json lists them all.")

    if form == "csv" and skipped:
        output.show_rows(form, skipped)
    else:
        unreadable = {"unreadable": report.unreadable} if report.unreadable else {}
        result = counts | {"skipped": skipped, "documents": documents} | unreadable
        output.show_one(form, result, for_people)


def _model_arguments(models: ModelOptions, train: bool, training: dict[str, Any]) -> dict[str, Any]:
    if training and not train:
        raise click.UsageError(f"--{next(iter(training)).replace('_', '-')} needs --train.")
    return {"model": models.named(), "train": train and (training or True), **models.shaping}


@click.command()
@options.index_argument
@options.sources_argument
@click.option(
    "--replace", is_flag=True, help="Replace an index of that name, once the new one is whole."
)
@options.vectors_option
@options.input_options
@options.model_options
@_distill_flag
@options.teacher_option
@_train_flag
@options.training_options
@options.output_options
def build(
    name: str,
    sources: tuple[str, ...],
    replace: bool,
    inputs: InputOptions,
    models: ModelOptions,
    train: bool,
    training: dict[str, Any],
    form: str | None,
    **given: Any,
) -> None:
    """Make a new index from files, folders or standard input.

    Columns other than the text and the id become metadata. Long files are cut into passages.

    \b
      vecsearch build tweets tweets.csv --text body --id tweet_id
      vecsearch build kb docs/ --exclude "drafts/"
      vecsearch build faq faq.csv --distill
      vecsearch build faq faq.csv --vectors X.npy
      cat titles.txt | vecsearch build titles - --train
    """
    from vecsearch.index import Index
    from vecsearch.store.schema import import_sqlite_utils_alone

    import_sqlite_utils_alone()
    source, model = inputs.read(*sources), _model_arguments(models, train, training)
    with Index.create(index_path(name), source, replace=replace, **model, **given) as index:
        assert index.build_report
        _summarise(index, index.build_report, form)


@click.command()
@options.index_argument
@options.sources_argument
@click.option(
    "--skip-duplicates",
    is_flag=True,
    help="Leave out near-copies of stored rows and of each other.",
)
@click.option(
    "--threshold", type=float, help="The cosine for --skip-duplicates. [default: by model]"
)
@options.where_option
@options.judging_options
@options.rerank_options
@options.vectors_option
@options.input_options
@options.output_options
def add(
    name: str,
    sources: tuple[str, ...],
    inputs: InputOptions,
    form: str | None,
    **given: Any,
) -> None:
    """Add new documents. Nothing is ever overwritten.

    \b
      vecsearch add tweets today.csv --skip-duplicates
      echo "one more book" | vecsearch add notes -
    """
    index = open_index(name)
    report = index.add(inputs.read(*sources), **given)
    _summarise(index, report, form)


@click.command()
@options.index_argument
@options.sources_argument
@click.option("--replace", is_flag=True, help="Delete the metadata keys that aren't given.")
@click.option("--prune", is_flag=True, help="Delete the ids and metadata keys that aren't given.")
@options.vectors_option
@options.input_options
@options.output_options
def update(
    name: str, sources: tuple[str, ...], inputs: InputOptions, form: str | None, **given: Any
) -> None:
    """Insert or change documents by id.

    Metadata keys that aren't given stay, and a JSON null removes one. A source is read as it was
    before, and a file that hasn't changed isn't read again.

    \b
      vecsearch update faq corrections.csv
      vecsearch update kb docs/ --prune
    """
    index = open_index(name)
    _summarise(index, index.update(inputs.read(*sources), **given), form)


@click.command()
@options.index_argument
@click.argument("ids", metavar="[ID...]", nargs=-1)
@options.where_option
@options.output_options
def delete(name: str, ids: tuple[str, ...], where: Any, form: str | None) -> None:
    """Delete documents by id or by filter.

    Given both, it deletes those of the ids that pass the filter.

    \b
      vecsearch delete faq 12 13
      vecsearch delete tweets --where "date<2020-01-01"
    """
    index = open_index(name)
    stored = {document.id for document in index.get_many(ids, missing_ok=True)}
    deleted, documents = index.delete(ids or None, where=where), len(index)
    if (missing := set(ids) - stored) and deleted <= len(stored):  # or they are files of passages
        notify(f"There is no document with id {', '.join(map(excerpt, sorted(missing)[:10]))}.")
    line = f"{deleted:,} deleted; {index.path.name} has {counted(documents, 'document')}."
    output.show_one(form, {"deleted": deleted, "documents": documents}, lambda: output.say(line))


@click.command()
@options.index_argument
@options.model_options
@_distill_flag
@options.teacher_option
@_train_flag
@options.training_options
def reencode(
    name: str, models: ModelOptions, train: bool, training: dict[str, Any], **given: Any
) -> None:
    """Switch an index to another model or weighting, in place.

    \b
      vecsearch reencode faq -m glove-wiki-gigaword-100
      vecsearch reencode faq --weighting idf
      vecsearch reencode faq --distill
    """
    index = open_index(name)
    report = index.reencode(**_model_arguments(models, train, training), **given)
    output.say(
        f"{counted(report.replaced, 'document')} encoded with {index.encoder.name}, "
        f"{report.without_known_words:,} without known words."
    )


@click.command()
@options.index_argument
@click.option(
    "--repair", is_flag=True, help="Rebuild the vectors and keywords if they are at fault."
)
@options.output_options
def check(name: str, repair: bool, form: str | None) -> None:
    """Verify the database, the model, the vectors and the keywords.

    \b
      vecsearch check faq --repair
    """
    index = open_index(name)
    problems = index.check(repair=repair)
    verdict = "Repaired." if repair else "Run this again with --repair; no document is lost."
    lines = [*problems, verdict] if problems else [f"{index.path.name} is sound."]
    result = {"ok": not problems or repair, "problems": problems}
    output.show_one(form, result, lambda: output.say("\n".join(lines)))
    if not result["ok"]:
        raise SystemExit(1)


@click.command()
@options.index_argument
@options.output_options
def compact(name: str, form: str | None) -> None:
    """Give space back, and remove deleted text from every file.

    \b
      vecsearch compact faq
    """
    index = open_index(name)
    before = index.size_in_bytes
    index.compact()
    after = index.size_in_bytes
    line = f"{index.path.name} went from {output.human_size(before)} to {output.human_size(after)}."
    output.show_one(form, {"bytes_before": before, "bytes": after}, lambda: output.say(line))
