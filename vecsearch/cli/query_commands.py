"""Commands that read an index."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from vecsearch.cli import options, output
from vecsearch.cli.hits import print_documents, print_hits
from vecsearch.cli.index_names import home, index_names
from vecsearch.cli.options import InputOptions, open_index
from vecsearch.cli.output import Record
from vecsearch.cli.terminal import notify
from vecsearch.errors import VecsearchError
from vecsearch.option_values import HIT_COLUMNS, MODES

if TYPE_CHECKING:
    from vecsearch.index import Index


@click.command()
@options.index_argument
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--like", metavar="ID", help="Find documents like a stored one.")
@click.option(
    "--from", "source", metavar="SOURCE", help="Run one query for each document of a file."
)
@click.option(
    "-k", type=options.POSITIVE, default=10, metavar="N", help="How many hits. [default: 10]"
)
@click.option(
    "--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip the N best hits."
)
@options.where_option
@click.option("--min-score", type=float, metavar="S", help="Leave out hits with a lower cosine.")
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="By meaning, by words, or both. [default: hybrid for passages, else vector]",
)
@click.option("--exact", is_flag=True, help="Guarantee the true top k on a large index.")
@click.option("--explain", is_flag=True, help="Show which words matched, and by how much.")
@click.option("--one-per-file", is_flag=True, help="Keep only the best passage of each file.")
@click.option("--full", is_flag=True, help="Show each hit's whole text.")
@click.option("--highlight", is_flag=True, help="Add the matching words and best lines to JSON.")
@click.option("--collapse", is_flag=True, help="Fold near-duplicate hits into one.")
@options.judging_options
@options.rerank_options
@click.option(
    "--vectors", metavar="Q.npy", help="Your own vector for each query, with or without its text."
)
@options.input_options
@options.output_options
def query(
    name: str,
    words: tuple[str, ...],
    like: str | None,
    source: str | None,
    vectors: str | None,
    full: bool,
    inputs: InputOptions,
    form: str | None,
    **search: Any,
) -> None:
    """Find the documents most like a text.

    \b
      vecsearch query faq "how do I reset my password?"
      vecsearch query tweets "flight delayed" -k 5 --where "year>=2020" --mode hybrid
      vecsearch query faq --like 42 --explain
      vecsearch query faq --from questions.txt --nl
      vecsearch query faq --from tickets.csv -k 1 --min-score 0.5 --csv
    """
    if not vectors or words or like or source:
        options.exactly_one(**{"TEXT": words, "--like": like, "--from": source})
    if vectors and like:
        raise click.UsageError("Give --like or --vectors, not both.")
    index = open_index(name)
    search["highlight"] |= form is None and index.is_of_passages
    if words or like is not None:
        hits = (
            index.search_many([" ".join(words)], vectors=vectors, **search)[0]
            if like is None
            else index.search_like(like, **search)
        )
        output.show_rows(
            form, [hit.as_dict() for hit in hits], partial(_print_hits, full), HIT_COLUMNS
        )
        return

    if source is not None and form == "csv":
        joined = index.match(inputs.read(source), vectors=vectors, **search)
        output.show_csv(list(joined[0] if joined else ("query", *HIT_COLUMNS)), joined)
        return
    results = _results(index, source and inputs.read(source), vectors, search)
    if form == "csv":
        results = ({"query": r["query"]} | hit for r in results for hit in r["hits"] or [{}])
    output.show_rows(form, results, partial(_print_results, full), ("query", *HIT_COLUMNS))


def _results(
    index: "Index", source: Any, vectors: str | None, search: dict[str, Any]
) -> Iterator[Record]:
    from vecsearch.index.joining import with_hits

    if not source:
        for number, found in enumerate(index.search_many(vectors=vectors, **search), 1):
            yield {"query": f"vector {number}", "hits": [hit.as_dict() for hit in found]}
        return
    for asked, hits in with_hits(source, vectors, partial(index.search_many, **search)):
        own = {"query_id": asked.id, "query_metadata": asked.metadata}
        named = {key: value for key, value in own.items() if value}
        yield {"query": asked.text, **named, "hits": [hit.as_dict() for hit in hits]}


def _print_hits(full: bool, hits: list[Record]) -> None:
    print_hits(hits, full)
    if not hits:
        notify("No hits.")


def _print_results(full: bool, results: list[Record]) -> None:
    for result in results:
        output.say(" ".join(result["query"].split()), underline=True)
        print_hits(result["hits"], full)
        output.say("" if result["hits"] else "No hits.\n")


@click.command()
@options.index_argument
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.output_options
def get(name: str, ids: tuple[str, ...], form: str | None) -> None:
    """Show documents by id.

    \b
      vecsearch get faq 12 13 --json
    """
    documents = open_index(name).get_many(ids)
    output.show_rows(form, [document.as_dict() for document in documents], print_documents)


@click.command()
@options.index_argument
@options.where_option
@click.option("--vectors", is_flag=True, help="Add each document's vector, which build stores.")
@options.output_options
def export(name: str, where: Any, vectors: bool, form: str | None) -> None:
    """Print every document, as JSON lines that build reads back whole.

    \b
      vecsearch export faq > faq.jsonl
      vecsearch export faq --vectors > faq.jsonl
      vecsearch export tweets --where lang=en --csv
    """
    from vecsearch.tabular import flattened

    if vectors and form == "csv":
        raise click.UsageError("CSV can't carry vectors; leave out --csv.")
    documents = open_index(name).documents(where=where, vectors=vectors)
    if form == "csv":  # read twice, since the header needs every key and the rows may be many
        columns = {"id": None, "text": None} | {
            k: None for d in documents for k in flattened(d.as_dict())
        }
        output.show_csv(list(columns), (flattened(document.as_dict()) for document in documents))
    else:
        output.show_rows(form or "nl", (document.as_dict() for document in documents))


@click.command()
@options.index_argument
@options.where_option
@click.option("--top", type=options.POSITIVE, default=10, metavar="N", help="Values for each key.")
@options.output_options
def facets(name: str, where: Any, top: int, form: str | None) -> None:
    """Show the keys to filter by, with their commonest values.

    \b
      vecsearch facets tweets --where airline=United
    """

    def table(rows: list[Record]) -> None:
        for row in rows:
            row["values"] = " · ".join(f"{value} ({count:,})" for value, count in row["values"])
        output.print_table(rows)

    output.show_rows(form, map(asdict, open_index(name).facets(where=where, top=top)), table)


@click.command()
@options.index_argument
@options.output_options
def info(name: str, form: str | None) -> None:
    """Describe an index.

    \b
      vecsearch info faq --json
    """
    facts = open_index(name).info()

    def for_people() -> None:
        shown = facts | {"size": output.human_size(facts["bytes"])}
        for key, value in shown.items():
            if key != "bytes":
                output.say(
                    f"{key.replace('_', ' '):21}{format(value, ',' if type(value) is int else '')}"
                )

    output.show_one(form, dict(facts), for_people)


@click.command("list")
@options.output_options
def list_indexes(form: str | None) -> None:
    """List the indexes in ./indexes, or in $VECSEARCH_HOME.

    \b
      vecsearch list
    """
    rows = []
    for name in index_names():
        try:
            with open_index(name) as index:
                facts = {
                    "documents": len(index),
                    "bytes": index.size_in_bytes,
                    "model": index.encoder.name,
                }
                rows.append({"name": name, **facts})
        except VecsearchError as error:
            notify(str(error))

    def table(rows: list[Record]) -> None:
        output.print_table(
            [
                {
                    "name": r["name"],
                    "documents": r["documents"],
                    "size": output.human_size(r["bytes"]),
                    "model": r["model"],
                }
                for r in rows
            ]
        )
        if not rows:
            notify(f"There are no indexes in {home()}; make one with vecsearch build.")

    output.show_rows(form, rows, table, ("name", "documents", "bytes", "model"))
