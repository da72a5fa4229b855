"""What every command does for its user: help, hints, and output that stays text."""

import os
import pty
import subprocess
import sys

import pytest
from conftest import write

from vecsearch import Document, Index
from vecsearch.cli import main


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
    advice = f'pip install "vecsearch[{extra}]"'
    if module == "onnxruntime" and sys.version_info >= (3, 15):
        advice = f"install vecsearch[{extra}] on Python 3.14"
    assert advice in cli.error(*arguments)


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
