import errno
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from functools import partial
from itertools import count, product
from pathlib import Path

import pytest
from conftest import (
    WORDS,
    brute_force,
    contents,
    made_up_texts,
    model_of_kind,
    python,
    reopened,
    tiny_encoder,
    write,
)

from vecsearch import Document, Index, errors
from vecsearch.neighbors import vectors
from vecsearch.store.connections import Connection

FIRST, MORE = made_up_texts(60), made_up_texts(50, seed=1)
MODEL = tiny_encoder(8)


def on_index(change):
    def run(kind):
        with reopened("index") as index:
            change(index, kind)

    return run


def build(dim, **options):
    return lambda kind: Index.create(
        "index", MORE, model=model_of_kind(kind, dim), **options
    ).close()


CHANGED = [Document(text, str(n)) for n, text in enumerate(MORE, 30)]
WRITES = {
    "build": build(8),
    "replace": build(4, replace=True),
    "add one": on_index(lambda index, kind: index.add(MORE[:1])),
    "add many": on_index(lambda index, kind: index.add(MORE)),
    "update": on_index(lambda index, kind: index.update(CHANGED, prune=True)),
    "delete": on_index(lambda index, kind: index.delete(map(str, range(1, 40)))),
    "compact": on_index(lambda index, kind: index.compact()),
    "reencode": on_index(lambda index, kind: index.reencode(model_of_kind(kind, 4))),
}


def observed():
    """All that a user can see of the index, once it has proved sound; None if there is none."""
    try:
        index = reopened("index")
    except errors.IndexNotFoundError:
        return None
    with index:
        assert index.check() == []
        documents = [document.as_dict() for document in index.documents(vectors=True)]
        return documents, index.search(FIRST[0], mode="hybrid")


def fail_at(step, patch, fail):
    """Make `fail` happen before the nth SQL statement or change to a file."""
    steps = count(1)

    def counting(original):
        def counted(*arguments, **options):
            if next(steps) == step:
                fail(arguments[0])
            return original(*arguments, **options)

        return counted

    for owner, name in [
        (Connection, "run"),
        (os, "fsync"),
        (Path, "replace"),
        (Path, "unlink"),
        (Path, "touch"),
    ]:
        patch.setattr(owner, name, counting(getattr(owner, name)))
    return steps


def disk_full(subject):
    if isinstance(subject, Connection):
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise subject.translate(error)
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupt(subject):
    raise KeyboardInterrupt


def attempt(change, step, fault):
    """Whether the write returned, and whether it got as far as that step."""
    if fault == "kill":
        if not (child := os.fork()):
            try:
                fail_at(step, pytest.MonkeyPatch(), lambda _: os.kill(os.getpid(), signal.SIGKILL))
                change()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return not status, bool(status)
    with pytest.MonkeyPatch.context() as patch:
        steps = fail_at(step, patch, disk_full if fault == "full disk" else interrupt)
        try:
            change()
        except (errors.StorageError, KeyboardInterrupt):
            return False, True
        return True, next(steps) > step


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "fault"),
    [*product(["averaged", "stored"], ["kill", "full disk"]), ("averaged", "ctrl-c")],
)
@pytest.mark.parametrize("name", WRITES)
def test_a_failure_at_any_step_leaves_all_or_nothing(
    name, kind, fault, small_segments, monkeypatch
):
    change = partial(WRITES[name], kind)
    monkeypatch.setattr(vectors, "_TRAINING_ROWS", 64)

    def reset():
        shutil.rmtree("index", ignore_errors=True)
        if name != "build":
            shutil.copytree("original", "index")

    with Index.create("original", FIRST, model=model_of_kind(kind, 8)) as index:
        index.delete("3")
    reset()
    before = observed()
    change()
    after = observed()
    for step in count(1):
        reset()
        returned, reached = attempt(change, step, fault)
        state = observed()
        assert state == after if returned else state in (before, after), step
        if not reached:
            break
        with reopened("index") if state else Index.create("index", model=MODEL) as index:
            index.add(["the next write clears up"])
            assert len(list(Path("index").glob("model-*"))) == 1
            assert not list(Path("index").glob(".*"))
    assert step > 15


OUT_OF_ROOM = """
import resource, sys
from vecsearch.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
main(sys.argv[2:])
"""


@pytest.mark.parametrize("room", [40_000, 600_000, 3_000_000])
@pytest.mark.parametrize("command", [["add"], ["build", "--replace"]])
def test_files_that_really_cannot_grow(room, command):
    Index.create("index", FIRST, model=tiny_encoder(256)).close()
    before, names = observed(), set(contents("index"))
    result = python(
        OUT_OF_ROOM, room, *command, "./index", write("more.txt", "\n".join(made_up_texts(5000)))
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert observed() == before
    assert set(contents("index")) == names


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x40
    path.write_bytes(data)


def swap_in_another(path):
    Index.create("other", made_up_texts(60, seed=9), model=MODEL).close()
    shutil.copy(next(Path("other").glob(f"*{path.suffix}")), path)


def link_outside(path):
    path.rename("outside")
    path.symlink_to(Path("outside").absolute())


HARMS = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one bit": flip_a_byte,
    "foreign": swap_in_another,
    "a link": link_outside,
}


