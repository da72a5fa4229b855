"""Reviewing a run in its HTML report, and applying the decisions."""

import json
from pathlib import Path

import pytest
from browsing import HOSTILE, assert_is_sound, press, resize, shown, until, wait_for
from conftest import write
from selenium.webdriver.support.ui import Select

from vecsearch import deduplicate
from vecsearch.errors import InputError

FERRY = "The ferry to the island is cancelled today because of the storm"
TYPO = FERRY.replace("cancelled", "canceled")
FIVE, FIFTEEN = (f"Your order of {n} chairs has left our warehouse" for n in (5, 15))
ROWS = [
    (HOSTILE, "a"), (HOSTILE, "b"), (FERRY, "a"), (TYPO, "a"), (FERRY, "a"), (FIVE, "a"),
    (FIFTEEN, "a"), ("Flights from London to Paris", "a"),
    ("Flights from Paris to London flights", "a"),
]  # fmt: skip


@pytest.fixture
def report(browser, cli):
    rows = [{"id": f"t{n}", "text": text, "mood": mood} for n, (text, mood) in enumerate(ROWS)]
    cli("dedupe", write("t.json", json.dumps(rows)), "--report", "r.html", "--list-held")
    resize(browser, 340)
    browser.execute_cdp_cmd(
        "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path.cwd())}
    )
    browser.get(Path("r.html").absolute().as_uri())
    yield browser
    assert_is_sound(browser, 340)


def test_groups_come_least_sure_first_and_can_be_filtered(report):
    assert shown(report, "#summary") == [
        "9 rows: 6 kept and 3 dropped (2 exact, 0 normalised, 1 semantic)."
    ]
    assert "match: near · threshold: 0.75" in shown(report, "#settings")[0]
    assert shown(report, "#groups > li > .text") == [FERRY, HOSTILE]
    assert shown(report, ".verdict p")[0].startswith("Row 4, id t3 · semantic: spelled differently")
    assert (shown(report, "li mark"), shown(report, "li del")) == (["canceled"], ["cancelled"])
    Select(report.find_element("name", "column")).select_by_visible_text("mood (1)")
    assert "mood: b (kept: a)" in shown(report, "#groups")[0]
    Select(report.find_element("name", "column")).select_by_index(0)
    Select(report.find_element("name", "kind")).select_by_visible_text("exact (2)")
    report.find_element("name", "text").send_keys("ISLAND")
    wait_for(report, "#status", "1 row in 1 group")


def test_held_pairs_have_a_section_with_marks_for_moved_words(report):
    press(report, "Held apart (2)")
    assert "Both rows" in shown(report, "#explanation")[0]
    assert "quantity: 5 became 15" in "".join(shown(report, ".verdict p"))
    assert shown(report, "li .moved") and shown(report, "li .repeated") == ["flights"]


def test_saved_decisions_overrule_and_serve_as_labels(report, cli):
    press(report, "Different")
    press(report, "Held apart")
    report.find_element("name", "text").send_keys("chairs")
    press(report, "Duplicate")
    press(report, "Save decisions")
    until(report, Path("decisions.jsonl").exists)
    done = cli.json("dedupe", "t.json", "--decisions", "decisions.jsonl")
    assert [(d["position"], d["of"]) for d in done["duplicates"]] == [(1, 0), (4, 2), (6, 5)]
    assert cli.json("evaluate", "decisions.jsonl")["measure"] == "average precision"


@pytest.mark.parametrize(
    ("texts", "decisions", "links"),
    [
        ([FERRY, TYPO, TYPO], [(TYPO, FERRY, 0)], {2: 1}),
        ([FERRY] * 3, [{"text_a": FERRY, "text_b": FERRY, "label": 0, "row": 3}], {1: 0}),
        ([FERRY] * 3, [(FERRY, FERRY, 0)], {}),
        ([FIVE, FIFTEEN, FIFTEEN], [(FIVE, FIFTEEN, 1)], {1: 0, 2: 0}),
        ([FIVE, FIFTEEN, FIFTEEN + " via @shop"], [(FIVE, FIFTEEN, 1)], {1: 0}),
        ([FIVE, FIFTEEN], [(FIVE, FIFTEEN, 1), (FIFTEEN, FIVE, 0)], {}),
        ([FIVE, FERRY], [(FIVE, FERRY, 1)], {1: 0}),
        ([FIVE, FIFTEEN], [(FIVE, FERRY, 1)], {}),
    ],
)
def test_every_dropped_row_still_matches_a_kept_one(texts, decisions, links):
    result = deduplicate(texts, decisions=decisions)
    assert {duplicate.position: duplicate.of for duplicate in result.duplicates} == links


def test_decisions_in_a_leakage_check():
    result = deduplicate(
        [TYPO, TYPO, FIVE],
        against=[FIFTEEN, FERRY],
        decisions=[(FERRY, TYPO, 0), (FIFTEEN, FIVE, 1)],
    )
    assert [(duplicate.position, duplicate.of) for duplicate in result.duplicates] == [(2, 0)]
    with pytest.raises(InputError, match="1 for a duplicate"):
        deduplicate([FERRY], decisions=[(FERRY, TYPO, 3)])
