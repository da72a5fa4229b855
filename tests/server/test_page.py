"""The search page in headless Chromium, against `vecsearch serve` on loopback."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from test_analysis import topical_texts

from vecsearch import Document, Index

HOSTILE = (
    "<img src=x onerror=\"document.title='hacked'\">"
    "<script>document.title='hacked'</script> volcano"
)


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        if os.environ.get("CI"):
            pytest.fail("chromium and chromedriver are missing")
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking "
        "disable-component-update disable-sync"
    )
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@contextmanager
def serving(*options):
    documents = [Document(text, metadata={"n": n}) for n, text in enumerate(topical_texts())]
    Index.create("index", [*documents, Document(HOSTILE, "<b>&id", {"<i>": "</li>"})]).close()
    command = [sys.executable, "-m", "vecsearch", "serve", "./index", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        finally:
            server.terminate()


def shown(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def wait_for(browser, selector, text):
    WebDriverWait(browser, 30, 0.05).until(lambda _: text in "".join(shown(browser, selector)[:1]))


def test_searching_browsing_and_sharing(browser):
    with serving() as address:
        browser.get(address)
        browser.switch_to.active_element.send_keys("volcano")
        wait_for(browser, "#results mark", "volcano")
        assert shown(browser, "#results p")[0] == HOSTILE
        assert "<i>: </li>" in shown(browser, "#results span")
        assert shown(browser, "#results img, #results script, #results i") == []

        browser.switch_to.active_element.send_keys(Keys.DOWN)
        browser.switch_to.active_element.send_keys(Keys.ENTER)
        wait_for(browser, "#status", "like document <b>&id")
        browser.back()
        wait_for(browser, "#results p", "volcano")

        browser.find_element("id", "q").send_keys(" football")
        Select(browser.find_element("name", "mode")).select_by_value("keyword")
        browser.find_element("name", "filter").send_keys("n>=90; n<100")
        expected = sum("football" in text for text in topical_texts()[90:100])
        wait_for(browser, "#status", f"{expected} hits")
        results = shown(browser, "#results li")
        browser.get(browser.current_url)
        wait_for(browser, "#status", f"{expected} hits")
        assert shown(browser, "#results li") == results

        browser.find_element("id", "clusters-tab").click()
        wait_for(browser, "#status", "clusters in 181 documents")
        browser.find_element("tag name", "summary").send_keys(Keys.ENTER)
        assert browser.find_element("css selector", "details li").is_displayed()

        browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": True},
        )
        browser.get(f"{address}?q=volcano")
        wait_for(browser, "#results p", "volcano")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
        loaded = browser.execute_script(
            "return performance.getEntriesByType('resource').map(e => e.name)"
        )
        assert loaded and all(url.startswith(address) for url in loaded)
        assert browser.title == "index · vecsearch"

        browser.get(f"{address}docs")
        wait_for(browser, "h2", "GET /search")
        assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_page_asks_for_the_token(browser):
    with serving("--token", "a-long-secret") as address:
        browser.get(f"{address}?q=volcano&filter=n")
        field = browser.find_element("id", "token")
        WebDriverWait(browser, 30, 0.05).until(lambda _: field.is_displayed())
        field.send_keys("a-long-secret", Keys.ENTER)
        wait_for(browser, "#status", "'n' is not a filter")
