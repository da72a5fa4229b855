"""Commands about the vectors themselves."""

from dataclasses import asdict
from itertools import islice
from typing import Any

import click

from vecsearch.cli import options, output
from vecsearch.cli.options import InputOptions, ModelOptions
from vecsearch.runtime.feedback import counted


@click.command()
@click.argument("texts", metavar="[TEXT TEXT...]", nargs=-1)
@click.option("--from", "source", metavar="SOURCE", help="Compare the documents of a file.")
@click.option("--plot", metavar="FILE", help="Draw a heat map: .png, .svg or .pdf.")
@options.rerank_options
@options.input_options
@options.model_options
@options.output_options
def compare(
    texts: tuple[str, ...],
    source: str | None,
    plot: str | None,
    rerank: Any,
    inputs: InputOptions,
    models: ModelOptions,
    form: str | None,
) -> None:
    """Print the cosine of two texts, or the matrix of many.

    \b
      vecsearch compare "a cat sat" "a kitten was sitting"
      vecsearch compare --from sentences.txt --plot heat.png
    """
    from vecsearch.analysis import matrices, plots

    options.exactly_one(**{"TEXT": texts, "--from": source})
    items = list(
        texts if source is None else islice(inputs.read(source).texts(), matrices.MOST_COMPARED + 1)
    )
    if len(items) < 2:
        raise click.UsageError("Give at least two texts, each in quotes.")
    if plot:
        plots.check_plot(plot)
    scores = matrices.compare(items, model=models.encoder(), rerank=rerank)
    if plot:
        plots.draw_heat_map(items, scores, plot)
    lines = list(zip(items, scores.tolist(), strict=True))
    numbered = [{str(i): score for i, score in enumerate(line, 1)} for _, line in lines]
    if form == "json":
        output.show_one(form, {"texts": items, "scores": scores.tolist()}, output.say)
    elif form == "nl":
        output.show_rows(form, ({"text": text, "scores": line} for text, line in lines))
    elif form == "csv":
        output.show_rows(
            form, ({"text": text} | row for text, row in zip(items, numbered, strict=True))
        )
    elif len(items) == 2:
        output.say(f"{scores[0, 1]:z.3f}")
    else:
        output.print_table(
            [{"": i + 1} | row | {"text": items[i]} for i, row in enumerate(numbered)]
        )


@click.command()
@options.sources_argument
@click.option("-o", "--output", "target", required=True, metavar="X.npy", help="The file to write.")
@click.option("--no-normalize", is_flag=True, help="Keep the plain averages, at their own lengths.")
@options.scheduler_option
@options.input_options
@options.model_options
@options.output_options
def embed(
    sources: tuple[str, ...],
    target: str,
    no_normalize: bool,
    scheduler: str | None,
    inputs: InputOptions,
    models: ModelOptions,
    form: str | None,
) -> None:
    """Write one vector for each row, in order, as a numpy array.

    An empty row, or one with no known word, gets zeros.

    \b
      vecsearch embed spam.csv -o X.npy -m sms.bin --no-normalize
    """
    from vecsearch.analysis import matrices
    from vecsearch.runtime.workers import connected

    source, encoder = inputs.read(*sources, keep_blank=True), models.encoder()
    with connected(scheduler) as client:
        done = matrices.embed(
            source, target, model=encoder, normalize=not no_normalize, client=client
        )
    line = (
        f"Wrote {done.rows:,} × {done.dim} to {target}; "
        f"{done.without_known_words:,} without known words."
    )
    output.show_one(form, done._asdict(), lambda: output.say(line))


@click.command()
@options.sources_argument
@click.option(
    "-o",
    "--output",
    "target",
    required=True,
    metavar="MODEL",
    help="The file to write: text for .txt or .vec, else binary.",
)
@options.training_options
@options.input_options
def train(
    sources: tuple[str, ...], target: str, training: dict[str, Any], inputs: InputOptions
) -> None:
    """Train Word2Vec or fastText vectors, for use with -m.

    \b
      vecsearch train spam.csv -o sms.bin --epochs 50 --seed 42 --workers 1
      vecsearch train reviews/ -o reviews.bin --algorithm fasttext
    """
    import vecsearch
    from vecsearch.runtime.outputs import check_outputs

    source = inputs.read(*sources)
    check_outputs([target], source.read_from)
    vectors = vecsearch.train(source.texts(), target, **training)
    output.say(f"Wrote {counted(len(vectors), 'word')} × {vectors.vector_size} to {target}.")


@click.command()
@options.sources_argument
@click.option("-o", "--output", "target", required=True, metavar="MODEL", help="The file to write.")
@options.teacher_option
@click.option("-m", "--model", metavar="MODEL", help="The word vectors to start from.")
@click.option("--dim", type=options.POSITIVE, metavar="N", help="Dimensions. [default: 384]")
@options.input_options
@options.output_options
def distill(
    sources: tuple[str, ...], target: str, inputs: InputOptions, form: str | None, **given: Any
) -> None:
    """Fit word vectors to a transformer on your texts, for use with -m.

    The teacher reads a sample once. Where that would not help, the base model is written.

    \b
      vecsearch distill tickets.csv -o tickets.model
      vecsearch build tickets tickets.csv -m tickets.model
    """
    import vecsearch

    encoder = vecsearch.distill(inputs.read(*sources), target, **given)
    agreement = encoder.agreement
    facts = {"model": encoder.name, "dimensions": encoder.dim, "is_distilled": False}
    line = f"Wrote {target}: {encoder.name}, {encoder.dim} dimensions."
    output.show_one(
        form, facts | (asdict(agreement) if agreement else {}), lambda: output.say(line)
    )
