"""Options that several commands share. Each group reaches its command as one argument."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vecsearch.cli.index_names import index_names, index_path
from vecsearch.errors import IndexNotFoundError
from vecsearch.option_values import (
    ALGORITHMS,
    FORMATS,
    IGNORABLES,
    MATCH_LEVELS,
    PASSAGE_SIZE,
    SPLITS,
    WEIGHTINGS,
)

if TYPE_CHECKING:
    from vecsearch.encoding.encoder import Encoder
    from vecsearch.index import Index
    from vecsearch.readers.source import Source

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

POSITIVE = click.IntRange(min=1)


def _group(
    argument: str, make: Callable[[dict[str, Any]], Any], *options: click.Option
) -> Decorator:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**values: Any) -> Any:
            own = {str(option.name): values.pop(str(option.name)) for option in options}
            return command(**values, **{argument: make(own)})

        bundled.__click_params__ = [*getattr(command, "__click_params__", []), *reversed(options)]  # type: ignore[attr-defined]
        return bundled

    return decorate


def _choice(values: Sequence[str]) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


@dataclass(frozen=True)
class InputOptions:
    options: dict[str, Any]

    def read(self, *sources: str, **overrides: Any) -> "Source":
        from vecsearch.readers.source import read

        return read(*_expanded(sources), **self.options | overrides)


def _expanded(sources: Sequence[str]) -> list[str]:
    """Windows' shells leave patterns and ~ to the program."""
    if sys.platform != "win32":
        return list(sources)
    expanded = []
    for name in map(os.path.expanduser, sources):
        matches = [] if Path(name).exists() else sorted(glob(name))  # noqa: PTH207
        expanded += matches or [name]
    return expanded


input_options = _group(
    "inputs",
    InputOptions,
    click.Option(
        ["--text"],
        multiple=True,
        metavar="COLUMN",
        help="The text's column; repeat to join several.",
    ),
    click.Option(["--id"], metavar="COLUMN", help='The id\'s column; "" numbers the rows.'),
    click.Option(
        ["--format"],
        type=_choice(FORMATS),
        metavar="FORMAT",
        help=f"If not evident: {', '.join(FORMATS)}.",
    ),
    click.Option(["--encoding"], metavar="NAME", help="The text encoding, if not evident."),
    click.Option(
        ["--no-header", "header"],
        flag_value=False,
        default=True,
        help="The first row is data; columns are named 1, 2...",
    ),
    click.Option(
        ["--split"],
        type=_choice(SPLITS),
        help="How to cut documents. [default: an index cuts whole files into passages]",
    ),
    click.Option(
        ["--passage-size"],
        type=POSITIVE,
        metavar="N",
        help=f"The most characters in a passage. [default: {PASSAGE_SIZE}]",
    ),
    click.Option(
        ["--include"], multiple=True, metavar="GLOB", help="Read only these files of a folder."
    ),
    click.Option(["--exclude"], multiple=True, metavar="GLOB", help="Leave these out."),
    click.Option(
        ["--table", "--sheet", "table"], metavar="NAME", help="A SQLite table, or a sheet."
    ),
    click.Option(["--sql"], metavar="QUERY", help="A query of a SQLite file."),
)


@dataclass(frozen=True)
class ModelOptions:
    """-m can be repeated; only `evaluate` uses more than the last."""

    values: dict[str, Any]

    @property
    def shaping(self) -> dict[str, Any]:
        return {key: self.values[key] for key in ("dim", "weighting")}

    def named(self) -> "Encoder | None":
        """The model as named, before any --dim or --weighting."""
        return self._load(self.values["model"][-1]) if self.values["model"] else None

    def chosen(self, index: "Index | None" = None) -> "Encoder | None":
        """None if no option speaks of the model, which leaves it to the library."""
        return self.encoder(index) if any(self.values.values()) else None

    def encoder(self, index: "Index | None" = None) -> "Encoder":
        """With no model named, an index's own is used."""
        return self._load(self.named() or (index and index.encoder), **self.shaping)

    def encoders(self) -> list["Encoder"]:
        return [self._load(name, **self.shaping) for name in self.values["model"] or [None]]

    def _load(self, model: Any, **shaping: Any) -> "Encoder":
        from vecsearch.encoding.encoder import Encoder

        return Encoder.load(
            model, limit=self.values["limit"], allow_pickle=self.values["allow_pickle"], **shaping
        )


