import csv
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import write

from vecsearch import read
from vecsearch.readers import excel

KEPT = 'Tweets of March\r\n\r\nID;Text;n\r\n007;"=café; ""one""\nline two";1,5\r\n'
DROPPED = '008;"=CAFÉ; ""one""\nline  two";2\r\n'
LAST = "009;something else;\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_clean_file_is_the_input_without_its_duplicates(cli, encoding):
    write("in.csv", (KEPT + DROPPED + LAST).encode(encoding))
    assert "3 rows: 2 kept, 1 dropped" in cli("dedupe", "in.csv", "-o", "out.csv").stdout
    assert Path("out.csv").read_bytes() == (KEPT + LAST).encode(encoding)


@pytest.mark.parametrize(
    ("name", "content", "clean"),
    [
        ("t.txt", "a b\nA  B\nc", "a b\nc"),
        ("t.tsv", 'id\ttext\n1\t"a b\n2\t"A b\n3\tc\n', 'id\ttext\n1\t"a b\n3\tc\n'),
        ("t.jsonl", '{"text":"a", "x":1.10}\n{"text": "A"}\n', '{"text":"a", "x":1.10}\n'),
        ("t.json", '[{"text":"a", "x":1.10}, {"text": "A"}]', '[{"text":"a", "x":1.10}]'),
        ("t.csv", "id,text\n", "id,text\n"),
    ],
)
def test_text_formats_through_files_gzip_and_pipes(cli, name, content, clean):
    cli("dedupe", write(name, content), "-o", f"clean-{name}.gz")
    assert gzip.decompress(Path(f"clean-{name}.gz").read_bytes()).decode() == clean
    assert cli("dedupe", "-", "-o", "-", input=content).stdout == clean


def test_binary_formats_keep_their_types(cli):
    rows = [("=a b", 1), ("=A B", 2), ("c", None)]
    pq.write_table(
        pa.table({"text": [r[0] for r in rows], "n": pa.array([r[1] for r in rows], pa.int8())}),
        "t.parquet",
    )
    excel.write_sheet(Path("t.xlsx"), "Mine", [("text", "n"), *rows])
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute("CREATE TABLE mine (text TEXT, n INTEGER)")
        database.executemany("INSERT INTO mine VALUES (?, ?)", rows)
    for suffix in ("parquet", "xlsx", "db"):
        cli("dedupe", f"t.{suffix}", "-o", f"clean.{suffix}")
        cli("dedupe", f"t.{suffix}", "-o", "clean.jsonl")
        assert (
            list(read("clean.jsonl"))
            == list(read(f"clean.{suffix}"))
            == list(read(f"t.{suffix}"))[::2]
        )
    assert pq.read_schema("clean.parquet") == pq.read_schema("t.parquet")
    sheet = openpyxl.load_workbook("clean.xlsx")["Mine"]
    assert (sheet["A2"].data_type, sheet["B2"].value) == ("s", 1)


def test_several_inputs(cli):
    write("in/a/t.csv", "text,n\none,1\ntwo,2\n")
    write("in/b/t.jsonl", '{"text": "ONE"}\n{"text": "three", "m": 3}\n')
    cli("dedupe", "in", "-o", "out")
    assert Path("out/a/t.csv").read_text() == "text,n\none,1\ntwo,2\n"
    assert Path("out/b/t.jsonl").read_text() == '{"text": "three", "m": 3}\n'
    cli("dedupe", "in", "-o", "all.csv")
    assert Path("all.csv").read_text() == "text,n,m\none,1,\ntwo,2,\nthree,,3\n"


def test_nothing_is_overwritten_or_left_half_written(cli):
    write("in.txt", "a\na\n")
    Path("link.txt").symlink_to("in.txt")
    for options in (
        ["-o", "./in.txt"],
        ["-o", "link.txt"],
        ["-o", "x.csv", "--report", "x.csv"],
        ["--report", "x.pdf"],
        ["-o", "x.parquet"],
    ):
        cli.error("dedupe", "in.txt", *options, status=2)
    assert "folder doesn't exist" in cli.error("dedupe", "in.txt", "-o", "no/x.txt")
    write("old.xlsx", "before")
    assert "Excel can't hold" in cli.error(
        "dedupe", write("long.txt", "x" * 40_000), "-o", "old.xlsx"
    )
    assert sorted(path.name for path in Path().iterdir()) == [
        "in.txt",
        "link.txt",
        "long.txt",
        "old.xlsx",
    ]
    assert (Path("in.txt").read_text(), Path("old.xlsx").read_text()) == ("a\na\n", "before")


def test_reports(cli):
    text = "=1+1 <script>alert(1)</script> the food in this little place is"
    write("in.csv", f"id,text\na,{text} good\nb,{text} very good\nc,{text} not good\n")
    for name in ("r.csv", "r.jsonl", "r.html"):
        assert (
            "held 1 pair apart" in cli("dedupe", "in.csv", "--report", name, "--list-held").stdout
        )
    dropped, held = map(json.loads, Path("r.jsonl").read_text().splitlines())
    assert min(dropped.pop("score"), dropped.pop("confidence")) > 0.9
    assert dropped == {
        "row": 2,
        "id": "b",
        "text": f"{text} very good",
        "kept_row": 1,
        "kept_id": "a",
        "kept_text": f"{text} good",
        "kind": "semantic",
        "reason": "adds “very”",
        "guard": None,
        "differences": {},
        "place": "in.csv, line 3",
        "kept_place": "in.csv, line 2",
    }
    assert (held["id"], held["kind"], held["guard"]) == ("c", "held apart", "negation")
    assert next(csv.DictReader(Path("r.csv").read_text().splitlines()))["text"].startswith("'=1+1")
    assert Path("r.html").read_text().count("<script") == 2  # its data, and its own code


