"""Headless Chromium, for the search page and the report."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

HOSTILE = (
    "<img src=x onerror=\"document.title='hacked'\">"
    "</script><script>document.title='hacked'</script> volcano"
)


def chromium():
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
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def shown(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def until(browser, condition):
    return WebDriverWait(browser, 30, 0.05).until(lambda _: condition())


def wait_for(browser, selector, text):
    until(browser, lambda: text in "".join(shown(browser, selector)[:1]))


def press(browser, text, within="body"):
    """With the keyboard: the first visible link, button or summary that starts so."""
    find = """return [...document.querySelectorAll(`${arguments[1]} :is(a, button, summary)`)]
        .find(e => e.checkVisibility() && e.textContent.startsWith(arguments[0]))"""
    until(browser, lambda: not shown(browser, "[aria-busy=true]"))
    until(browser, lambda: browser.execute_script(find, text, within)).send_keys("\n")


def resize(browser, width, is_dark=False):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    scheme = {"name": "prefers-color-scheme", "value": "dark" if is_dark else "light"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})


def assert_is_sound(browser, width):
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.title != "hacked"
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
