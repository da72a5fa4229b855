"""Files that are one text each, and the folders that hold them."""

import io
import zipfile
from pathlib import Path

import docx
import pytest
from conftest import made_up_texts, write

from benchmarks.made_files import pdf
from vecsearch import read
from vecsearch.errors import InputError

PROSE = [text + "." for text in made_up_texts(9, length=(100, 100))]
LINKS = "<a href=a>Guide</a> <a href=b>Code</a> <a href=c>Code</a>"
LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"


def passages(name, content, **options):
    return list(read(write(name, content), split="passages", **options))


def fields(documents, *keys):
    return [tuple(document.metadata.get(key) for key in keys) for document in documents]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_passage_is_the_lines_that_it_names(encoding, end):
    text = "---\ntitle: Café\n---\n\n\n" + "".join(
        f"## {n}\n\n  {p}\n\n" for n, p in enumerate(PROSE)
    )
    found = passages("a.md", text.replace("\n", end).encode(encoding))
    assert len(found) == 9
    for number, passage in enumerate(found):
        first, last = passage.metadata["line"], passage.metadata["end_line"]
        assert passage.text == "\n".join(text.split("\n")[first - 1 : last])
        assert fields([passage], "source", "headings", "title") == [("a.md", [str(number)], "Café")]


@pytest.mark.parametrize(
    ("front", "metadata"),
    [
        (
            "---\ntitle: Ferry news\ntags: [travel]\n---",
            {"title": "Ferry news", "tags": ["travel"]},
        ),
        ("---\nn: 7\nok: true\nby: {a: '1'}\n...", {"n": 7, "ok": True, "by": {"a": "1"}}),
        (
            "---\nv: 1.10\nin: no\non: 2024-03-04\n---",
            {"v": "1.10", "in": "no", "on": "2024-03-04"},
        ),
        ("+++\ntitle = 'Ferry'\n+++", {"title": "Ferry"}),
    ],
)
def test_front_matter_becomes_metadata(front, metadata):
    [document] = read(write("a.md", f"{front}\n\nThe ferry is cancelled."))
    assert (document.text, document.metadata) == ("The ferry is cancelled.", metadata)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "inside", ["Just words", "a: [", ALIASES, "a: &a [*a]", "a: " + "[" * 19_000], ids=len
)
def test_what_is_no_front_matter_stays_text(inside):
    text = f"---\n{inside}\n---\nMore"
    assert [(d.text, d.metadata) for d in read(write("a.md", text))] == [(text, {})]


def test_keys_of_the_same_name_are_both_kept():
    [article] = passages("a.md", "---\nsource: web\n---\nText")
    assert fields([article], "source", "front_source") == [("a.md", "web")]
    [row] = passages("t.csv", "id,text,page\n7,Text,home\n")
    assert fields([row], "page", "passage_source", "passage_line") == [("home", "7", 1)]


def test_a_web_page_is_its_content():
    found = passages(
        "a.html",
        f"""<title>Site</title><header><a>Log in</a></header><nav>Home</nav>
        <div class="sidebar">{LINKS}</div><h1>Guide<a class="headerlink">#</a></h1>
        <p>{PROSE[0]}
        <h2>Code</h2><p>{PROSE[1]}</p>
        <pre>if x:\n\n    &lt;p&gt;</pre><footer>Copyright</footer>""",
    )
    assert [passage.text for passage in found] == [
        f"Guide\n\n{PROSE[0]}", f"Code\n\n{PROSE[1]}\n\nif x:\n\n    <p>",
    ]  # fmt: skip
    assert fields(found, "title", "headings", "line") == [
        ("Site", ["Guide"], 2), ("Site", ["Guide", "Code"], 4),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("html", "stays"),
    [
        ('<section id="footer"><h2>Footer</h2><p>Odd words</p></section>', True),
        ('<h2 id="navigation">Odd words</h2>', True),
        ('<div class="sidebar">Odd words</div>', True),
        ("<ul><li><a href=a>Odd</a><li><a href=b>words</a><li><a href=c>too</a></ul>", True),
        ('<div class="navfooter">Odd words</div>', False),
        (f'<div id="footer"><h3>Odd</h3>{LINKS * 2}</div>', False),
        (f"<ul><li>{LINKS * 2} Odd</ul>", False),
        ("<select><option>Odd words</select>", False),
    ],
)
def test_surroundings_are_told_from_content(html, stays):
    page = f"<h1>Guide</h1><p>{PROSE[0]}</p>{html}<h2>Code</h2><p>{PROSE[1]}</p>"
    assert ("Odd" in next(read(write("a.html", page)).texts())) == stays