def test_the_survey_agrees_with_running_at_each_threshold(cli):
    write(
        "in.txt",
        "How do I learn Python?\n" * 3
        + "how can i learn python\nWhat is the best way to learn Python?\nother\n",
    )
    survey = cli.json("dedupe", "in.txt")
    assert survey["largest_groups"][0]["text"] == "How do I learn Python?"
    assert len(set(survey["dropped_at"].values())) > 1
    for threshold, dropped in survey["dropped_at"].items():
        assert cli.json("dedupe", "in.txt", "--threshold", threshold)["dropped"] == dropped
    assert "would drop" in cli("dedupe", "in.txt").stdout


def test_leakage(cli):
    cli("build", "train", write("train.txt", "the first text\nthe second text\n"))
    write("test.txt", "fresh\nThe second text\n")
    for against in ("train.txt", "train", "indexes/train"):
        cli(
            "dedupe",
            "test.txt",
            "--against",
            against,
            "--fail-on-match",
            "-o",
            "clean.txt",
            status=1,
        )
        assert Path("clean.txt").read_text() == "fresh\n"
        cli("dedupe", "clean.txt", "--against", against, "--fail-on-match")


def test_an_index_loses_its_duplicates_only_when_told(cli):
    cli("build", "i", "-", input="one text\nanother\nONE TEXT\n")
    [duplicate] = cli.json("dedupe", "--index", "i")["duplicates"]
    assert (duplicate["id"], duplicate["of_id"], cli.json("info", "i")["documents"]) == (
        "3",
        "1",
        3,
    )
    cli.error("dedupe", "--index", "i", "--against", "i", "--delete", status=2)
    cli("dedupe", "--index", "i", "--delete", "--keep", "last", "-o", "kept.jsonl")
    assert Path("kept.jsonl").read_text() == cli("export", "i").stdout
    assert [row["id"] for row in cli.json("export", "i")] == ["2", "3"]
    assert (
        "1 added, 1 skipped"
        in cli("add", "i", "-", "--skip-duplicates", input="Another\nthird\n").stdout
    )


def test_blank_texts_are_not_copies_of_each_other(cli):
    rows = (
        "id,text,photo\n1,,a.jpg\n2,,b.jpg\n3, ,c.jpg\n4, ,d.jpg\n5,\u200b,e.jpg\n6,\u200b,f.jpg\n"
    )
    write("in.csv", rows)
    cli("dedupe", "in.csv", "-o", "out.csv")
    assert Path("out.csv").read_text() == rows
    cli("dedupe", "in.csv", "--against", "out.csv", "--fail-on-match")
    cli("build", "i", "in.csv")
    more = write("more.csv", "id,text,photo\n7,,g.jpg\n8,,h.jpg\n")
    assert cli.json("add", "i", more, "--skip-duplicates")["added"] == 2
    assert cli.json("dedupe", "--index", "i", "--delete")["dropped"] == 0


@pytest.mark.parametrize(
    ("suffix", "first", "second", "merged"),
    [
        (
            "csv",
            "text,n\n@bob hi,-\n",
            "N,Text\n+1 a,=steam train\n2,@bob hi\n",
            "text,n\n@bob hi,-\n=steam train,+1 a\n",
        ),
        ("csv", "id;text\n1;@a, b\n", "id;text\n2;train\n", "id;text\n1;@a, b\n2;train\n"),
        ("tsv", "id\ttext\n1\t@bob\n", "id\ttext\n2\t-x\n", "id\ttext\n1\t@bob\n2\t-x\n"),
        ("txt", "@bob hi\ntrain", "TRAIN\njuice\n", "@bob hi\ntrain\njuice\n"),
        ("jsonl", '{"text":"@a"}\n', '{"text":"train"}\n', '{"text":"@a"}\n{"text":"train"}\n'),
    ],
)
def test_merging_files_of_one_format_changes_no_cell(cli, suffix, first, second, merged):
    inputs = write(f"a.{suffix}", first), write(f"b.{suffix}", second)
    cli("dedupe", *inputs, "-o", f"out.{suffix}")
    assert Path(f"out.{suffix}").read_text() == merged
    assert cli("dedupe", *inputs, "-o", "-").stdout == merged


def test_cells_that_are_new_to_a_spreadsheet_are_guarded_in_a_merge(cli):
    inputs = write("a.csv", "text\n@bob hi\n"), write("b.jsonl", '{"text": "=1+train"}')
    cli("dedupe", *inputs, "-o", "out.csv")
    assert Path("out.csv").read_text() == "text\n@bob hi\n'=1+train\n"


def test_merging_files_without_headers_adds_none(cli):
    inputs = write("a.csv", "1,orange juice\n"), write("b.csv", "2,steam train\n")
    cli("dedupe", *inputs, "--no-header", "--text", 2, "-o", "out.csv")
    assert Path("out.csv").read_text() == "1,orange juice\n2,steam train\n"
