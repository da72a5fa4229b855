"""Passages follow a text's structure, and lose none of it."""

import pytest
from conftest import made_up_texts
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch.text.cutting import cut
from vecsearch.text.outline import markdown_outline, underlined_outline

PROSE = [text.capitalize() + "." for text in made_up_texts(400, length=(30, 30))]  # 180 characters
CODE = "```python\n# a comment\n" + "x = 1\n\n" * 50 + "```"
TABLE = "| a | b |\n|---|---|\n" + "| one | two |\n" * 25
PIECES = [
    "# ", "## Title", "\n", "\n\n", " ", "\n \n", "```", "~~~", "===", "-----", "word ", "Stop. ",
    "<!--", "-->", "长句", "\t", "x" * 70, "e\u0301", "\r", "\x85", "👨‍👩‍👧",
]  # fmt: skip


def passages(text, size=500, outline=markdown_outline):
    return [(text[span.start : span.end], span.headings) for span in cut(text, outline(text), size)]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES), max_size=80).map("".join),
    st.sampled_from([20, 50, 200]),
    st.sampled_from([markdown_outline, underlined_outline]),
)
def test_passages_are_bounded_and_hold_everything_in_order(text, size, outline):
    texts = [passage for passage, _ in passages(text, size, outline)]
    assert all(0 < len(passage) <= size for passage in texts)
    assert "".join("".join(texts).split()) == "".join(text.split())


@pytest.mark.parametrize("before", range(5))
@pytest.mark.parametrize("block", [CODE, TABLE.strip()], ids=["code", "table"])
def test_a_block_that_fits_stays_whole(block, before):
    text = "\n\n".join(["# Title", *PROSE[:before], block, *PROSE[5:9]])
    assert any(block in passage for passage, _ in passages(text))


@pytest.mark.parametrize("body", [" ".join(PROSE[:9]), CODE * 3, "x" * 499, "x" * 2000])
def test_a_heading_is_never_alone(body):
    text = f"# Top\n\n## Empty\n\n## First\n\n{body}\n\n## Second\n\n{body}\n\n## Last"
    for passage, _ in passages(text):
        assert any(line.strip() and not line.startswith("##") for line in passage.split("\n"))


@pytest.mark.parametrize(
    ("outline", "marks"),
    [
        (markdown_outline, ["# Guide #", "## `Set` [up](x.md) {#id}", "### Linux", "## Use"]),
        (markdown_outline, ["Guide\n=====", "Set up\n--", "### Linux", "Use\n---"]),
        (underlined_outline, ["=====\nGuide\n=====", "Set up\n======", "Linux\n~~~~~", "Use\n==="]),
    ],
)
def test_a_passage_has_the_headings_above_it(outline, marks):
    text = "".join(f"{mark}\n\n{prose}\n\n" for mark, prose in zip(marks, PROSE, strict=False))
    assert [headings for _, headings in passages(text, outline=outline)] == [
        ("Guide",), ("Guide", "Set up"), ("Guide", "Set up", "Linux"), ("Guide", "Use"),
    ]  # fmt: skip


def test_a_label_goes_with_the_heading_that_it_leads_to():
    text = f".. _top:\n\nTop\n===\n\n.. _first:\n\nFirst\n-----\n\n{' '.join(PROSE[:5])}"
    first, headings = passages(text, outline=underlined_outline)[0]
    assert PROSE[0] in first and headings == ("Top", "First")


def test_what_only_looks_like_a_heading_is_none():
    text = f"#hashtag\n\n{CODE}\n\n---\n\n- item\n---\n\n<!--\n# old\n-->\n\n    # indented"
    assert markdown_outline(text).headings == []


def test_short_sections_share_a_passage_that_names_them_all():
    text = "# FAQ\n\n## Cost\n\nFree.\n\n## Size\n\nSmall."
    assert passages(text) == [(text, ("FAQ", "Cost · Size"))]


@pytest.mark.parametrize("form", ["{}", "## Entry\n\n{:.60}"])
def test_an_edit_changes_only_the_passages_near_it(form):
    parts = list(map(form.format, PROSE))
    before = set(passages("\n\n".join(parts[1:])))
    assert len(before) > 50
    assert 1 <= len(set(passages("\n\n".join(parts))) - before) <= 5