@pytest.mark.parametrize("while_open", [False, True])
@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_faiss_file_is_rebuilt(harm, while_open, small_segments, caplog):
    with Index.create("index", FIRST, model=MODEL) as index:
        index.delete(["2", "60"])
        index.update([Document(MORE[0], "5")])
        expected = brute_force(MODEL, {d.id: d.text for d in index}, WORDS[0], 100)
    index = Index.open("index")
    if while_open:
        index.search(WORDS[0])
    HARMS[harm](next(Path("index").glob("*.faiss")))
    assert Index.open("index").check()
    assert [(hit.id, hit.score) for hit in index.search(WORDS[0], k=100)] == expected
    assert [(hit.id, hit.score) for hit in Index.open("index").search(WORDS[0], k=100)] == expected
    assert caplog.text.count("rebuilding") == 1
    assert index.check() == []


def test_stale_faiss_files_are_never_used(small_segments):
    with Index.create("index", FIRST, model=MODEL) as index:
        old = next(Path("index").glob("*.faiss")).read_bytes()
        index.update([Document(text, str(n)) for n, text in enumerate(FIRST[::-1], 1)])
    next(Path("index").glob("*.faiss")).write_bytes(old)
    assert Index.open("index").search(FIRST[0])[0].id == "60"


def run_sql(script):
    with closing(sqlite3.connect("index/index.sqlite")) as database:
        database.executescript(script)


def the_model():
    return next(Path("index").glob("model-*"))


DAMAGE = {
    "garbage": lambda: write("index/index.sqlite", "garbage" * 999),
    "emptied": lambda: write("index/index.sqlite", ""),
    "cut short": lambda: HARMS["cut short"](Path("index/index.sqlite")),
    "linked database": lambda: link_outside(Path("index/index.sqlite")),
    "missing table": lambda: run_sql("DROP TABLE state"),
    "trigger": lambda: run_sql(
        "CREATE TRIGGER t AFTER INSERT ON documents BEGIN DELETE FROM documents; END"
    ),
    "path outside": lambda: run_sql("UPDATE state SET model = '../outside'"),
    "model missing": lambda: the_model().unlink(),
    "model changed": lambda: flip_a_byte(the_model()),
    "model linked": lambda: link_outside(the_model()),
    "newer": lambda: run_sql("PRAGMA user_version = 99"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_what_cannot_be_rebuilt_is_refused_and_left_untouched(cli, damage):
    Index.create("index", FIRST, model=MODEL).close()
    DAMAGE[damage]()
    before = contents("index")
    for command in (
        ["query", "./index", "x"],
        ["add", "./index", "-"],
        ["check", "./index", "--repair"],
        ["compact", "./index"],
    ):
        assert ("newer" if damage == "newer" else "damaged") in cli.error(*command, input="text\n")
    assert contents("index") == before


def test_documents_can_be_rescued_when_the_model_is_lost(cli):
    Index.create("index", FIRST, model=MODEL).close()
    the_model().unlink()
    assert [row["text"] for row in cli.json("export", "./index")] == FIRST
    cli("reencode", "./index", "-m", "wordllama")
    assert cli.json("query", "./index", FIRST[4])[0]["id"] == "5"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (f"UPDATE documents SET text = '{WORDS[0]}' WHERE id = '7'", "1 vector in"),
        ("DELETE FROM segments", "exactly once"),
        ("UPDATE segments SET positions = x'00'", "list of vector files"),
        ("UPDATE segments SET name = '../outside'", "list of vector files"),
    ],
)
def test_check_finds_and_repairs_what_is_derived(cli, script, problem):
    Index.create("index", FIRST, model=MODEL).close()
    write("outside", "mine")
    run_sql(script)
    assert problem in cli("check", "./index", status=1).stdout
    assert "Repaired" in cli("check", "./index", "--repair").stdout
    assert "sound" in cli("check", "./index").stdout
    assert Path("outside").read_text() == "mine"


def test_a_small_write_touches_no_faiss_file():
    def files():
        return {path.name: path.stat().st_mtime_ns for path in Path("index").glob("*.faiss")}

    with Index.create("index", FIRST, model=MODEL) as index:
        before = files()
        index.add(["new"])
        index.update([Document("changed", "1")])
        index.delete("2")
        assert files() == before != {}


@pytest.mark.parametrize("change", ["text = text || ' zzz'", """metadata = '{"n":5}'"""])
def test_check_finds_keywords_and_filters_that_are_stale(small_segments, change):
    rows = [Document(text, metadata={"n": 1}) for text in made_up_texts(100)]
    Index.create("index", rows, model=MODEL).close()
    run_sql(f"UPDATE documents SET {change} WHERE id = '7'")
    with Index.open("index") as index:
        assert "keywords or filters" in index.check(repair=True)[-1]
        assert index.check() == []
