import csv
import gzip
import io
import json
import lzma
import sqlite3
import tempfile
import tracemalloc
from contextlib import closing
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import python, write
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch import Document, Index, read
from vecsearch.errors import InputError, LimitError
from vecsearch.readers import decoding, excel
from vecsearch.runtime.feedback import collecting_notices

ROWS = [
    ["id", "text", "year"],
    ["007", 'Zoë said "café, please"; twice', "2018"],
    ["b", "NA", "null"],
    ["c", "the last one", ""],
]
CLEAN = [Document(text, key, {"year": year}) for key, text, year in ROWS[1:]]


def table(rows=ROWS, **dialect):
    csv.writer(out := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def documents(name, content, **options):
    return list(read(write(name, content), **options))


def texts(name, content, **options):
    return [document.text for document in documents(name, content, **options)]


SAVED = {
    "clean": table(),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(delimiter="\t").encode("utf-16"),
    "windows": table(lineterminator="\r\n").encode("cp1252"),
    "old mac": table(lineterminator="\r"),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "excel's hint": "sep=;\n" + table(delimiter=";"),
    "blank rows": "\n" + table([ROWS[0], [], ROWS[1], ["", "", ""], *ROWS[2:], [], []]),
    "title": "Survey results\n\n" + table(),
    "padded title": table([["Survey results", "", ""], ["", "", ""], *ROWS]),
    "title with commas": "Exported March 3, 2024, by Ann\n" + table(),
    "title and semicolons": "Results, March\nSource;internal\n\n" + table(delimiter=";"),
    "fenced": f"```csv\n{table()}```\n",
    "typed header": table([["ID", "Text ", " year"], *ROWS[1:]]),
    "spaces after commas": table().replace(",", ", ").replace("café,  ", "café, "),
    "empty last columns": table([[*row, "", ""] for row in ROWS]),
    "no last line end": table().rstrip("\n"),
    "gzip": gzip.compress(table().encode()),
    "xz": lzma.compress(table().encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it(how):
    assert documents("rows.CSV", SAVED[how]) == CLEAN


@pytest.mark.parametrize("how", ["clean", "utf-16", "semicolons", "gzip", "title"])
def test_a_table_on_standard_input(cli, how):
    cli("build", "i", "-", input=SAVED[how])
    assert list(Index.open("indexes/i")) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_after_a_megabyte(encoding):
    content = "plain ascii line\n" * 100_000 + "crème brûlée costs €5\n"
    assert texts("lines.txt", content.encode(encoding))[-1] == "crème brûlée costs €5"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("don’t pay €5", "cp1252"),
        ("naïve “quoted” – dash", "cp1252"),
        ("Привет, как дела сегодня?", "cp1251"),
        ("今日は天気がいいですね", "cp932"),
    ],
)
def test_older_encodings(text, encoding):
    assert texts("lines.txt", text.encode(encoding)) == [text]


def test_bytes_that_are_not_text():
    assert texts("a.txt", "żółć".encode("iso8859-2"), encoding="iso8859-2") == ["żółć"]
    with pytest.raises(InputError, match="line 41: these bytes are not utf-8"):
        texts("a.txt", "café\nnaïve\n".encode() * 20 + b"cut \xf0\x9f\n")
    with pytest.raises(InputError, match="look like text"):
        texts("a.txt", bytes(range(256)) * 9)
    with pytest.raises(InputError, match="cut short"):
        texts("a.txt.gz", gzip.compress(b"line\n" * 999)[:-9])


SENTENCES = ["Well, hello; there", "one, two, three", "no comma here"]


def test_one_column_of_sentences():
    for content in (
        "text\n" + "\n".join(SENTENCES),
        table([["text"], *zip(SENTENCES)]),
        "\n".join(SENTENCES),
        "My list\n\ntext\n" + "\n".join(SENTENCES),
    ):
        assert texts("one.csv", content) == SENTENCES


def test_plain_lines_stay_whole():
    lines = [
        "hello, world",
        "yes, please",
        "no, thanks",
        "[removed]",
        '"quoted"',
        "a\u2028b\x0bc\rd",
    ]
    assert texts("lines.txt", "\n\n".join(lines)) == lines
    assert texts("lines.txt", "{curly} start\nmore") == ["{curly} start", "more"]


@pytest.mark.parametrize(
    "tweets",
    [
        ['"opens and never closes', "plain", "more"],
        ['"opens here', "plain", 'and closes here"'],
        ['"wholly quoted"', 'say "hi"', "plain"],
        ['"wholly quoted"', "plain"],
    ],
)
def test_tsv_without_quoting(tweets):
    assert (
        texts("t.tsv", "id\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(tweets)))
        == tweets
    )
    assert (
        texts("t.tsv", "text\tn\n" + "".join(f"{t}\t{n}\n" for n, t in enumerate(tweets))) == tweets
    )


def test_cells_stay_as_written():
    cells = ["x" * 200_000, "two\r\nlines\n\nmore", "NA", "null", "007", " padded ", ""]
    for name, delimiter in (("t.csv", ","), ("t.tsv", "\t")):
        assert texts(name, table([["id", "text"], *enumerate(cells)], delimiter=delimiter)) == cells


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", 'id,text\n1,"two\nlines"\n2,"never closed\n3,more\n', "t.csv, line 4: a quote"),
        ("t.csv", "id,text\n1,fine\n2,one, too many\n3,fine\n", "t.csv, line 3: 3 cells"),
        (
            "t.csv",
            "1,the first sentence of this file\n2,the second sentence of it\n",
            "header=False",
        ),
        ("t.csv", "id,text\n1.29403E+18,x\n", "line 2: a spreadsheet has rounded"),
        (
            "t.csv",
            "q,a\nwhat is the time now,it is five past nine\n",
            r"'q' \('what is.*'a' \('it is",
        ),
        ("t.jsonl", '{"text": "a"}\n{"body": "b"}\n', "line 2: there is no 'text'"),
        ("t.jsonl", '{"text": [1], "n": 1}\n', "line 1: the text must be a string"),
        ("t.json", '{"text": ["a", "b"], "n": [1, 2]}', "an object for each text"),
        ("t.json", '[\n{"text": "a"},\n{"text": "b"}\n', "line 4: not valid JSON"),
        (
            "t.json",
            '[{"text": "a"}, {"text": "\\ud800"}]',
            r"item 2\): the text holds a lone surrogate",
        ),
        ("t.xlsx", "not a spreadsheet", "not a readable spreadsheet"),
        ("t.parquet", "not parquet", "not a readable Parquet"),
        ("t.db", "not a database" * 20, "not a database"),
    ],
)
def test_faults_are_named(name, content, cause):
    with pytest.raises(InputError, match=cause):
        documents(name, content)


