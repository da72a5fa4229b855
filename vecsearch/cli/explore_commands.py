"""Commands for looking at a corpus."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from vecsearch.cli import options, output
from vecsearch.cli.options import InputOptions, ModelOptions, open_index
from vecsearch.cli.terminal import notify
from vecsearch.runtime.feedback import counted
from vecsearch.runtime.scratch import Scratch

SENTENCES = (
    "this is the good machine learning book",
    "this is another book",
    "one more book",
    "this is the new post",
    "this is about machine learning post",
    "orange juice is the liquid extract of the fruit",
    "orange juice comes in several different varieties",
    "and this is the last post",
)


@click.command()
@options.model_options
@click.option("--train", is_flag=True, help="Learn word vectors from the eight sentences.")
@options.output_options
def demo(models: ModelOptions, train: bool, form: str | None) -> None:
    """Index eight sentences, and show which is nearest to each.

    \b
      vecsearch demo
      vecsearch demo --dim 50
    """
    from vecsearch.index import Index
    from vecsearch.store.schema import import_sqlite_utils_alone

    import_sqlite_utils_alone()
    model = {"model": models.named(), "train": train, **models.shaping}
    with (
        Scratch() as folder,
        Index.create(Path(folder, "demo"), SENTENCES, **model) as index,
    ):
        rows = [
            {"text": document.text, "score": hit.score, "nearest": hit.text}
            for document in index
            for hit in index.search_like(str(document.id), k=1)
        ]
    output.show_rows(form, rows)
    nearest = {row["text"]: row["nearest"] for row in rows}
    first, second = (text for text in SENTENCES if "orange" in text)
    if form is None:
        if nearest.get(first) == second and nearest.get(second) == first:
            output.say("\nThe two sentences about orange juice find each other.")
        output.say('\nNext: vecsearch build mine FILE && vecsearch query mine "some text"')


@click.command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@click.option("--index", "name", metavar="INDEX", help="Cluster a stored index instead.")
@click.option("-k", type=options.POSITIVE, metavar="N", help="How many clusters. [default: chosen]")
@click.option("--plot", metavar="FILE", help="Draw a labelled map: .png, .svg or .pdf.")
@click.option(
    "--rows",
    "all_rows",
    is_flag=True,
    help="Print each row's cluster and similarity to its centre.",
)
@click.option(
    "--outliers",
    type=options.POSITIVE,
    metavar="N",
    help="Print the N rows farthest from their centres.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N")
@options.where_option
@options.vectors_option
@options.input_options
@options.model_options
@options.output_options
def cluster(
    sources: tuple[str, ...],
    name: str | None,
    k: int | None,
    plot: str | None,
    all_rows: bool,
    outliers: int | None,
    seed: int,
    where: Any,
    vectors: str | None,
    inputs: InputOptions,
    models: ModelOptions,
    form: str | None,
) -> None:
    """Group texts by topic.

    \b
      vecsearch cluster titles.txt -k 20 --plot map.png
      vecsearch cluster --index faq --rows --csv > clusters.csv
    """
    from vecsearch.analysis import clusters, plots

    options.exactly_one(**{"SOURCE": sources, "--index": name})
    if plot:
        plots.check_plot(plot)
    index = None if name is None else open_index(name)
    if where and not index:
        raise click.UsageError("--where needs --index.")
    source = index.documents(where=where) if index else inputs.read(*sources)
    result = clusters.cluster(source, k, vectors=vectors, model=models.chosen(index), seed=seed)
    if left_out := int((result.labels == clusters.NO_CLUSTER).sum()):
        notify(f"{counted(left_out, 'text')} with no known word got the cluster -1.")
    if plot:
        result.plot(plot)
    if all_rows or outliers:
        output.show_rows(form, result.rows(result.outliers(outliers) if outliers else None))
    else:
        output.show_rows(form, map(asdict, result.clusters), _print_clusters)


def _print_clusters(clusters: list[output.Record]) -> None:
    lines: list[output.Record] = []
    for found in clusters:
        about = "telling words, and typical texts"
        lines.append(
            {"cluster": found["number"], "size": found["size"], about: ", ".join(found["words"])}
        )
        lines += [{about: f"· {text}"} for text in found["typical"]]
    output.print_table(lines)


@click.command()
@options.index_argument
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="[default: 8000]"
)
@click.option(
    "--host",
    default="127.0.0.1",
    help="Where to listen; beyond loopback needs a token. [default: 127.0.0.1]",
)
@click.option(
    "--write", "writable", is_flag=True, help="Allow add, update and delete; needs a token."
)
@click.option(
    "--token",
    envvar="VECSEARCH_TOKEN",
    show_envvar=True,
    help="Require this bearer token of every request for data.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="Also answer to this host name, as behind a proxy.",
)
@options.rerank_options
def serve(name: str, port: int, host: str, **settings: Any) -> None:
    """Serve a search page and a JSON API. By default: read-only, on this machine only.

    \b
      vecsearch serve faq
      VECSEARCH_TOKEN=$(openssl rand -hex 16) vecsearch serve faq --write
    """
    from vecsearch import server

    server.serve(open_index(name), host, port, **settings)


@click.command()
@click.argument("names", metavar="INDEX...", nargs=-1, required=True)
def mcp(names: tuple[str, ...]) -> None:
    """Let an assistant search indexes, over standard input and output.

    It speaks the Model Context Protocol, and is read-only. An assistant starts it from a folder of
    its own, so give it whole paths.

    \b
      vecsearch mcp ~/indexes/kb ~/indexes/faq
    """
    from vecsearch.mcp import create_server

    create_server(*map(open_index, names)).run()
