"""An output destroys nothing, is blamed for its own faults, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from conftest import contents, made_up_texts, python, write

from vecsearch import Encoder, Index, deduplicate_files, embed, errors
from vecsearch.runtime.safe_files import sqlite_uri
from vecsearch.runtime.scratch import Scratch

VECTORS = "cat 1 0 0\ndog 0 1 0\n"


@pytest.mark.parametrize("command", ["embed", "dedupe"])
@pytest.mark.parametrize("output", ["v.txt", "link.txt"])
def test_the_model_is_not_overwritten(cli, command, output):
    write("t.txt", "cat\n")
    Path("link.txt").symlink_to(write("v.txt", VECTORS))
    assert "also an input" in cli.error(command, "t.txt", "-m", "v.txt", "-o", output, status=2)
    with pytest.raises(errors.UsageError):
        embed(["cat"], output, model=Encoder.load("v.txt", dim=2))
    assert Path("v.txt").read_text() == VECTORS


@pytest.mark.parametrize("command", ["embed", "dedupe", "train"])
def test_an_index_is_not_overwritten(cli, tiny, command):
    Index.create("x", ["text"], model=tiny).close()
    before = contents("x")
    Path("link").symlink_to("x/index.sqlite")
    for output in ["link", "x/index.sqlite-wal", *(f"x/{name}" for name in before)]:
        assert "part of an index" in cli.error(command, "-", "-o", output, input="a\n", status=2)
    assert contents("x") == before


def test_a_file_on_standard_input_is_an_input():
    with write("t.txt", "cat\n").open() as file:
        result = python(
            "from vecsearch.cli import main; main()", "embed", "-", "-o", "t.txt", stdin=file
        )
    assert "also an input" in result.stderr
    assert Path("t.txt").read_text() == "cat\n"


OUT_OF_ROOM = """
import resource
from vecsearch.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
main()
"""


@pytest.mark.parametrize(
    ("arguments", "blamed"),
    [
        (["dedupe", "t.txt", "-o", "out.txt"], "out.txt"),
        (["dedupe", "t.txt", "-o", "out.csv"], "out.csv"),
        (["dedupe", "-", "-o", "out.txt"], "a copy of standard input"),
        (["embed", "t.txt", "-o", "out.npy"], "out.npy"),
        (["compare", "a", "b", "-m", "v.txt"], "a converted copy of v.txt"),
    ],
)
def test_a_full_disk_is_blamed_on_the_output(arguments, blamed):
    texts = write("t.txt", "\n".join(made_up_texts(2000))).read_text()
    write("v.txt", "".join(f"w{n} 1 2 3\n" for n in range(5000)))
    result = python(OUT_OF_ROOM, *arguments, input=texts)
    assert result.stderr.startswith("Error: Can't write ") and blamed in result.stderr
    assert {path.name for path in Path().iterdir()} == {"t.txt", "v.txt"}


@pytest.mark.parametrize("command", [["dedupe", "-o", "out.txt"], ["embed", "-o", "out.npy"]])
def test_what_a_kill_leaves_goes_with_the_next_run(command):
    """One has spooled its input by then, and the other has begun its draft."""
    Path("temp").mkdir()
    run = [sys.executable, "-m", "vecsearch", *command, "-"]
    environment = os.environ | {"TMPDIR": str(Path("temp").absolute())}
    with subprocess.Popen(run, stdin=subprocess.PIPE, env=environment) as killed:
        deadline = time.monotonic() + 60
        killed.stdin.write(b"a private line\n")
        killed.stdin.flush()
        while not list(Path().glob("**/.vecsearch-*/*")) and time.monotonic() < deadline:
            time.sleep(0.02)
        killed.send_signal(signal.SIGKILL)
    assert list(Path().glob("**/.vecsearch-*/*"))
    subprocess.run(run, input=b"text\n", env=environment, check=True)
    assert {path.name for path in Path().rglob("*")} == {"temp", command[-1]}


def test_the_drafts_of_a_running_process_stay():
    with Scratch(Path()) as folder:
        python("import vecsearch; vecsearch.embed(['a'], 'out.npy')", check=True)
        assert folder.is_dir()
    assert os.listdir() == ["out.npy"]  # noqa: PTH208


def test_an_iterator_can_be_deduplicated_into_a_file():
    deduplicate_files(iter(["a cat", "A CAT", "a train"]), "out.csv")
    assert Path("out.csv").read_text().count("\n") == 3


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/c?#%.db"), "file:///a%20b/c%3F%23%25.db"),
        (PureWindowsPath(r"C:\a\b.db"), "file:///C:/a/b.db"),
        (PureWindowsPath(r"\\host\share\b.db"), "file:////host/share/b.db"),
    ],
)
def test_a_sqlite_uri_has_no_host(path, uri):
    assert sqlite_uri(path) == uri
