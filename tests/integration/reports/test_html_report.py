"""The HTML report in a real browser."""

import shutil

import pytest
from msgspec.structs import replace
from support.sample_pairs import every_entry
from support.sample_runs import HOSTILE, cell, every_kind, hostile, large, record

from compatmatrix.reports.html import data
from compatmatrix.reports.html.page import page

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
def show(browser, need, tmp_path):
    """Opens a run's report. It may log no error, and load nothing but itself."""
    need(browser, "chromium")
    faults, path = [], tmp_path / "report.html"

    def opened(recorded, fragment="", **options):
        path.write_text(page(*recorded), encoding="utf-8")
        tab = browser.new_page(offline=True, **options)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
        tab.goto(path.as_uri() + fragment)
        return tab

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults


def words(tab, selector):
    return [" ".join(text.split()) for text in tab.locator(selector).all_inner_texts()]


def test_statuses_and_flags_are_words_and_can_be_filtered(show, tmp_path):
    tab = show(record(tmp_path, every_kind()))
    assert words(tab, ".tile b") == ["passed", "passed", "known-bug", "failed", "conflict", "error"]
    assert words(tab, ".tile .mark") == ["forced", "cached", "flaky", "stale", "allowed"]
    assert tab.get_attribute("#bugs summary a", "href") == "https://example.org/issues/1"
    tab.click("[data-status=passed]")
    assert words(tab, ".grid th") == ["lib 1.0", "lib 2.0"]
    tab.click("[data-flag=flaky]")
    assert words(tab, ".grid th") == ["lib 2.0"]
    tab.fill("#search", "ValueError")
    assert words(tab, ".scroller") == ["No cell matches."]
    tab.click("[data-status=passed]")
    tab.click("[data-flag=flaky]")
    assert words(tab, ".grid th") == ["lib 3.0", "lib 4.0"]


def test_a_cell_opens_with_all_that_is_known_of_it(show, tmp_path):
    record(tmp_path, [cell("4.0", packages={"lib": "3.9"})])
    recorded = record(tmp_path, every_kind(), {"m-lib4.0": "what pytest printed"})
    tab = show(recorded, permissions=["clipboard-read", "clipboard-write"])
    tab.click(".tile.failed")
    tab.wait_for_selector("#panel[open]")
    for part in ("lib 3.9 -> 4.0", "at convert", "test_it.py:7", "test_b", "what pytest printed"):
        assert part in tab.inner_text("#panel")
    tab.click("#panel .copy")
    tab.wait_for_selector("text=Copied")
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert copied == f"compatmatrix repro m-lib4.0 --from {recorded[0].run}"
    tab.keyboard.press("Escape")
    tab.wait_for_url(lambda url: "#" not in url)
    tab.click("#causes .cell-link")
    assert tab.wait_for_selector("#panel[open] h2").inner_text() == "m-lib4.0"


def test_light_and_dark(show, tmp_path):
    recorded = record(tmp_path, [cell("1")], status="running")
    light, dark = (show(recorded, color_scheme=scheme) for scheme in ("light", "dark"))
    background = "getComputedStyle(document.body).backgroundColor"
    assert light.evaluate(background) != dark.evaluate(background)
    light.click("#theme")
    assert light.evaluate(background) == dark.evaluate(background)
    assert "Unfinished" in light.inner_text("h1") and light.title().startswith("Unfinished")


def test_500_cells_and_100_000_tests(show, tmp_path):
    tab = show(large(tmp_path, tests_a_cell=220, noise=2000))
    assert "101,220 tests" in tab.inner_text(".facts")
    assert (tmp_path / "report.html").stat().st_size < 10 * 2**20
    assert tab.locator(".tile").count() == 500
    tab.select_option("[aria-label=Rows]", "python")
    assert words(tab, "tbody th") == [f"python 3.{minor}" for minor in range(9, 14)]
    tab.select_option("[aria-label=Columns]", "python")
    assert words(tab, "tbody th")[0] == "dep 1.0"
    tab.select_option("[aria-label=lib]", "2.0")
    assert (tab.locator(".tile").count(), tab.locator(".tile.failed").count()) == (50, 15)
    tab.locator(".tile.failed").last.click()
    assert "ValueError: no" in tab.wait_for_selector("#panel .test pre").inner_text()
    tab.click("text=Show more")
    assert tab.locator("#panel .test").count() == 220


def test_passing_tests_are_left_out_first(show, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "_MOST_TESTS", 1)
    tab = show(record(tmp_path, every_kind()), "#m-lib4.0")
    assert words(tab, "#panel .test .tag") == ["failed"]
    assert "1 more left out" in tab.inner_text("#panel")


def test_hostile_text_stays_text_even_without_the_content_policy(show, tmp_path):
    tab = show(hostile(tmp_path), "#m-lib1.0", bypass_csp=True)
    for place in (".grid", "#causes", "#bugs", "#panel .test code", "#panel .test pre"):
        assert r"\x00\uffff]]></script><!--<script>" in tab.locator(place).first.inner_text()
    assert tab.evaluate("window.broken") is None
    assert tab.locator("img, a:not([href^='#'])").count() == 0
    assert tab.locator("script").count() == 2


def test_each_artifact_has_a_grid_of_producers_by_consumers(show, tmp_path):
    cells = every_entry()
    measured = replace(cells[3].tests[0], measurements={"ms": 1.5, HOSTILE: 2})
    cells[3] = replace(cells[3], tests=(measured, *cells[3].tests[1:]))
    tab = show(record(tmp_path, cells))
    assert tab.locator(".grid .tile").count() == len(cells)
    assert words(tab, ".artifact figcaption") == list("abcde")
    assert words(tab, ".artifact tbody tr:nth-child(1) td:nth-child(2)") == list("✕✕⚑✓✓")
    tab.select_option("[aria-label=Artifact]", "a")
    tab.select_option("[aria-label=Measurement]", "ms")
    assert words(tab, ".artifact .tile.passed") == ["✓ 1.5", "✓"]
    assert tab.locator("#measurements tbody tr").count() == 2
    tab.click(".artifact .tile.passed")
    assert "measured: ms 1.5" in tab.wait_for_selector("#panel[open]").inner_text()
    tab.click("#panel dl a")
    tab.wait_for_selector("#panel h2:text-is('export-writer1')")
    assert tab.evaluate("window.broken") is None