@pytest.mark.parametrize("footer", ["{}", "Page {} of 9", "Ferry Guide {} / 9", "{} Timetable"])
def test_a_pdf_loses_its_contents_and_running_lines(footer):
    bodies = [f"Ferry {name} sails." for name in "ABCDE"]
    contents = ["Contents", "1 Timetable . . . . . 1", "2 Fares . . . . . 4", "3 Pets 5"]
    pages = [["Harbour Lines", body, footer.format(n)] for n, body in enumerate(bodies, 1)]
    pages[0][1:1], pages[3][1:1], pages[4][1:1] = ["Timetable"], ["Fares"], ["Pets"]
    made = pdf([contents, *pages], [("Timetable", 2), ("Fares", 5), ("Pets", 6)])
    texts = [passage.text for passage in passages("a.pdf", made)]
    assert texts[0].startswith(f"Harbour Lines\n\nTimetable\n\n{bodies[0]}")
    assert texts[1:] == [*bodies[1:3], f"Fares\n\n{bodies[3]}", f"Pets\n\n{bodies[4]}"]


def test_lines_that_only_look_like_running_ones_stay():
    pages = [[f"Invoice {1000 + n}", *PROSE[n].split()[:30], "Status: paid"] for n in range(5)]
    assert [p.text.split("\n") for p in passages("a.pdf", pdf(pages))] == pages


def test_a_pdf_gives_pages_and_bookmarks():
    pages = [["1 Ferries", "None today."], ["Nor tomorrow."], [], ["2 Trains", "Café cars run."]]
    found = passages("no suffix", pdf(pages, [("Ferries", 1), ("Trains", 4)]))
    assert found[2].text == "2 Trains\n\nCafé cars run."
    assert fields(found, "page", "headings") == [
        (1, ["Ferries"]),
        (2, ["Ferries"]),
        (4, ["Trains"]),
    ]


def test_a_pdf_that_is_partly_scanned_says_so(caplog):
    assert len(passages("a.pdf", pdf([["Typed"], None, None]))) == 1
    assert "no text on 2 pages" in caplog.text


def test_a_word_document_gives_headings_and_tables():
    document = docx.Document()
    document.add_heading("Timetable", 0)
    for title, prose in zip(["Ferries", "Trains"], PROSE, strict=False):
        document.add_heading(title, 1)
        document.add_paragraph(prose)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Oslo", "9:00"], strict=True):
        cell.text = text
    document.save("a.docx")
    found = list(read("a.docx", split="passages"))
    assert found[1].text == f"Trains\n\n{PROSE[1]}\n\nOslo | 9:00"
    assert fields(found, "headings", "line") == [
        (["Timetable", "Ferries"], 1), (["Timetable", "Trains"], 4),
    ]  # fmt: skip


def zip_bomb(megabytes, claimed=None):
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=6
    ) as made:
        with made.open("word/document.xml", "w") as member:
            for _ in range(megabytes):
                member.write(bytes(1 << 20))
        made.filelist[0].file_size = claimed or made.filelist[0].file_size
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", lambda: pdf([None]), "scanned"),
        ("a.pdf", lambda: pdf([["Secret"]], trailer=LOCKED), "encrypted"),
        ("a.pdf", lambda: b"%PDF-1.4 and no more", "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted, or an old .doc"),
        ("a.docx", lambda: zip_bomb(30), "would unpack"),
        ("a.docx", lambda: zip_bomb(30, claimed=900), "damaged"),
        ("a.md", lambda: b"text\0\1\2", "not a text file"),
    ],
)
def test_an_unreadable_file_is_named_as_what_it_is(name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        passages(name, content())


@pytest.fixture
def project():
    names = "a.md B.MD drafts/c.md src/d.py src/e.md src/gen/f.md build/g.md src/h.tmp.md k.tmp.md"
    for name in names.split():
        write(f"p/{name}", f"About {name}")
    write("p/.gitignore", "build/\n*.tmp.md\n!\n")
    write("p/src/.gitignore", "/gen\n!h.tmp.md\n")
    Path("p/.git").mkdir()


@pytest.mark.parametrize(
    ("folder", "options", "ids"),
    [
        ("p", {}, "B.MD a.md drafts/c.md src/e.md src/h.tmp.md"),
        ("p", {"include": "*.py"}, "src/d.py"),
        (
            "p",
            {"include": ["*.md", "*.py"], "exclude": ["drafts", "src/*.md"]},
            "B.MD a.md src/d.py",
        ),
        (
            "p",
            {"include": ["", "src/**"], "exclude": "/*.md"},
            "drafts/c.md src/d.py src/e.md src/h.tmp.md",
        ),
        ("p/build", {}, "g.md"),
        ("p/src", {}, "e.md h.tmp.md"),
    ],
)
def test_patterns_and_gitignore_choose_the_files(project, folder, options, ids):
    assert [document.id for document in read(folder, **options)] == ids.split()


def test_rules_from_above_apply_but_not_to_tables(project):
    write("p/drafts/x.tmp.md", "ignored")
    assert [document.id for document in read("p/drafts")] == ["c.md"]
    write("p/data/.gitignore", "*.csv")
    assert list(read(write("p/data/t.csv", "text\nrow\n").parent).texts()) == ["row"]


@pytest.mark.parametrize("names", [[], ["a.png"], ["a.pdf", "b.docx"]])
def test_a_folder_with_nothing_to_read_is_an_error(cli, names):
    Path("d").mkdir()
    for name in names:
        write(f"d/{name}", b"\x89PNG")
    assert " d" in cli.error("build", "i", "d")
    assert not Path("indexes/i").exists()
