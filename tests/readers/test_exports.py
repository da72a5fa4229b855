"""Tweets, questions and chats as their sites export them, read and written back."""

import csv
import io
import json
import shutil
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import made_up_texts, write
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch import Document, Encoder, Index, compare, deduplicate, deduplicate_files, read
from vecsearch.duplicates import api
from vecsearch.errors import InputError, LimitError, UsageError
from vecsearch.readers import decoding, json_files
from vecsearch.text.markup import without_tags

DATA = Path(__file__).parent.parent / "data"
FERRY, BAKERY, LIBRARY = THREE = [
    "The ferry to the island is cancelled today",
    "Our bakery opens late on Sunday",
    "The library has new opening hours",
]
NOTICE = "Service notice for all passengers travelling on the northern line this weekend"


def export(name):
    return Path(shutil.copy(DATA / "exports" / name, name))


def texts(path, **options):
    return list(read(path, **options).texts())


def lines_of(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a small file come in pieces, as a large one does."""
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(json_files, "_WHOLE_CHARACTERS", 100)
    monkeypatch.setattr(json_files, "_PIECE_CHARACTERS", 100)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tweets.js", THREE),
        ("v2_pages.jsonl", THREE),
        ("chat.jsonl", [f"{text}\nThanks for telling me." for text in THREE]),
        ("chat_source.jsonl", [f"{text}\nNoted." for text in THREE]),
        ("squad.json", [FERRY]),
        ("nan.jsonl", [FERRY, BAKERY]),
        ("comments.zst", THREE),
        ("rows.csv.zip", [FERRY]),
        ("backslash.csv", ['the sign says "closed" again', "a plain row"]),
        ("qualtrics.csv", [FERRY]),
        ("hidden_sheet.xlsx", THREE),
        ("front.md", [FERRY]),
        ("note.docx", ["The ferry is cancelled."]),
        ("note.pdf", ["The ferry is cancelled."]),
        ("posts.xml", ["How do I boil an egg?"] * 2),
    ],
)
def test_an_export_gives_its_texts(name, expected):
    assert texts(export(name)) == expected


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("tweets.js", [0, 1, 2]),
        ("v1_truncated.jsonl", [0, 1]),
        ("rt_truncated.jsonl", [0]),
        ("v2_pages.jsonl", [0, 1, 2]),
        ("mention_link.csv", [0, 1, 2, 3]),
        ("posts.xml", [0]),
        ("chat.jsonl", [0, 1, 2]),
        ("chat_source.jsonl", [0, 1, 2]),
        ("squad.json", [0]),
        ("nan.jsonl", [0, 1]),
        ("comments.zst", [0, 1, 2]),
        ("rows.csv.zip", [0]),
        ("backslash.csv", [0, 1]),
        ("qualtrics.csv", [0]),
        ("hidden_sheet.xlsx", [0, 1, 2]),
    ],
)
def test_an_export_is_written_back_in_its_shape(name, kept):
    source, clean = export(name), Path(f"clean-{name}")
    assert deduplicate_files(source, clean).kept == kept
    assert list(read(clean)) == [list(read(source))[row] for row in kept]
    if len(kept) == len(texts(source)) and source.suffix not in (".zst", ".zip", ".xlsx"):
        assert clean.read_bytes() == source.read_bytes()


def test_ids_and_metadata(caplog):
    assert next(iter(read(export("tweets.js")))) == Document(FERRY, "1", {"lang": "en"})
    assert [document.id for document in read(export("v2_pages.jsonl"))] == ["1", "2", "3"]
    assert "read the records in 'data'" in caplog.text
    [context] = read(export("squad.json"), text="data.paragraphs.context")
    assert (context.text, context.metadata["title"]) == (FERRY, "Harbour")
    assert [d.metadata["score"] for d in read(export("nan.jsonl"))] == [1.5, None]
    assert next(iter(read(export("front.md")))).metadata == {
        "title": "Ferry news",
        "tags": ["travel"],
    }
    index = Index.create("index", export("bool.csv"))
    for where, ids in (("$eq", "ac"), ("$ne", "b")):
        assert "".join(d.id for d in index.documents(where={"ok": {where: True}})) == ids


def test_a_tweet_has_its_whole_text_and_its_exact_id():
    assert [text[-12:] for text in texts(export("v1_truncated.jsonl"))] == [
        "lace trains.",
        "afe reopens.",
    ]
    whole = f"{NOTICE} and beyond"
    rows = [
        {"id": 1.29e18, "id_str": "1290000000000000001", "text": f"{NOTICE}…", "full_text": whole},
        {"id_str": "2", "text": f"@a {NOTICE}…", "note_tweet": {"text": whole}},
        {"id_str": "3", "text": "A summary of it all", "full_text": whole},
    ]
    assert list(read(rows)) == [
        Document(whole, "1290000000000000001"),
        Document(whole, "2"),
        Document("A summary of it all", "3", {"full_text": whole}),
    ]
    assert next(read(rows, text="text").texts()) == f"{NOTICE}…"


@pytest.mark.parametrize(
    ("value", "ids"),
    [
        ({"items": [{"title": "Why", "body": t} for t in THREE], "has_more": False}, None),
        (
            {
                "kind": "Listing",
                "data": {"children": [{"kind": "t1", "data": {"body": t}} for t in THREE]},
            },
            None,
        ),
        (
            {
                "name": "Our town",
                "id": 5,
                "messages": [{"id": n, "from": "Al", "text": t} for n, t in enumerate(THREE)],
            },
            "012",
        ),
        (
            {
                "includes": {"tweets": [{"id": "9", "text": NOTICE}] * 9},
                "errors": [{"detail": NOTICE}] * 9,
                "data": [{"id": str(n), "text": t} for n, t in enumerate(THREE)],
            },
            "012",
        ),
        ({"texts": THREE}, None),
    ],
)
def test_the_one_evident_list_is_taken(value, ids):
    found = list(read(write("a.json", json.dumps(value, indent=1))))
    assert [document.text.removeprefix("Why ") for document in found] == THREE
    assert [document.id for document in found] == list(ids or [None] * 3)
    assert all("includes" not in d.metadata and "errors" not in d.metadata for d in found)


def test_streams_of_tweets():
    enveloped = {"data": {"id": "1", "text": "Hi"}, "includes": {"tweets": [{"text": NOTICE}]}}
    assert [(d.id, d.text) for d in read([enveloped])] == [("1", "Hi")]
    assert texts([{"limit": {"track": 4}}, {"id_str": "7", "text": FERRY}]) == ["", FERRY]


def test_an_empty_export_has_no_documents():
    assert texts(write("a.xml", "<posts>\n</posts>")) == texts(write("a.js", "a.b = [ ]")) == []


def test_json_by_column_is_not_taken_for_one_record():
    with pytest.raises(InputError, match="orient"):
        texts(write("a.json", json.dumps({"body": {"0": FERRY, "1": "b"}, "n": {"0": 1, "1": 2}})))


def test_a_path_goes_through_lists_in_any_source():
    rows = [{"id": "p", "title": "Top", "body": NOTICE, "answers": [{"body": t} for t in THREE]}]
    assert list(read(rows).texts()) == [f"Top {NOTICE}"]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    for source in (rows, "a.parquet", write("a.jsonl", lines_of(*rows))):
        assert list(read(source, text=["title", "answers.body"])) == [
            Document(f"Top {text}", None, {"parent_id": "p", "parent_body": NOTICE})
            for text in THREE
        ]
    with pytest.raises(InputError, match=r"no column 'answers\.x'.*'answers\.body'"):
        texts(rows, text="answers.x")


def test_a_chat_is_one_text_without_the_prompt_that_all_share():
    prompt = {"from": "system", "value": "Be kind."}
    rows = [{"conversations": [prompt, {"from": "human", "value": text}]} for text in THREE]
    assert texts(rows) == texts(rows, text="conversations.value") == THREE
    assert texts(write("unended.jsonl", lines_of(*rows[:2]).strip())) == THREE[:2]
    assert next(iter(read(rows))).metadata == {"conversations": [prompt, {"from": "human"}]}
    parts = [{"type": "text", "text": FERRY}, {"type": "image_url", "image_url": "x"}]
    turns = [{"role": "user", "content": parts}, {"role": "assistant", "content": None}]
    assert texts([{"messages": turns}]) == [f"{FERRY}\nx"]


@pytest.mark.parametrize(
    "turn",
    [
        lambda word, id: {
            "tool_calls": [{"id": id, "function": {"name": word, "arguments": "{}"}}]
        },
        lambda word, id: {"content": "Done.", "function_call": {"name": word}},
        lambda word, id: {"content": [{"type": "tool_use", "id": id, "input": {"action": word}}]},
        lambda word, id: {"content": [{"type": "image_url", "image_url": f"https://a.org/{word}"}]},
        lambda word, id: {"content": [{"type": "image", "source": {"data": word * 1000}}]},
    ],
)
def test_chats_that_differ_in_a_call_or_a_picture_are_no_copies(turn):
    rows = [
        {"messages": [{"role": "user", "content": FERRY}, {"role": "assistant"} | turn(word, id)]}
        for word, id in [("land", "a"), ("climb", "b"), ("land", "c")]
    ]
    assert deduplicate(rows).kept == [0, 1]
    assert max(map(len, texts(rows))) < 100


def test_an_instruction_goes_with_its_context_and_its_answer():
    rows = [{"response": "Yes", "context": NOTICE, "instruction": text} for text in THREE]
    assert texts(rows) == [f"{text} {NOTICE} Yes" for text in THREE]


@pytest.mark.parametrize(
    "record",
    [
        lambda cut, whole: {"full_text": cut, "retweeted_status": {"full_text": whole}},
        lambda cut, whole: {
            "text": cut,
            "retweeted_status": {"text": whole[:50], "extended_tweet": {"full_text": whole}},
        },
        lambda cut, whole: {"text": cut, "referenced_tweets": [{"text": BAKERY}, {"text": whole}]},
        lambda cut, whole: {
            "data": [{"text": cut, "referenced_tweets": [{"type": "retweeted", "id": "7"}]}],
            "includes": {"tweets": [{"id": "6", "text": BAKERY}, {"id": "7", "text": whole}]},
        },
    ],
)
def test_a_retweet_gives_the_whole_of_its_original(record):
    wholes = [f"{NOTICE}: {text}" for text in THREE]
    path = write("t.jsonl", lines_of(*(record(f"RT @rail: {NOTICE}…", w) for w in wholes)))
    assert texts(path) == [f"RT @rail: {whole}" for whole in wholes]


def test_records_that_are_no_posts_are_blank_and_a_second_form_is_no_rival():
    posts = [{"id": n, "object": {"content": t, "map": {"en": t}}} for n, t in enumerate(THREE)]
    others = [{"id": 3, "object": "https://a.org/1"}, {"errors": ["lost"], "__twarc": {}}]
    assert texts(posts + others) == [*THREE, "", ""]


def test_ids_that_repeat_can_be_left_as_metadata(cli):
    path = write("t.jsonl", lines_of(*({"id": 7, "text": text} for text in THREE)))
    assert '--id ""' in cli.error("build", "i", path)
    cli("build", "i", path, "--id", "")
    assert cli.json("get", "i", 3) == [{"id": "3", "text": LIBRARY, "metadata": {"id": 7}}]


def test_a_surveys_header_can_be_whole_questions():
    rows = ["Respondent,Which do you use?,,Any comments?", ",Mail,Phone,Open-Ended Response"]
    rows += [f"{n},Mail,,{text}" for n, text in enumerate(THREE)]
    for title in ([], ["Travel survey,,,"]):
        assert texts(write("s.csv", "\n".join(title + rows))) == THREE


def test_a_constant_column_is_not_the_prose():
    rows = [{"licence": NOTICE, "phrase": text} for text in THREE]
    assert texts(rows) == THREE
    with pytest.raises(InputError, match="isn't clear"):
        texts([{"licence": NOTICE, "n": n} for n in range(3)])


PAGES = st.lists(
    st.lists(st.lists(st.sampled_from([*THREE, 'a "b", ]} é']), max_size=4), max_size=3),
    min_size=1,
    max_size=3,
).filter(lambda pages: pages[0] and pages[0][0])


@settings(max_examples=60)
@given(PAGES, st.sampled_from([None, 0, 2]), st.sampled_from(["{}", "x.y = {};\n", "lines"]))
def test_nested_json_loses_exactly_its_repeats(tiny_blocks, pages, indent, form):
    def written(keep):
        values = [
            {
                "a": 1e999,
                "data": [
                    {"n": n, "rows": [{"text": t} for t in rows if keep(t)]}
                    for n, rows in enumerate(page)
                ],
                "z": [{"b": 2}],
            }
            for page in pages[: None if form == "lines" else 1]
        ]
        return (
            lines_of(*values)
            if form == "lines"
            else form.format(json.dumps(values[0], indent=indent))
        )

    seen = set()
    source = write("in.jsonl" if form == "lines" else "in.json", written(lambda text: True))
    deduplicate_files(read(source, text="data.rows.text"), f"out{source.suffix}", match="exact")
    assert Path(f"out{source.suffix}").read_text() == written(
        lambda t: t not in seen and not seen.add(t)
    )


FEED = """<?xml version="1.0" encoding="{encoding}"?>
<rss><channel><title>News</title><!-- <item> -->
{items}
<ttl>5</ttl></channel></rss>"""
ITEMS = [
    '<item id="{}" text="{}" note=">"/>',
    '<item id="{}"><text lang="pl"><![CDATA[{}]]></text><empty/></item>',
    '<item id="{}">{}</item >',
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-2"])
@pytest.mark.parametrize("item", ITEMS)
def test_xml_loses_exactly_its_repeats(item, encoding, tiny_blocks):
    rows = [(n, f"Łódź {text}") for n, text in enumerate(made_up_texts(6) * 2)]

    def feed(rows):
        items = "\n".join(item.format(*row) for row in rows)
        return FEED.format(encoding=encoding, items=items).encode(encoding)

    assert [(int(d.id), d.text) for d in read(write("in.xml", feed(rows)))] == rows
    deduplicate_files("in.xml", "out.xml", match="exact")
    assert Path("out.xml").read_bytes() == feed(rows[:6])
    assert len(ElementTree.parse("out.xml").findall(".//item")) == 6


def test_a_stack_exchange_dump():
    dump = """<?xml version='1.0'?><posts><row Id="1" Title="Eggs?" Body="&lt;p&gt;How long"/>
    <row Id="2" Body="Six"/><row Id="3"/></posts>"""
    found = [(document.id, document.text) for document in read(write("Posts", dump))]
    assert found == [("1", "Eggs? <p>How long"), ("2", "Six"), ("3", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            '<!DOCTYPE r [<!ENTITY a "aaa"><!ENTITY b "&a;&a;">]><r><t>&b;</t><t/></r>',
            "never expanded",
        ),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "private.txt">]><r><t>&a;</t><t/></r>', "never expanded"),
        ("<r>\n<t>a & b</t></r>", "line 2: not valid XML"),
        ("<r><t>one</t><t>cut", "not valid XML"),
        ("<a>" * 100_000, "nested"),
    ],
    ids=len,
)
def test_bad_xml_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        texts(write("a.xml", content))


def script(name, rows):
    return f"window.YTD.{name}.part0 = {json.dumps(rows, indent=2)}"


ARCHIVE = {
    "Your archive.html": "<p>Open me",
    "assets/app.js": "function f() {}",
    "data/tweets.js": script(
        "tweets", [{"tweet": {"id_str": str(n), "full_text": t}} for n, t in enumerate(THREE * 2)]
    ),
    "data/direct-messages.js": script("dm", [{"dmConversation": {"text": "A private word"}}]),
    "data/account.js": script("account", [{"account": {"email": "a@example.org"}}]),
}


def test_a_whole_archive_asks_which_file_and_keeps_the_others():
    with pytest.raises(InputError, match=r"`include=`.*'tweets\.js'"):
        texts(zipped("x.zip", ARCHIVE))
    deduplicate_files(read("x.zip", include="tweets*.js"), "clean.zip")
    assert texts("clean.zip", include="tweets*.js") == THREE
    with zipfile.ZipFile("clean.zip") as archive:
        assert archive.namelist() == list(ARCHIVE)
        assert archive.read("data/account.js").decode() == ARCHIVE["data/account.js"]


def test_a_zip_is_read_as_its_folder_would_be(cli):
    tables = {
        "README.md": "About",
        "a/1.csv": f"text\n{FERRY}\n",
        "2.jsonl": lines_of({"text": BAKERY}),
    }
    assert texts(zipped("t.zip", tables | {"__MACOSX/._1.csv": "\0"})) == [BAKERY, FERRY]
    assert texts(zipped("l.zip", {"lines.txt": "\n".join(THREE)})) == THREE
    cli("build", "kb", zipped("d.zip", {"a.md": FERRY, "sub/b.html": f"<p>{BAKERY}"}))
    assert [row["id"] for row in cli.json("export", "kb")] == ["a.md", "sub/b.html"]
    assert cli.json("update", "kb", "d.zip", "--prune")["unchanged"] == 2
    assert "t.zip" in cli.error("dedupe", "t.zip", "-o", "t.zip", status=2)


def test_a_zip_bomb_is_refused_unread():
    with zipfile.ZipFile("bomb.zip", "w") as archive:
        archive.writestr("a.csv", "text\nrow\n")
        archive.filelist[0].file_size = 10**9
    with pytest.raises(LimitError, match="would unpack"):
        texts("bomb.zip")


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        (["posts.xml"] * 2, "o.xml"),
        (["tweets.js"] * 2, "o.js"),
        (["squad.json"] * 2, "o.json"),
        (["bool.csv"], "o.xml"),
        (["bool.csv"], "o.zip"),
        (["bool.csv"], "o.parquet"),
        (["hidden_sheet.xlsx"], "o.ods"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_work(inputs, output, monkeypatch):
    monkeypatch.delattr(api, "Corpus")
    with pytest.raises(UsageError, match="written as"):
        deduplicate_files(read(*map(export, inputs)), output)


def test_pages_from_several_files_stay_pages():
    pages = export("v2_pages.jsonl")
    deduplicate_files(read(pages, write("b.jsonl", pages.read_text().strip())), "out.jsonl")
    assert [
        len(json.loads(line)["data"]) for line in Path("out.jsonl").read_text().splitlines()
    ] == [2, 1, 0, 0]


CELLS = st.lists(st.text('ab "\\,\n', max_size=8).map("x{}".format), min_size=1, max_size=4)


@given(CELLS, st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_backslashes_in_standard_csv_stay(cells, quoting):
    csv.writer(out := io.StringIO(), quoting=quoting).writerows([["id", "text"], *enumerate(cells)])
    assert texts(write("a.csv", out.getvalue())) == cells


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_backslash_escapes_are_known_however_late(quoting, tiny_blocks):
    cells = [*THREE * 5, 'say "hi", twice', "C:\\new", '24"', "last"]
    writer = csv.writer(out := io.StringIO(), quoting=quoting, escapechar="\\", doublequote=False)
    writer.writerows([["id", "text"], *enumerate(cells)])
    assert texts(write("a.csv", out.getvalue())) == cells


def test_a_quote_that_swallows_rows_gets_a_notice(caplog):
    assert len(texts(write("b.csv", 'id,text\n1,"Dear all,\nwell, thanks"\n'))) == 1
    assert caplog.text == ""
    assert len(texts(export("stray_quote.csv"))) == 2
    assert "quote on line 2 runs on to line 4" in caplog.text


@pytest.mark.parametrize(
    "head",
    [
        "StartDate,EndDate,Q1\nStart Date,End Date,What should we improve?\n1,2,",
        "Respondent ID,Start Date,Anything else\n,,Open-Ended Response\n1,2,",
    ],
)
def test_a_surveys_second_header_is_no_answer(head):
    assert texts(write("a.csv", head + FERRY)) == [FERRY]


def test_html_in_a_cell_is_markup():
    cells = texts(export("html_cells.csv"))
    scores = compare(cells)
    assert scores[0, 1] == 1
    assert scores[2, 3] == compare(["My train is late", "Best soup recipe"])[0, 1]
    index = Index.create("index", cells)
    assert [d.text for d in index] == cells
    assert index.search("span", mode="keyword") == []
    assert deduplicate(cells).kept == [0, 2, 3]


@pytest.mark.parametrize(
    "text", ["a<b and c>d", "List<String> x", "x <i or y> z", "use `<b>x</b>`", "<3 <b"]
)
def test_what_only_looks_like_html_stays_text(text):
    assert without_tags(text) == text


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ((DATA / "exports/cues.srt").read_bytes(), "subtitles"),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\nHi", "subtitles"),
        (b"From a@example.org Sat Jan  3 01:05:34 1996\nSubject: Hi\n\nText\n", "mbox"),
        (b"Subject: Hi\r\nMIME-Version: 1.0\r\n\r\nText\r\n", "e-mail"),
        (b"{\\rtf1\\ansi Text}", "RTF"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "picture"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(50), "archive"),
        (bytes(range(1, 128)) * 9, "binary"),
    ],
    ids=len,
)
def test_a_format_that_is_not_read_is_named(content, named):
    with pytest.raises(InputError, match=f"{named}.*doesn't read; "):
        texts(write("unknown", content), encoding="latin-1")


def test_raw_lines_can_be_asked_for():
    assert len(texts(export("cues.srt"), format="lines")) == 6
    with pytest.raises(InputError, match=r"PowerPoint.*PDF"):
        texts(zipped("a.pptx", {"[Content_Types].xml": "", "ppt/presentation.xml": ""}))


@pytest.mark.parametrize(
    ("ids", "first"),
    [
        (lambda: pa.array([UUID(int=n).bytes for n in (1, 2, 3)], pa.uuid()), str(UUID(int=1))),
        (
            lambda: pa.array([Decimal(10**20 + n) for n in range(3)], pa.decimal128(30, 2)),
            str(10**20),
        ),
    ],
)
def test_parquet_with_rarer_types(ids, first):
    if int(pa.__version__.partition(".")[0]) < 21:
        pytest.skip("this pyarrow can't write such columns")
    columns = {
        "id": ids(),
        "text": pa.array([FERRY, FERRY, BAKERY], pa.string_view()),
        "at": [datetime(2024, 3, 4, tzinfo=UTC)] * 3,
        "blob": [b"\xff\0"] * 3,
    }
    Path("d/year=2024/city=New%20York").mkdir(parents=True)
    pq.write_table(pa.table(columns), "d/year=2024/city=New%20York/0.parquet")
    document = next(iter(read("d")))
    assert (document.id, document.metadata["year"], document.metadata["city"]) == (
        first,
        "2024",
        "New York",
    )
    deduplicate_files("d", "out/")
    assert list(read("out")) == list(read("d"))[::2]
    deduplicate_files("d", "out.xlsx")
    sheet = next(iter(read("out.xlsx")))
    assert (sheet.id.removesuffix(".00"), sheet.metadata["at"], sheet.metadata["blob"]) == (
        first,
        "2024-03-04T00:00:00+00:00",
        "/wA=",
    )


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_vector_file_with_a_blank_token(end):
    encoder = Encoder.load(
        write("a.vec", export("space_token.vec").read_bytes().replace(b"\n", end))
    )
    assert encoder.encode(["cat", "dog"], normalize=False).tolist() == [
        [1, 0, 0],
        pytest.approx([0.9, 0.1, 0]),
    ]


def test_fasttext_from_before_the_magic_number(gensim):
    from gensim.test.utils import datapath

    expected = gensim.models.fasttext.load_facebook_vectors(datapath("lee_fasttext.bin"))["night"]
    assert Encoder.load(datapath("lee_fasttext.bin")).word_vectors(["night"])[0] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("totals", ["Total\t\t3", "\t\t0,5", "Summe\t6\t3"])
def test_a_totals_row_is_no_pair(totals, cli):
    pairs = "a\tb\tlabel\n" + "".join(f"{t}\t{t}!\t1\n{t}\t{NOTICE}\t0\n" for t in THREE)
    assert cli.json("evaluate", write("b.tsv", pairs + totals)) == cli.json(
        "evaluate", write("a.tsv", pairs)
    )
