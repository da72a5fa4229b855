"""Other systems and versions, as far as they can be played here."""

import fcntl
from types import SimpleNamespace

from conftest import python, write

import vecsearch
from vecsearch.cli import options
from vecsearch.runtime import safe_files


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
    monkeypatch.setattr(safe_files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: commands.append(command))
    vecsearch.embed(["text"], "out.npy")
    assert commands == [51, 51]  # the file and its folder
    with index._database.reading() as snapshot:
        assert snapshot.connection.value("PRAGMA fullfsync") == 1