@pytest.mark.parametrize(
    "line", ['{"text": "broken', '{"text": "\\ud800"}', b'{"text": "\xed\xa0\x80"}']
)
def test_a_fault_at_line_90000_writes_nothing(cli, line):
    cli("build", "i", "-", input="kept\n")
    write(
        "t.jsonl",
        '{"text": "café"}\n'.encode() * 89_999
        + (line if isinstance(line, bytes) else line.encode())
        + b"\n",
    )
    assert "t.jsonl, line 90000" in cli.error("add", "i", "t.jsonl")
    assert cli.json("info", "i")["documents"] == 1
    assert len(list(Path("indexes/i").glob("*.faiss"))) == 1


def test_choosing_columns(caplog):
    content = "Key,Kind,My  Title,Message\nk1,text,Hi,are you coming to dinner tonight\n"
    assert texts("t.csv", content) == ["are you coming to dinner tonight"]
    assert "'Message'" in caplog.text
    [document] = documents("t.csv", content, text=["my title", "MESSAGE "], id="key")
    assert document == Document("Hi are you coming to dinner tonight", "k1", {"Kind": "text"})
    assert documents("t.csv", "a,some words here\n", header=False, id="1") == [
        Document("some words here", "a")
    ]
    assert documents("t.csv", "text,x,x,\nt,1,2,3\n")[0].metadata == {
        "x": "1",
        "x (2)": "2",
        "column 4": "3",
    }
    with pytest.raises(InputError, match=r"no column 'nope'.*'Kind'"):
        documents("t.csv", content, text="nope")


def test_a_row_of_group_headings_is_no_header():
    content = (
        "Details,,,Values\nid,question,topic,n\na,how are you today,x,1\nb,who is there now,y,2\n"
    )
    assert documents("t.csv", content)[0] == Document(
        "how are you today", "a", {"topic": "x", "n": "1"}
    )
    assert texts("t.csv", "id,text\na,padded\0\n") == ["padded\0"]


