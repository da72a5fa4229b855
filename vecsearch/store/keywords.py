"""The FTS5 index: what goes into it, and its postings. A user's text is never query syntax."""

import sqlite3
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from vecsearch.errors import IndexDamagedError
from vecsearch.runtime.arrays import Array, Ints
from vecsearch.store.connections import Connection
from vecsearch.store.schema import TOKENIZER
from vecsearch.store.snapshot import Snapshot
from vecsearch.text.keyword_spelling import respell

_scratch = threading.local()

OPEN_POSTINGS = "CREATE VIRTUAL TABLE temp.occurrences USING fts5vocab(main, keywords, instance)"


def insert(connection: Connection, condition: str, parameters: Sequence[Any]) -> None:
    select = f"SELECT position, searchable FROM documents WHERE {condition}"
    connection.run(f"INSERT INTO keywords(rowid, searchable) {select}", parameters)


def remove(connection: Connection, condition: str, parameters: Sequence[Any]) -> None:
    select = f"SELECT 'delete', position, searchable FROM documents WHERE {condition}"
    connection.run(f"INSERT INTO keywords(keywords, rowid, searchable) {select}", parameters)


def command(connection: Connection, name: str) -> None:
    connection.run("INSERT INTO keywords(keywords) VALUES (?)", [name])


def matches_documents(connection: Connection) -> bool:
    """Whether the index agrees with the texts. FTS5 takes the write lock for this."""
    try:
        connection.run("INSERT INTO keywords(keywords, rank) VALUES ('integrity-check', 1)")
    except IndexDamagedError:
        return False
    return True


def postings(snapshot: Snapshot, term: bytes) -> tuple[Array, Array]:
    """The positions that have a term, ascending, and how often each has it."""
    found = snapshot.integers("doc", "temp.occurrences WHERE term = CAST(? AS TEXT)", [term])
    firsts = np.flatnonzero(np.diff(found, prepend=-1))
    return found[firsts], np.diff(firsts, append=len(found)).astype(np.float32)


def lengths(snapshot: Snapshot) -> Array:
    """Each text's length in terms, by position, from FTS5's table of varints."""
    # As hex, since before SQLite 3.37 group_concat stops at a zero byte.
    sql = "SELECT group_concat(hex(sz), '') FROM keywords_docsize"
    data = np.frombuffer(bytes.fromhex(snapshot.connection.value(sql) or ""), np.uint8)
    ends = np.flatnonzero(data < 0x80)
    sizes, widths = data[ends].astype(np.int64), np.diff(ends, prepend=-1)
    for byte in range(1, widths.max(initial=1)):
        longer = np.flatnonzero(widths > byte)
        sizes[longer] |= (data[ends[longer] - byte] & 0x7F).astype(np.int64) << 7 * byte
    by_position = np.zeros(snapshot.last_position() + 1, np.float32)
    has_gaps = len(sizes) != len(by_position) - 1
    by_position[snapshot.integers("id", "keywords_docsize") if has_gaps else slice(1, None)] = sizes
    return by_position


def having_words(
    snapshot: Snapshot, words: Sequence[str], first_word: str = "", most: int = -1
) -> Ints:
    """Positions of the texts that hold all the words, and that start with `first_word` if given."""
    if not words:
        return np.empty(0, np.int64)
    quoted = ['"' + respell(word).replace('"', '""') + '"' for word in words]
    query = " ".join([f"^{first_word}"] * bool(first_word) + quoted)
    source = "(SELECT rowid AS found FROM keywords WHERE keywords MATCH ? LIMIT ?)"
    return snapshot.integers("found", source, [query, most])


def terms_of(texts: Sequence[str], query: bool = False) -> list[tuple[bytes, int, int]]:
    """Each (term, index of a text that has it, how often), split and stemmed by FTS5 itself.

    Terms are bytes, since FTS5 can cut one inside a character. An accent with no letter, as in
    "parents´", leaves an empty term: it adds to a text's length, and no query asks for it.
    """
    if not hasattr(_scratch, "connection"):
        _scratch.connection = sqlite3.connect(":memory:", check_same_thread=False)
        _scratch.connection.executescript(f"""
            CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize="{TOKENIZER}");
            CREATE VIRTUAL TABLE terms USING fts5vocab(texts, instance);
        """)
    connection = _scratch.connection
    rows = [(i, respell(text, query)) for i, text in enumerate(texts)]
    try:
        connection.executemany("INSERT INTO texts(rowid, text) VALUES (?, ?)", rows)
        sql = "SELECT CAST(coalesce(term, '') AS BLOB), doc, count(*) FROM terms GROUP BY 1, 2"
        found = connection.execute(sql).fetchall()
    finally:
        connection.rollback()
    return [(term or b"", text, count) for term, text, count in found if term or not query]
