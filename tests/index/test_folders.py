"""A file is the same document however it is named, and never another file's."""

import shutil
from pathlib import Path

import pytest
from conftest import contents_elsewhere, write

from vecsearch import Index, read


@pytest.fixture
def texts(cli):
    return lambda name="n": {row["id"]: row["text"] for row in cli.json("export", name)}


@pytest.fixture
def notes():
    write("N/README.md", "top")
    write("N/sub/README.md", "inner")
    write("N/sub/other.md", "other")
    return {"README.md": "top", "sub/README.md": "inner", "sub/other.md": "other"}


@pytest.mark.parametrize("named", ["N/sub/README.md", "N/sub", "N/../N/sub/", "link/README.md"])
def test_a_part_of_a_folder_updates_its_own_documents(cli, texts, notes, named):
    cli("build", "n", "N")
    Path("link").symlink_to("N/sub")
    write("N/sub/README.md", "edited")
    assert cli.json("update", "n", named)["replaced"] == 1
    assert texts() == notes | {"sub/README.md": "edited"}


def test_a_new_file_gets_the_id_that_its_folder_would_give(cli, texts, notes):
    cli("build", "n", "N")
    cli("add", "n", write("N/deep/er/README.md", "new"))
    assert texts() == notes | {"deep/er/README.md": "new"}
    revision = cli.json("info", "n")["revision"]
    assert cli.json("update", "n", "N", "--prune")["unchanged"] == 4
    assert cli.json("info", "n")["revision"] == revision


def test_passages_follow_their_file(cli, texts, notes):
    cli("build", "n", "N", "--split", "paragraphs")
    cli("update", "n", write("N/sub/README.md", "one\n\ntwo"), "--split", "paragraphs")
    assert texts() == {
        "README.md#1": "top", "sub/README.md#1": "one", "sub/README.md#2": "two",
        "sub/other.md#1": "other",
    }  # fmt: skip


@pytest.mark.parametrize("sources", [["A", "B"], ["A/README.md", "B/README.md"], ["B", "A", "A"]])
def test_two_files_of_one_name_in_one_command(cli, texts, sources):
    write("A/README.md", "a")
    write("B/README.md", "b")
    expected = {"A/README.md": "a", "B/README.md": "b"}
    assert {document.id: document.text for document in read(*sources)} == expected
    cli("build", "n", *sources)
    assert texts() == expected
    write("B/README.md", "edited")
    cli("update", "n", "B")
    assert texts() == expected | {"B/README.md": "edited"}


@pytest.mark.parametrize("command", [["add"], ["update"], ["add", "--skip-duplicates"]])
def test_two_files_of_one_name_in_two_commands(cli, texts, notes, command):
    cli("build", "n", "N")
    write("M/README.md", "steam train")
    write("M/more.md", "orange juice")
    assert "start with 'M/'" in cli(*command, "n", "M").stderr
    assert texts() == notes | {"M/README.md": "steam train", "M/more.md": "orange juice"}
    assert cli.json("update", "n", "M", "N", "--prune")["unchanged"] == 5


def test_folders_that_come_to_share_a_name(cli, texts):
    write("A/a.md", "a")
    write("B/b.md", "b")
    cli("build", "n", "A", "B")
    write("B/a.md", "late")
    cli("update", "n", "A", "B", "--prune")
    assert texts() == {"a.md": "a", "b.md": "b", "B/a.md": "late"}


@pytest.mark.parametrize("moved", ["N", "indexes"])
def test_ids_outlast_a_move(cli, texts, notes, moved):
    cli("build", "n", "N")
    Path("far").mkdir()
    shutil.move(moved, "far")
    folder, name = ("far/N", "n") if moved == "N" else ("N", "far/indexes/n")
    cli("update", name, write(f"{folder}/sub/README.md", "edited"))
    assert texts(name) == notes | {"sub/README.md": "edited"}
    assert cli.json("update", name, folder)["unchanged"] == 3


def test_a_copy_of_the_folder_can_be_mirrored(cli, notes):
    cli("build", "n", "N")
    assert cli.json("update", "n", shutil.copytree("N", "N2"), "--prune")["unchanged"] == 3


@pytest.mark.parametrize("page", ["README.md", "notes.txt"])
def test_a_page_among_tables_prunes_no_row(cli, texts, page):
    write("D/a.csv", "id,text\n1,one\n")
    cli("build", "n", "D")
    write(f"D/{page}", "About these files")
    write("D/b.csv", "id,text\n2,two\n")
    cli("update", "n", "D", "--prune")
    assert texts() == {"1": "one", "2": "two"}


def test_a_table_among_pages_prunes_no_page(cli, texts):
    cli("build", "n", write("D/README.md", "about").parent)
    write("D/data.csv", "id,text\n1,one\n")
    write("D/package.json", "{")
    cli("update", "n", "D", "--prune")
    assert texts() == {"README.md": "about"}


def test_a_mixed_folder_that_the_index_does_not_know(cli, texts):
    write("D/a.csv", "id,text\nx,one\n")
    write("D/README.md", "About these files")
    cli("build", "n", "D")
    assert texts() == {"x": "one"}
    cli("build", "other", "-", input="kept\n")
    assert "both text files and tables" in cli.error("update", "other", "D", "--prune")


def test_a_deleted_files_name_goes_with_it(tiny, notes):
    write("N/xsecret.md", "one\n\ntwo")
    with Index.create("index", read("N", split="paragraphs"), model=tiny) as index:
        index.delete(["xsecret.md#1", "xsecret.md#2"])
        assert not any(b"xsecret" in content for content in contents_elsewhere("index"))
