"""The shape of the package: layers, exports, start-up, and the command line's manners."""

import ast
import fcntl
import os
import pty
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import python, write

import vecsearch
from vecsearch import Document, Index
from vecsearch.cli import main, options
from vecsearch.runtime import files

PACKAGE = Path(vecsearch.__file__).parent
# As in docs/architecture.md. A part imports only from the rows above its own.
LAYERS = [
    {"errors", "choices", "layout", "__version__"},
    {"runtime", "limits"},
    {"records", "text"},
    {"batches", "filters"},
    {"formats", "embedding", "store", "neighbors"},
    {"cache", "duplicates", "sklearn", "home"},
    {"search", "upkeep", "analysis"},
    {"index"},
    {"server"},
    {"cli"},
    {"__main__", "__init__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
HOMES = {
    "faiss": {"neighbors"}, "sqlite3": {"store", "formats"}, "sqlite_utils": {"store"},
    "numba": {"runtime"}, "click": {"cli"}, "fastapi": {"server"},
}  # fmt: skip


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (
                    (path.name, part, (prefix + alias.name).split(".")) for alias in node.names
                )


def test_imports_point_one_way():
    ours = [(name, part, target[1]) for name, part, target in imports() if target[0] == "vecsearch"]
    assert len(ours) > 500
    assert [item for item in ours if item[1] != item[2] and LEVEL[item[2]] >= LEVEL[item[1]]] == []
    assert [item for item in imports() if item[1] not in HOMES.get(item[2][0], [item[1]])] == []


def test_every_export_resolves():
    assert all(getattr(vecsearch, name).__name__ == name for name in vecsearch.__all__)


LOADED = """
import sys
from vecsearch.cli import main
main(sys.argv[1:], standalone_mode=False)
print("\\n" + " ".join(sys.modules))
"""


def modules_loaded(*arguments):
    return set(python(LOADED, *arguments, check=True).stdout.splitlines()[-1].split())


def test_start_up_loads_little():
    assert "numpy" not in modules_loaded("--help") | modules_loaded("dedupe", "--help")
    assert not {"numba", "gensim"} & modules_loaded(
        "build", "i", write("t.txt", "some text\n" * 1000)
    )
    assert not {"numba", "gensim", "pandas", "sqlite_utils", "tokenizers"} & modules_loaded(
        "query", "i", "text"
    )
    assert not {"numba", "gensim"} & modules_loaded("dedupe", "t.txt")


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(cli, name):
    assert f"vecsearch {name}" in cli(name, "--help").stdout


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("matplotlib", ["compare", "a", "b", "--plot", "x.png"], "plot"),
        ("onnxruntime", ["compare", "a", "b", "--rerank-model", "some/model"], "rerank"),
        ("python_calamine", ["build", "i", "t.xlsx"], "excel"),
        ("distributed", ["dedupe", "t.xlsx", "--scheduler", "unused"], "dask"),
    ],
)
def test_a_missing_extra_gives_the_install_command(cli, monkeypatch, module, arguments, extra):
    write("t.xlsx", "PK\3\4")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install "vecsearch[{extra}]"' in cli.error(*arguments)


def on_a_terminal(*arguments):
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "vecsearch", *arguments], stdout=terminal, stderr=terminal
    ):
        os.close(terminal)
        shown = b""
        try:
            while block := os.read(reader, 1 << 16):
                shown += block
        except OSError:  # the other end has closed
            os.close(reader)
    return shown.decode()


def test_a_text_cannot_drive_the_terminal_or_a_spreadsheet(cli):
    attack = "=1+1 \x1b]0;owned\x07 \x9b2J [bold]x[/bold]"
    Index.create("indexes/i", [Document(attack, attack, {attack: attack, "n": -5})])
    for form in ([], ["--csv"], ["--json"]):
        shown = on_a_terminal("query", "i", "owned", *form)
        assert "[bold]" in shown
        assert not any(code in shown for code in ("\x1b]", "\x07", "\x9b"))
    assert cli("export", "i", "--csv").stdout.count("'=1+1") == 4
    assert cli("export", "i", "--csv").stdout.rstrip().endswith(",-5")
    assert "\x1b" not in cli.error("build", "j", "no\x1b[2J.txt")


def test_tables_line_up(cli):
    cli(
        "build",
        "i",
        "-",
        input='{"id": "北京", "text": "same"}\n{"id": "a", "text": "same", "n": 1}\n',
    )
    assert cli("query", "i", "same").stdout.splitlines() == [
        "score  id    text", "1.000  北京  same", "1.000  a     same", "             · n: 1",
    ]  # fmt: skip


def test_a_closed_pipe_is_no_error():
    Index.create("indexes/i", ["some text"] * 5000).close()
    result = subprocess.run(
        f"{sys.executable} -m vecsearch export i | head -1", shell=True, capture_output=True
    )
    assert (result.stdout.count(b"\n"), result.stderr) == (1, b"")


def test_an_old_sqlite_is_named():
    code = "import sqlite3; sqlite3.sqlite_version_info = 3, 31; from vecsearch import Index"
    code += "; Index.create('i')"
    assert "needs SQLite 3.34 or later" in python(code).stderr


def test_on_windows_patterns_are_expanded_in_sources_alone(cli, monkeypatch):
    write("a.txt", "what is *.txt")
    write("b.txt", "other")
    with monkeypatch.context() as patch:
        patch.setattr(options, "sys", SimpleNamespace(platform="win32"))
        assert cli.json("build", "i", "*.txt")["documents"] == 2
    code = (
        "import click.core, os, types; from vecsearch.cli import main\n"
        "click.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); main()"
    )
    assert python(code, "compare", "*.txt", "$HOME", "--csv").stdout.count("\n$HOME,") == 1


def test_on_macos_a_sync_reaches_the_disk(monkeypatch, index):
    commands = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: commands.append(command))
    vecsearch.embed(["text"], "out.npy")
    assert commands == [51, 51]  # the file and its folder
    with index._database.reading() as snapshot:
        assert snapshot.connection.value("PRAGMA fullfsync") == 1