def test_json(monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 64)
    rows = [{"n": 2**70 + n, "post": {"Body": f"text {n} " * 30, "lang": "en"}} for n in range(3)]
    expected = [Document(r["post"]["Body"], str(r["n"]), {"post": {"lang": "en"}}) for r in rows]
    lines = "\n\n".join(map(json.dumps, rows))
    for name, content in [
        ("t.jsonl", lines), ("t.json", lines), ("t.json", json.dumps(rows, indent=2)),
        ("t.jsonl", json.dumps(rows)), ("t.json", json.dumps({"data": rows})),
    ]:  # fmt: skip
        assert documents(name, content, text="post.body", id="n") == expected
    assert texts("t.json", '["a", "b"]') == ["a", "b"]
    assert documents("t.jsonl", '{"text": null}\n{"Text": 5, "ID": 9}\n') == [
        Document(""),
        Document("5", "9"),
    ]


def test_a_spreadsheet():
    book = openpyxl.Workbook()
    for row in [["Survey results"], [], ROWS[0], [*ROWS[1][:2], 2018], [], *ROWS[2:]]:
        book.active.append(row)
    other = book.create_sheet("Other")
    other.append(["text", "day", "ok"])
    other.append(["x", date(2024, 2, 1), True])
    book.save("t.xlsx")
    assert list(read("t.xlsx")) == CLEAN
    assert list(read("t.xlsx", table="other")) == [
        Document("x", None, {"day": "2024-02-01", "ok": "TRUE"})
    ]
    other["XFD1048576"] = "far away"
    book.save("t.xlsx")
    with pytest.raises(LimitError):
        list(read("t.xlsx"))


def test_sqlite():
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute('CREATE TABLE "my rows" (id, text, year)')
        database.executemany('INSERT INTO "my rows" VALUES (?, ?, ?)', ROWS[1:])
        database.commit()
        assert list(read("t.db")) == CLEAN
        database.execute("CREATE TABLE other (x)")
    assert list(read("t.db", table="My Rows")) == CLEAN
    assert list(read("t.db", sql="SELECT * FROM \"my rows\" WHERE id = 'b'")) == CLEAN[1:2]
    for options in ({}, {"sql": 'DELETE FROM "my rows"'}, {"sql": "VACUUM INTO 'copy.db'"}):
        with pytest.raises(InputError):
            list(read("t.db", **options))
    assert list(read("t.db", table="my rows")) == CLEAN
    assert not Path("copy.db").exists()


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_frames(make):
    frame = make({"id": [2**62, 2], "text": ["a", None], "x": [1.5, float("nan")]})
    assert list(read(frame)) == [
        Document("a", str(2**62), {"x": 1.5}),
        Document("", "2", {"x": None}),
    ]
    assert list(read(frame["text"]).texts()) == ["a", ""]


def test_folders_and_passages(caplog):
    write(
        "docs/a.md",
        "# Title\r\n\r\nDr. Who met J. Smith. They spoke\r\nfor 1.5 hours! Why? 好。真好。\r\n",
    )
    write(
        "docs/sub/b.HTML",
        "<style>p{}</style><h1>Big &amp; <b>bo</b>ld</h1><![x]><p>Text<script>x()</script>",
    )
    write("docs/.git/c.txt", "hidden")
    write("docs/photo.png", b"\x89PNG")
    Path("docs/link.txt").symlink_to(write("private.txt", "private").absolute())
    assert [(d.id, d.text[:16]) for d in read("docs")] == [
        ("a.md", "# Title\n\nDr. Who"),
        ("sub/b.HTML", "Big & bold\n\nText"),
    ]
    assert "skipped 2" in caplog.text
    assert list(read("docs", split="paragraphs"))[-1] == Document(
        "Text", "sub/b.HTML#2", {"source": "sub/b.HTML", "position": 2}
    )
    assert list(read("docs/a.md", split="sentences").texts()) == [
        "# Title", "Dr. Who met J. Smith.", "They spoke\nfor 1.5 hours!", "Why?", "好。", "真好。",
    ]  # fmt: skip
    assert documents("t.csv", "text,source\nOne. Two.,web\n", split="sentences")[1].metadata == {
        "source": "web", "passage_source": "t.csv, line 2", "position": 2,
    }  # fmt: skip


def save_sqlite(path, rows):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE t (id, text)")
        database.executemany("INSERT INTO t VALUES (?, ?)", rows)


def as_objects(rows):
    return [{"id": key, "text": text} for key, text in rows]


WRITERS = {
    "csv": lambda path, rows: write(path, table([["id", "text"], *rows], lineterminator="\r\n")),
    "tsv": lambda path, rows: write(
        path, table([["id", "text"], *rows], delimiter="\t", lineterminator="\r\n")
    ),
    "json": lambda path, rows: write(path, json.dumps(as_objects(rows), ensure_ascii=False)),
    "jsonl": lambda path, rows: write(path, "\n".join(map(json.dumps, as_objects(rows)))),
    "xlsx": lambda path, rows: excel.write_sheet(path, "Sheet", [["id", "text"], *rows]),
    "parquet": lambda path, rows: pq.write_table(pa.Table.from_pylist(as_objects(rows)), path),
    "db": save_sqlite,
}
CHARACTERS = st.sampled_from([*"ab ,;\t|\"'\n\r\\=é中😀\u2028", "text", "_x0041_"])
TEXTS = st.lists(st.lists(CHARACTERS, max_size=12).map("".join), min_size=1, max_size=6)


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=150)
@given(TEXTS)
def test_random_texts_come_back_unchanged(suffix, given_texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"t.{suffix}")
        WRITERS[suffix](path, [[f"k{n}", text] for n, text in enumerate(given_texts)])
        with collecting_notices() as notices:
            found = list(read(path).texts())
        if found != given_texts and "tsv-quoted" in notices[0]:
            # Each of its lines could be a whole row of a file without quoting.
            assert any("\n" in text and "\t" in text for text in given_texts)
            found = list(read(path, format="tsv-quoted").texts())
        assert found == given_texts


@given(TEXTS)
def test_random_lines_come_back_unchanged(given_texts):
    lines = [text.replace("\n", "") + "." for text in given_texts]
    assert texts("t.txt", "\n".join(lines) + "\n", format="lines") == lines


def test_csv_spectrum(data):
    for path in (data / "raw/csv-spectrum/csvs").iterdir():
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        column = next(iter(expected[0]))
        if "crlf" in path.name:  # a checkout may have changed its line ends
            path = write(path.name, path.read_text().replace("\n", "\r\n"))
        assert [{column: d.text} | d.metadata for d in read(path, text=column)] == expected, (
            path.name
        )


def test_the_sms_file_just_works(cli, data):
    assert cli.json("build", "sms", data / "raw/spam.csv")["documents"] == 5572
    assert cli.json("query", "sms", "claim your prize", "-k", 1)[0]["metadata"] == {"v1": "spam"}


def test_memory_does_not_grow_with_the_file():
    def peak(rows):
        path = write("t.csv", "id,text,n\n" + "1,some words in a row of this table,5\n" * rows)
        tracemalloc.start()
        assert sum(map(len, read(path).batches())) == rows
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(240_000) < 1.3 * peak(60_000)


REFUSING = """
import resource, sys, vecsearch
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
try:
    list(vecsearch.read(sys.argv[1]))
except vecsearch.errors.LimitError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("name", "start", "piece", "megabytes", "end"),
    [
        ("t.txt", "fine\n", "x", 3000, ""),
        ("t.txt", "fine\n", "x", 11, "\n"),
        ("t.csv", 'id,text\n1,"', "x" * 99 + "\n", 3000, ""),
        ("t.json", '["fine",\n"', "x", 3000, ""),
        ("t.jsonl", '{"text": "a"}\n{"text": "a", "m": ', "[", 1, ""),
        ("t.jsonl", '{"text": "a"}\n{"text": "a", "m": ' + "[" * 40 + "]" * 40, "", 0, "}"),
        ("t.jsonl", '{"text": "a"}\n{"text": "a", "m": "', "x", 2, '"}'),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(name, start, piece, megabytes, end):
    megabyte = gzip.compress(piece.encode() * (10**6 // max(len(piece), 1)))
    path = write(
        f"{name}.gz",
        gzip.compress(start.encode()) + megabyte * megabytes + gzip.compress(end.encode()),
    )
    result = python(REFUSING, path)
    assert result.stdout.startswith(f"{path}, line 2"), result.stderr


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>6</sup> cells, the 1<sup>st</sup> H<sub>2</sub>O", "10^6 cells, the 1st H2O"),
        ("<title>Top</title><table><td>a<td>b</table>x<br>y <3 z", "Top\n\na b\n\nx y <3 z"),
        ("shown" + "<!-- never closed " * 300_000, "shown"),
        ("<span>" * 10_000 + "deep", "deep"),
    ],
    ids=len,
)
def test_html_reads_as_a_browser_shows_it(html, text):
    assert texts("page.html", html) == [text]


def test_html_nested_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="nested"):
        texts("page.html", "<div></b>" * 1_000_000)
