"""The command line: options in, results out. Commands import the library only when they run."""

import errno
import io
import signal
import sys
import threading
from typing import Any

import click

from vecsearch import __version__
from vecsearch.cli import (
    dedupe_commands,
    explore_commands,
    query_commands,
    terminal,
    vector_commands,
    write_commands,
)
from vecsearch.errors import UsageError, VecsearchError
from vecsearch.runtime.feedback import printable

_SECTIONS = {
    "Search": ["demo", "query", "get", "facets", "export", "serve", "mcp"],
    "Keep an index": [
        "build", "add", "update", "delete", "info", "list", "check", "compact", "reencode",
    ],
    "Work on texts": ["dedupe", "evaluate", "cluster", "compare", "embed", "train", "distill"],
}  # fmt: skip
_COMMANDS = [
    command
    for module in (
        dedupe_commands,
        explore_commands,
        query_commands,
        vector_commands,
        write_commands,
    )
    for command in vars(module).values()
    if isinstance(command, click.Command)
]


class _Failure(click.ClickException):
    def format_message(self) -> str:
        return printable(terminal.with_flags(self.message))


class _WrongUsage(_Failure):
    exit_code = 2


class _Group(click.Group):
    def main(self, *arguments: Any, **settings: Any) -> Any:
        # On Windows, Click would expand *, ~ and %NAME% in every argument, a query included.
        return super().main(*arguments, windows_expand_args=False, **settings)

    def invoke(self, context: click.Context) -> Any:
        try:
            result = super().invoke(context)
            sys.stdout.flush()
        except VecsearchError as error:
            raise (_WrongUsage if isinstance(error, UsageError) else _Failure)(
                str(error)
            ) from error
        except MemoryError as error:
            raise _Failure("There isn't enough memory; work on fewer texts at once.") from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # Click ends quietly when a pipe's reader has gone
            about = f": {error.filename}" if error.filename else ""
            raise _Failure(f"{error.strerror or error}{about}.") from error
        return result

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = [self.commands[name] for name in names]
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:8}", c.get_short_help_str(66)) for c in commands])


@click.group(
    cls=_Group,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="vecsearch")
def main() -> None:
    """Find similar text, remove duplicates and build searchable corpora.

    INDEX is a name, kept in ./indexes (or $VECSEARCH_HOME), or a path with a slash in it.
    SOURCE is a file, a folder, or - for standard input.

    \b
      vecsearch build faq questions.csv
      vecsearch query faq "how do I reset my password?"
      vecsearch dedupe tweets.csv -o clean.csv --report dropped.csv
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding="utf-8", errors="backslashreplace", newline="", write_through=False
        )
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as for Ctrl-C
    terminal.connect()