model_options = _group(
    "models",
    ModelOptions,
    click.Option(
        ["-m", "--model"],
        multiple=True,
        metavar="MODEL",
        help="Word vectors or a transformer: a file, a folder, or a published name.",
    ),
    click.Option(["--dim"], type=POSITIVE, metavar="N", help="Keep the first N dimensions."),
    click.Option(["--weighting"], type=_choice(WEIGHTINGS), help="How much each word counts."),
    click.Option(
        ["--limit"], type=POSITIVE, metavar="N", help="Keep the model's N most frequent words."
    ),
    click.Option(
        ["--allow-pickle"], is_flag=True, help="Load a gensim pickle, which can run any code."
    ),
)


def _training(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


training_options = _group(
    "training",
    _training,
    click.Option(["--algorithm"], type=_choice(ALGORITHMS), help="[default: skipgram]"),
    click.Option(["--size"], type=POSITIVE, metavar="N", help="Dimensions. [default: 100]"),
    click.Option(
        ["--window"],
        type=POSITIVE,
        metavar="N",
        help="Words of context on each side. [default: 5, or 10 for a tiny corpus]",
    ),
    click.Option(
        ["--epochs"], type=POSITIVE, metavar="N", help="[default: more for a smaller corpus]"
    ),
    click.Option(
        ["--min-count"],
        type=POSITIVE,
        metavar="N",
        help="Leave out rarer words. [default: by corpus size]",
    ),
    click.Option(["--seed"], type=click.IntRange(min=0), metavar="N", help="[default: 1]"),
    click.Option(
        ["--workers"], type=POSITIVE, metavar="N", help="Threads; one gives repeatable vectors."
    ),
)


def _form(values: dict[str, Any]) -> str | None:
    chosen = [form for form, given in values.items() if given]
    if len(chosen) > 1:
        raise click.UsageError("Choose one of --json, --nl and --csv.")
    return chosen[0] if chosen else None


output_options = _group(
    "form",
    _form,
    click.Option(["--json"], is_flag=True, help="Print JSON."),
    click.Option(["--nl"], is_flag=True, help="Print JSON lines."),
    click.Option(["--csv"], is_flag=True, help="Print CSV."),
)

rerank_options = _group(
    "rerank",
    lambda values: values["rerank_model"] or values["rerank"],
    click.Option(["--rerank"], is_flag=True, help="Get a second opinion from all-MiniLM-L6-v2."),
    click.Option(
        ["--rerank-model"],
        metavar="MODEL",
        help="The same from another ONNX model: a name or folder.",
    ),
)


def _filter(values: dict[str, Any]) -> Any:
    if not values["where"]:
        return None
    from vecsearch.filters.parsing import from_expressions

    return from_expressions(values["where"])


where_option = _group(
    "where",
    _filter,
    click.Option(
        ["--where"],
        multiple=True,
        metavar="FILTER",
        help="key=value, key!=value, key>=10, key~part or JSON; repeat for AND.",
    ),
)


def judging_options(command: Command) -> Command:
    """Adds `match` and `ignore`."""
    ignore = click.option(
        "--ignore",
        multiple=True,
        metavar="WHAT",
        help=f"What doesn't matter in a duplicate, with commas: {', '.join(IGNORABLES)}.",
    )
    match = click.option(
        "--match", type=_choice(MATCH_LEVELS), help="What counts as a duplicate. [default: near]"
    )
    return match(ignore(command))


vectors_option = click.option(
    "--vectors", metavar="X.npy", help="Your own vectors, one for each row, in order."
)
teacher_option = click.option(
    "--teacher", metavar="MODEL", help="The transformer to learn from. [default: all-MiniLM-L6-v2]"
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
index_argument = click.argument("name", metavar="INDEX")
sources_argument = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)


def open_index(name: str) -> "Index":
    """Open an index for the length of the command."""
    from vecsearch.index import Index

    try:
        return click.get_current_context().with_resource(Index.open(index_path(name)))
    except IndexNotFoundError as error:
        names = index_names()
        fix = (
            f"choose from {', '.join(names[:20])}"
            if names and name not in names
            else "make one with vecsearch build"
        )
        raise IndexNotFoundError(f"There is no index at {index_path(name)}; {fix}.") from error


def exactly_one(**given: Any) -> None:
    """The keys are how the usage line spells each alternative."""
    if sum(value not in (None, ()) for value in given.values()) != 1:
        *first, last = given
        raise click.UsageError(f"Give exactly one of {', '.join(first)} and {last}.")
