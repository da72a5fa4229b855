"""An index of a folder: building it, searching it and keeping it in step."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from conftest import WholeTexts, made_up_texts, write

from benchmarks.made_files import pdf
from vecsearch import Document, Index, read
from vecsearch.errors import ConflictError
from vecsearch.index import intake, writer
from vecsearch.readers import article_runs
from vecsearch.readers.formats import File
from vecsearch.runtime import threads

FILLER = [text + "." for text in made_up_texts(40, length=(100, 100))]
GUIDE = f"""# Travel guide

## Ferries

{FILLER[0]}

Crossings are cancelled when a storm is forecast.
Your ticket stays valid.

## Refunds

{FILLER[1]}

## Trains

{FILLER[2]}
"""


@pytest.fixture
def kb(cli):
    write("docs/guide.md", GUIDE)
    write("docs/sub/note.md", "Orange juice is served on board.")
    cli("build", "kb", "docs")
    with Index.open("indexes/kb") as index:
        yield index


@pytest.fixture
def parsed(monkeypatch):
    names, records = [], File.records
    monkeypatch.setattr(File, "records", lambda f: names.append(f.article_id) or records(f))
    return names


def by_id(index):
    return {document.id: document for document in index}


def assert_mirrors(index, folder="docs", **options):
    assert by_id(index) == by_id(read(folder, **{"split": "passages"} | options))
    assert index.check() == []


def test_long_files_are_cut_and_short_ones_keep_their_ids(kb):
    assert [id.partition("#")[:2] for id in by_id(kb)] == [("guide.md", "#")] * 3 + [
        ("sub/note.md", "")
    ]
    assert_mirrors(kb)


@pytest.mark.parametrize("mode", ["vector", "keyword", "hybrid"])
@pytest.mark.parametrize("model", [None, WholeTexts()])
def test_title_and_headings_count_in_the_ranking(mode, model):
    title, heading = made_up_texts(2, seed=5, length=(4, 4))
    same = "\n\n".join(FILLER[:4])
    write("d/a.md", same)
    write("d/b.md", f"---\ntitle: {title}\n---\n{same}")
    write("d/c.md", f"# {heading}\n\n{same}")
    index = Index.create("index", Path("d"), model=model)
    last = {"end_line": {"$gte": 7}}
    for query, file in ((title, "b.md"), (heading, "c.md")):
        assert index.search(query, mode=mode, where=last)[0].metadata["source"] == file


def test_passages_are_searched_in_hybrid_mode_and_others_as_before(kb, cli):
    hits = kb.search("bad weather", explain=True)
    assert hits == kb.search("bad weather", mode="hybrid", explain=True)
    assert [hit.hybrid_score for hit in hits] == sorted(
        (h.hybrid_score for h in hits), reverse=True
    )
    assert "storm" in hits[0].text
    assert kb.search(kb.encoder.encode(["storm"])[0])[0].hybrid_score is None
    cli("build", "whole", "docs", "--split", "none")
    cli("build", "rows", "-", input="one\ntwo\nthree\nfour\nfive\n")
    cli("add", "rows", "docs")
    assert [cli.json("info", name)["mode"] for name in ("kb", "whole", "rows")] == [
        "hybrid", "vector", "vector",
    ]  # fmt: skip


def test_unchanged_files_do_not_make_an_update_look_large(monkeypatch):
    write("notes/long.md", "\n\n".join(made_up_texts(200)))
    write("notes/short.md", "One line.")
    expected = []
    monkeypatch.setattr(writer, "_LARGE_SOURCE", 100)
    monkeypatch.setattr(writer.jit, "expect_long_run", lambda: expected.append("a long run"))
    with Index.create("notes index", read("notes")) as index:
        write("notes/short.md", "Another line.")
        assert index.update(read("notes"), prune=True).replaced == 1
    assert expected == ["a long run"]


def test_results_read_like_a_search_engines(kb, cli, monkeypatch):
    question = "is my crossing cancelled in storms"
    [hit] = cli.json("query", "kb", question, "-k", 1, "--highlight")
    assert FILLER[0] in hit["text"]
    assert hit["matched"] == ["Crossings", "cancelled", "storm"]
    assert cli("query", "kb", question, "-k", 1).stdout.splitlines() == [
        f"{hit['hybrid_score']:.3f}  guide.md:7  Travel guide › Ferries",
        "       Crossings are cancelled when a storm is forecast.",
        "       Your ticket stays valid.",
    ]
    assert FILLER[0] in cli("query", "kb", question, "-k", 1, "--full").stdout
    assert cli("query", "kb", question, "--mode", "keyword").stdout.startswith(
        f"{hit['keyword_score']:.3f}"
    )


def test_the_lines_shown_are_of_one_section_and_keep_its_commands(cli):
    text = "# Clock\n\n## Zone\n\nSet the timezone:\n\n```\n# tzselect\n```\n\n## Drift\n\nUse NTP."
    cli("build", "clock", write("clock.md", text))
    for question, shown in [
        ("timezone", ["clock.md:5  Clock › Zone", "Set the timezone:", "# tzselect"]),
        ("drift", ["clock.md:13  Clock › Drift", "Use NTP."]),
    ]:
        assert [line[7:] for line in cli("query", "clock", question).stdout.splitlines()] == shown


def test_a_terminal_gets_marks_and_nothing_that_a_file_smuggles_in(kb, capsys, monkeypatch):
    from vecsearch.cli.hits import print_hits

    kb.add(read(write("evil.md", "# \x1b[2J\n\nstorm \x1b]0;x\x07")))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_hits([hit.as_dict() for hit in kb.search("storm", highlight=True)], full=False)
    shown = capsys.readouterr().out
    assert "\x1b[1mstorm\x1b[0m" in shown
    assert "\x1b[2J" not in shown and "\x1b]" not in shown


@pytest.mark.parametrize("mode", ["vector", "hybrid"])
def test_one_hit_for_each_file(mode):
    write("d/long.md", "\n\n".join(f"## Storm {n}\n\n" + "storm " * 100 for n in range(300)))
    write("d/a.md", "A storm of protest met the new tax")
    write("d/b.md", "Orange juice")
    hits = Index.create("index", Path("d")).search("storm", 3, mode=mode, one_per_file=True)
    assert [hit.metadata["source"] for hit in hits] == ["long.md", "a.md", "b.md"]


@pytest.mark.parametrize("prune", [False, True])
def test_a_paragraph_at_the_top_rewrites_one_passage(prune):
    write("docs/guide.md", GUIDE)
    index = Index.create("index", Path("docs"), model=(model := WholeTexts()))
    index.search("storm", where={"line": 1})
    model.read.clear()
    write("docs/guide.md", "A new first paragraph.\n\n" + GUIDE)
    report = index.update(Path("docs"), prune=prune)
    assert (report.added, report.replaced, report.unchanged, report.deleted) == (1, 0, 2, 1)
    assert len(model.read) == 1
    assert_mirrors(index)
    assert index.search("trains", where={"line": 16})[0].metadata["headings"][-1] == "Trains"


@pytest.mark.parametrize("named", ["docs", "docs/guide.md"])
def test_a_file_can_shrink_to_one_passage_and_grow_again(kb, named):
    kb.add([Document("My own remark", "guide.md#1")])
    for text in ("Short now.", GUIDE, GUIDE.replace("Travel guide", "Handbook"), ""):
        write("docs/guide.md", text)
        kb.update(Path(named))
        assert by_id(kb) == by_id(read("docs", split="passages")) | {
            "guide.md#1": kb.get("guide.md#1")
        }
        assert kb.check() == []


def test_add_never_changes_a_file(kb):
    before = by_id(kb)
    assert kb.add(Path("docs")).unchanged == 4
    write("docs/guide.md", GUIDE.replace(FILLER[2], FILLER[3]))
    with pytest.raises(ConflictError, match=r"guide\.md.*use update"):
        kb.add(Path("docs"))
    assert by_id(kb) == before


@pytest.mark.parametrize("trusts_times", [False, True])
def test_only_changed_files_are_parsed(kb, parsed, monkeypatch, trusts_times):
    monkeypatch.setattr(intake, "_SETTLED_NANOSECONDS", -1 if trusts_times else 10**12)
    revision = kb.revision
    Path("docs/guide.md").touch()
    assert kb.update(Path("docs"), prune=True).unchanged == 4
    assert (parsed, kb.revision) == ([], revision)
    before = Path("docs/sub/note.md").stat()
    write("docs/sub/note.md", "Tomato juice is served on board.")
    os.utime("docs/sub/note.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert kb.update(Path("docs"), prune=True).replaced == 1
    assert parsed == ["sub/note.md"]


def test_pruning_undoes_other_writes_to_an_unchanged_file(kb):
    first, second, *_ = kb
    kb.update([Document(first.text, first.id, {"seen": True})])
    kb.delete(second.id)
    kb.update(Path("docs"))
    assert kb.get(first.id).metadata["seen"]
    kb.update(Path("docs"), prune=True)
    assert_mirrors(kb)


def test_an_unreadable_file_is_reported_and_not_taken_for_deleted(kb, cli):
    before = by_id(kb)
    write("docs/guide.md", b"\0binary now")
    write("docs/broken.pdf", "no PDF")
    done = cli("update", "kb", "docs", "--prune", "--json")
    assert "broken.pdf" in done.stderr and len(json.loads(done.stdout)["unreadable"]) == 2
    assert by_id(kb) == before
    assert cli.json("build", "new", "docs")["documents"] == 1
    Path("docs/guide.md").unlink()
    assert cli.json("update", "kb", "docs", "--prune")["deleted"] == 3


def test_a_folder_that_cannot_be_listed_is_not_taken_for_deleted(kb, monkeypatch):
    def scandir(path, original=os.scandir):
        if str(path).endswith("sub"):
            raise PermissionError(13, "Permission denied")
        return original(path)

    monkeypatch.setattr(os, "scandir", scandir)
    report = kb.update(Path("docs"), prune=True)
    assert (report.deleted, report.unreadable) == (0, ["Can't read docs/sub: Permission denied."])


@pytest.mark.parametrize(
    "options",
    [
        {"split": "paragraphs"},
        {"split": "none"},
        {"passage_size": 200},
        {"include": ["*.py", "guide.*"], "exclude": "sub/secret.py"},
    ],
    ids=str,
)
def test_a_source_is_read_as_it_was_before(options):
    for name in ("guide.md", "sub/note.md", "sub/code.py", "sub/secret.py"):
        write(f"docs/{name}", GUIDE)
    index = Index.create("index", read("docs", **options))
    for named in ("docs", "docs/guide.md", "docs/sub"):
        write(
            "docs/guide.md",
            f"{GUIDE}\n{FILLER[len(named)]}"
            if named == "docs"
            else Path("docs/guide.md").read_text(),
        )
        index.update(Path(named), prune=named == "docs")
        assert_mirrors(index, **options)
    index.update(Path(shutil.move("docs", "moved")), prune=True)
    assert_mirrors(index, "moved", **options)


def test_new_options_take_the_place_of_the_old(kb):
    for options in ({"passage_size": 300}, {"split": "none"}, {"split": "passages"}):
        kb.update(read("docs", **options))
        assert kb.update(Path("docs"), prune=True).deleted == 0
        assert_mirrors(kb, **options)


def test_patterns_for_one_write_narrow_no_later_pruning(kb):
    write("docs/tool.py", "print('hello')")
    kb.add(read("docs", include="*.py"))
    kb.update(read("docs", exclude="sub"))
    assert kb.update(Path("docs"), prune=True).unchanged == len(kb) == 5
    assert kb.update(Path("docs/tool.py")).unchanged == 1


def test_a_tables_columns_are_remembered(cli):
    cli(
        "build",
        "t",
        write("t.csv", "key,a,b\nx,One. Two.,other words here\n"),
        "--id",
        "key",
        "--text",
        "a",
        "--split",
        "sentences",
    )
    assert cli.json("update", "t", "t.csv", "--prune")["unchanged"] == 2


def test_an_export_builds_the_same_index(kb, cli):
    cli("build", "copy", write("kb.jsonl", cli("export", "kb").stdout))
    assert cli.json("query", "copy", "money back") == cli.json("query", "kb", "money back")


def test_a_files_id_deletes_its_passages(kb, cli):
    assert "guide.md#" in cli.error("get", "kb", "guide.md")
    assert cli("delete", "kb", "guide.md").stderr == ""
    assert list(by_id(kb)) == ["sub/note.md"]


def test_an_index_of_format_1_keeps_files_whole():
    shutil.copytree(Path(__file__).parent.parent / "data/format-1", "old")
    with Index.open("old") as index:
        index.add(write("guide.md", GUIDE))
        assert index.get("guide.md") == Document(GUIDE.strip(), "guide.md")
        index.update(read("guide.md", split="passages"))
        assert "guide.md" not in index and index.info()["mode"] == "vector"
        assert index.search("refunds", mode="keyword")[0].metadata["source"] == "guide.md"
        assert index.check() == []


def test_worker_processes_read_a_folder_in_the_same_way(kb, monkeypatch, caplog, parsed):
    monkeypatch.setattr(article_runs, "_RUN_BYTES", 1)
    monkeypatch.setattr(article_runs, "_FEWEST_RUNS", 2)
    monkeypatch.setattr(threads, "cores", lambda: 2)
    write("docs/broken.pdf", "no PDF")
    write("docs/scans.pdf", pdf([["Typed"], None]))
    with Index.create("index", Path("docs")) as index:
        assert (parsed, len(index.build_report.unreadable)) == ([], 1)
        assert "no text on 1 page" in caplog.text
        assert by_id(index) == by_id(kb) | {"scans.pdf": index.get("scans.pdf")}
        index.update(Path("docs"), prune=True)
        assert parsed == ["broken.pdf"]
