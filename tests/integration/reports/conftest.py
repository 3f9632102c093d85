import shutil

import pytest
from support.browsing import settle

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium")):
        yield None
        return
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_page(browser, need):
    """Opens a file, offline. It may log no error, and load nothing but itself."""
    need(browser, "chromium")
    faults = []

    def opened(path, fragment="", **options):
        tab = browser.new_page(offline=True, **options)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
        tab.goto(path.as_uri() + fragment)
        settle(tab)
        return tab

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults
