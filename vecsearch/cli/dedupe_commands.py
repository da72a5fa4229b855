"""Commands about duplicates."""

import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vecsearch.cli import options, output
from vecsearch.cli.index_names import index_path, is_index
from vecsearch.cli.options import InputOptions, ModelOptions, open_index
from vecsearch.cli.terminal import notify
from vecsearch.runtime.feedback import counted

if TYPE_CHECKING:
    from vecsearch.analysis.evaluation import Evaluation, Point
    from vecsearch.duplicates.results import Deduplication
    from vecsearch.index import Index

_DUPLICATES_SHOWN = 20
_no_guards = click.option(
    "--no-guards", "guards", flag_value=False, default=True, help="Go by the cosine alone."
)


@click.command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@click.option("--index", "name", metavar="INDEX", help="Look at a stored index instead.")
@click.option(
    "-o",
    "--output",
    "target",
    metavar="CLEAN",
    help="Write the kept rows: a file, a folder for several inputs, or -.",
)
@click.option(
    "--report", metavar="FILE", help="List the dropped rows: .csv, .jsonl, .json or .html."
)
@click.option("--list-held", is_flag=True, help="Also report the pairs that the guards held apart.")
@click.option("--decisions", metavar="FILE", help="Apply the verdicts saved from an HTML report.")
@click.option(
    "--threshold", type=float, metavar="T", help="The least cosine of a match. [default: by model]"
)
@click.option(
    "--keep",
    default="whole",
    metavar="RULE",
    help="first, last, longest or max:COLUMN. [default: whole, the first that isn't cut off]",
)
@click.option("--within", metavar="COLUMN", help="Only match rows with the same value here.")
@click.option(
    "--against", metavar="SOURCE|INDEX", help="Drop only the rows that match one of these."
)
@options.where_option
@click.option("--fail-on-match", is_flag=True, help="Exit with status 1 if there is any duplicate.")
@click.option("--delete", is_flag=True, help="With --index, delete the duplicates from it.")
@options.judging_options
@_no_guards
@options.rerank_options
@click.option(
    "--rerank-threshold",
    type=float,
    metavar="T",
    help="Let the second opinion decide alone, from this score up.",
)
@options.scheduler_option
@options.vectors_option
@options.input_options
@options.model_options
@options.output_options
def dedupe(
    sources: tuple[str, ...],
    name: str | None,
    target: str | None,
    against: str | None,
    where: Any,
    fail_on_match: bool,
    delete: bool,
    scheduler: str | None,
    inputs: InputOptions,
    models: ModelOptions,
    form: str | None,
    **given: Any,
) -> None:
    """Find and remove duplicate texts.

    A copy may have other tags, credits or links, a typo or a cut-off end. Texts that differ in a
    negation, a number, a name or who does what are both kept. Without -o it only shows what it
    would drop.

    \b
      vecsearch dedupe tweets.csv -o clean.csv --report dropped.html
      vecsearch dedupe test.csv --against train.csv --match exact --fail-on-match
      vecsearch dedupe spam.csv --ignore links,numbers
      vecsearch dedupe --index faq --delete
    """
    from vecsearch.duplicates.api import deduplicate_files
    from vecsearch.runtime.scratch import Scratch
    from vecsearch.runtime.workers import connected

    options.exactly_one(**{"SOURCE": sources, "--index": name})
    if delete and name is None:
        raise click.UsageError("--delete needs --index; for a file, -o writes a clean copy.")
    if given["vectors"] and name is not None:
        raise click.UsageError("An index has its vectors already; leave out --vectors.")
    index = None if name is None else open_index(name)
    other = _index_named(against)
    if index and other and index.path.samefile(other.path):
        raise click.UsageError("Every document matches itself; leave out --against.")
    if where is not None and not (index or other):
        raise click.UsageError("--where filters an index; name one with --index or --against.")
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None} | {
        "against": other.documents(where=None if index else where)
        if other
        else against and inputs.read(against),
        "model": models.chosen(index or other),
        "survey": not (
            target or delete or given["report"] or fail_on_match or form in ("nl", "csv")
        ),
    }
    with connected(scheduler) as client, Scratch() as scratch:
        spool = scratch / "clean.out"  # a suffix that names no format, nor a folder
        clean = spool if target == "-" else target
        if index:
            stored = index.deduplicate(
                delete=delete, where=where, output=clean, client=client, **settings
            )
            result, ids = stored.result, stored.ids
        else:
            result, ids = (
                deduplicate_files(inputs.read(*sources), clean, client=client, **settings),
                None,
            )
        if target == "-":
            with spool.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
    if target == "-":
        notify(_summary(result, done=True))
    else:
        _show(result, ids, against is not None, form, done=bool(target or delete))
    if fail_on_match and len(result.dropped.rows):
        raise SystemExit(1)


def _index_named(against: str | None) -> "Index | None":
    """The index that --against means, unless it means a source."""
    if against is None or against == "-":
        return None
    if is_index(Path(against)):
        return open_index(str(Path(against).absolute()))
    return (
        open_index(against)
        if not Path(against).exists() and is_index(index_path(against))
        else None
    )


