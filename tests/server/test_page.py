"""The search page in headless Chromium, against `vecsearch serve` on loopback."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from browsing import HOSTILE, assert_is_sound, press, resize, shown, until, wait_for
from conftest import made_up_texts
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select
from test_analysis import topical_texts

from vecsearch import Document, Index

LONG_ID = 569949968750010370
LONG = "\n".join([*made_up_texts(60), "The lighthouse keeper retired.", *made_up_texts(9, 1)])
MANY = {"tweet": LONG_ID, "empty": "", "none": None} | {f"key{n}": n for n in range(9)}
DOCUMENTS = [
    *(Document(t, metadata={"n": n, "side": "ab"[n % 2]}) for n, t in enumerate(topical_texts())),
    Document(HOSTILE, "<b>&id", {"<i>": "</li>"}),
    Document(LONG, "long", MANY),
]


@contextmanager
def serving(folder, *options):
    command = [sys.executable, "-m", "vecsearch", "serve", folder, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("served") / "index", DOCUMENTS) as index:
        return index.path


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as found:
        yield found


@pytest.fixture
def page(browser, address):
    """At a phone's width, where the layout has the least room."""

    def open_at(rest=""):
        browser.get(address + rest)
        until(browser, lambda: "docs" in rest or browser.title == "index · vecsearch")
        return browser

    resize(browser, 340, is_dark=True)
    yield open_at
    assert_is_sound(browser, 340)


def type_in(browser, *keys):
    until(browser, lambda: browser.switch_to.active_element.tag_name == "input")
    browser.switch_to.active_element.send_keys(*keys)


def test_a_documents_markup_stays_text(page, address):
    type_in(browser := page(), "volcano")
    wait_for(browser, "#view mark", "volcano")
    assert shown(browser, "#view p")[0] == HOSTILE
    assert "<i>: </li>" in shown(browser, "#view span")
    assert shown(browser, "#view img, #view script, #view i") == []
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert loaded and all(entry["name"].startswith(address) for entry in loaded)


def test_each_confirmed_search_is_a_step_back(page):
    type_in(browser := page(), "volcano", Keys.ENTER)
    wait_for(browser, "#view mark", "volcano")
    browser.switch_to.active_element.send_keys(Keys.DOWN)
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    wait_for(browser, "#origin p", HOSTILE)
    browser.find_element("id", "q").send_keys("football", Keys.ENTER)
    wait_for(browser, "#view mark", "football")
    press(browser, "Clusters")
    wait_for(browser, "#status", "clusters in")
    press(browser, "Search", "nav")
    wait_for(browser, "#view mark", "football")
    for selector, text in [
        ("#status", "clusters in"), ("#view mark", "football"), ("#origin p", HOSTILE),
        ("#view mark", "volcano"),
    ]:  # fmt: skip
        browser.back()
        wait_for(browser, selector, text)
    browser.back()
    until(browser, lambda: shown(browser, "#view") == [""])


def test_a_hit_says_why_and_marks_only_what_matched(page):
    browser = page("?q=football+and+pasta")
    wait_for(browser, "#status", "The best 20 hits")
    assert shown(browser, "footer b")[0].startswith("Similarity 0.")
    press(browser, "Show more")
    wait_for(browser, "#status", "The best 40 hits")
    press(browser, "Why?", "li:nth-child(30)")
    wait_for(browser, "li:nth-child(30) td", " ~ ")
    assert shown(browser, "li:nth-child(30) td")[-1] in shown(browser, "footer b")[29]
    Select(browser.find_element("name", "mode")).select_by_value("keyword")
    wait_for(browser, "footer b", "Keywords")
    assert set(shown(browser, "mark")) <= {"football", "pasta"}
    scores = [float(score.split()[1]) for score in shown(browser, "footer b")]
    assert scores == sorted(scores, reverse=True)


def test_filters_are_offered_and_list_their_documents(page):
    press(browser := page(), "Filter by a value")
    press(browser, "b90", "#facets")
    wait_for(browser, "#status", "20 of 90 documents")
    press(browser, "3", "#view")
    wait_for(browser, "#status", "1 document")
    press(browser, "n=3", "#chosen")
    browser.find_element("name", "filter").send_keys("n>=90; n<100")
    wait_for(browser, "#status", "5 documents")
    results = shown(browser, "#view li")
    browser.refresh()
    until(browser, lambda: shown(browser, "#view li") == results)


def test_a_long_document_shows_its_match_and_a_few_fields(page):
    browser = page("?q=lighthouse&mode=keyword")
    wait_for(browser, "#view mark", "lighthouse")
    visible = browser.find_element("css selector", "#view li").text
    assert len(visible) < 400 and f"tweet: {LONG_ID}" in visible and "key8" not in visible
    press(browser, "Show all")
    press(browser, "Details")
    visible = browser.find_element("css selector", "#view li").text
    assert LONG in visible and "key8: 8" in visible and "empty" not in visible


def test_topics_can_be_chosen_filtered_paged_and_mapped(page):
    browser = page("?view=clusters")
    wait_for(browser, "#status", "3 clusters in 182 documents")
    browser.find_element("name", "topics").send_keys("1")
    browser.find_element("name", "filter").send_keys("n<50", Keys.ENTER)
    wait_for(browser, "#status", "1 cluster in 50 documents")
    press(browser, "50 documents")
    for count in (20, 40):
        until(browser, lambda count=count: len(shown(browser, "details li")) == count)
        press(browser, "Show more")
    until(browser, lambda: len(shown(browser, "details li")) == 50)
    press(browser, "Map")
    until(browser, lambda: len(shown(browser, "circle")) == 50)


def test_old_results_fade_while_a_search_is_slow(page):
    browser = page("?q=volcano")
    wait_for(browser, "#view mark", "volcano")
    browser.execute_script("window.fetch = () => new Promise(() => {})")
    type_in(browser, "x")
    wait_for(browser, "#status", "Searching…")
    assert shown(browser, "#view[aria-busy=true]")


def test_the_api_page_has_examples_and_answers(page):
    browser = page("docs")
    wait_for(browser, "h2", "GET /search")
    assert "Authorization: Bearer" in shown(browser, "#about")[0]
    assert "/search?q=late+parcel" in shown(browser, "pre")[0]
    assert "keyword_score?: number" in shown(browser, "pre")[1]
    assert "Required. " in shown(browser, "b")


def test_the_token_and_a_server_that_stops(browser, folder):
    with serving(folder, "--token", "a-long-secret") as address:
        browser.get(f"{address}?filter=n")
        for token, selector, answer in [
            ("“a-long-secret”", "#status", "curly quotes"),
            ("another-secret", "#status", "That token is wrong"),
            ("a-long-secret", "#status", "'n' is not a filter"),
        ]:
            type_in(browser, token, Keys.ENTER)
            wait_for(browser, selector, answer)
        assert "secret" not in browser.current_url
    type_in(browser, "volcano")
    wait_for(browser, "#status", "The server isn't answering")