def _summary(result: "Deduplication", done: bool) -> str:
    counts = result.summary()
    kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("exact", "normalised", "semantic"))
    columns = [f"{name[:40]} ({rows:,})" for name, rows in result.differing_columns.items()]
    differing = (
        f"\nDropped rows differ from the kept ones in: {', '.join(columns[:20])}."
        if columns
        else ""
    )
    return (
        f"{counted(result.rows, 'row')}: {counts['kept']:,} kept, {counts['dropped']:,} "
        f"{'dropped' if done else 'to drop'} ({kinds}) at threshold {result.threshold:g}; "
        f"the guards held {counted(len(result.held.rows), 'pair')} apart.{differing}"
    )


def _show(
    result: "Deduplication", ids: list[str] | None, has_against: bool, form: str | None, done: bool
) -> None:
    def duplicates(most: int | None = None) -> list[output.Record]:
        rows = [asdict(duplicate) for duplicate in result.duplicates[:most]]
        if ids is None:
            return rows
        return [
            {"id": ids[r["position"]], "of_id": None if has_against else ids[r["of"]]} | r
            for r in rows
        ]

    if form in ("nl", "csv"):
        notify(_summary(result, done))
        output.show_rows(
            form, duplicates(), columns=("position", "of", "score", "kind", "confidence", "reason")
        )
    elif form == "json":
        groups = [{"size": size, "text": text} for size, text in result.largest_groups]
        survey = {
            "differing_columns": result.differing_columns,
            "largest_groups": groups,
            "dropped_at": {str(t): n for t, n in result.dropped_at.items()},
        }
        output.show_one(form, result.summary() | survey | {"duplicates": duplicates()}, output.say)
    else:
        output.say(_summary(result, done))
        if ids is not None and len(result.dropped.rows):
            _section(
                [
                    {"id": r["id"], "of id": r["of_id"], "score": r["score"], "reason": r["reason"]}
                    for r in duplicates(_DUPLICATES_SHOWN)
                ]
            )
            if len(result.dropped.rows) > _DUPLICATES_SHOWN:
                notify("--csv or --report lists them all.")
        _section([{"rows": size, "largest groups": text} for size, text in result.largest_groups])
        if result.dropped_at:
            drops = result.dropped_at | {result.threshold: len(result.dropped.rows)}
            _section([{"threshold": f"{t:g}", "would drop": drops[t]} for t in sorted(drops)])


def _section(rows: list[output.Record]) -> None:
    if rows:
        output.say()
        output.print_table(rows)


@click.command()
@click.argument("pairs", metavar="PAIRS")
@click.option(
    "--label", metavar="COLUMN", help="The label's column; --text twice names the texts'."
)
@click.option(
    "--precision",
    type=float,
    default=0.9,
    metavar="P",
    help="Suggest a threshold this precise. [default: 0.9]",
)
@click.option(
    "--duplicates-from",
    type=float,
    metavar="N",
    help="With graded labels, the least that marks a duplicate.",
)
@click.option("--plot", metavar="FILE", help="Draw precision and recall by threshold.")
@options.judging_options
@_no_guards
@options.rerank_options
@options.input_options
@options.model_options
@options.output_options
def evaluate(
    pairs: str,
    plot: str | None,
    inputs: InputOptions,
    models: ModelOptions,
    form: str | None,
    **given: Any,
) -> None:
    """Measure quality on your labelled pairs, and suggest a threshold.

    PAIRS has the columns text_a, text_b and label: 1 or 0, or a grade. Repeat -m to compare models.

    \b
      vecsearch evaluate pairs.tsv --precision 0.95 --plot curve.png
      vecsearch evaluate pairs.tsv -m wordllama -m sms.bin --rerank
    """
    from vecsearch.analysis import evaluation, plots

    if plot:
        plots.check_plot(plot)
    result = evaluation.evaluate(inputs.read(pairs), models=models.encoders(), **given)
    if plot:
        result.plot(plot)
    scores = [{"model": name, result.measure: score} for name, score in result.scores.items()]
    if form == "csv":
        output.show_rows(form, list(map(asdict, result.curve)) or scores)
    else:
        output.show_one(form, asdict(result), lambda: _print_evaluation(result, scores))


def _print_evaluation(result: "Evaluation", scores: list[output.Record]) -> None:
    def row(point: "Point") -> output.Record:
        marks = [name for name in ("default", "suggested") if getattr(result, name) == point]
        return {k.replace("_", " "): v for k, v in asdict(point).items()} | {"": ", ".join(marks)}

    output.say(counted(result.pairs, "pair"))
    _section(scores)
    if result.default is None:
        return
    points = {
        p.threshold: p
        for p in [*result.curve[20:50:5], result.curve[-1], result.default, result.suggested]
        if p
    }
    _section([row(points[threshold]) for threshold in sorted(points)])
    wanted = f"a precision of {result.wanted_precision:g}"
    output.say(
        f"\nFor {wanted}, use --threshold {result.suggested.threshold:g}."
        if result.suggested
        else f"\nNo threshold reaches {wanted}."
    )
