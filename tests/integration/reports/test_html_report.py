"""The HTML report in a real browser."""

import itertools

import pytest
from msgspec.structs import replace
from support.browsing import PHONE, colour, outside, search, settle, words
from support.sample_map import BUGS, map_cells
from support.sample_pairs import every_entry
from support.sample_runs import HOSTILE, cell, every_kind, hostile, large, record, result

from compatmatrix.history.store import unfinished
from compatmatrix.reports.html import results
from compatmatrix.reports.html.page import page
from compatmatrix.results.record import Blame, Planned


@pytest.fixture
def show(open_page, tmp_path):
    def opened(recorded, fragment="", **options):
        path = tmp_path / "report.html"
        path.write_text(page(*recorded), encoding="utf-8")
        return open_page(path, fragment, **options)

    return opened


def grid_of_tests(tab):
    """Return the first grid of tests: its cells' names, and each test's or artifact's signs."""
    card = tab.locator("#tests .card:visible").first
    rows = card.locator(".test-row, .group.light").evaluate_all(
        """(rows) => rows.map((row) => [
            row.querySelector("th a, th button").firstChild.textContent,
            [...row.querySelectorAll("td")].slice(0, -1).map((td) => td.textContent || " ").join(""),
        ])"""
    )
    return words(card, "th[scope=col]"), dict(rows)


@pytest.fixture
def show_map(show, tmp_path):
    def opened(fragment="", models=16, releases=4, **options):
        return show(record(tmp_path, map_cells(models, releases), bugs=BUGS), fragment, **options)

    return opened


def test_statuses_and_flags_are_words_and_can_be_filtered(show, tmp_path):
    tab = show(record(tmp_path, every_kind()))
    assert words(tab, ".tile b") == ["passed", "passed", "known-bug", "failed", "conflict", "error"]
    assert words(tab, ".tile .mark") == ["forced", "cached", "flaky", "stale", "allowed"]
    assert tab.get_attribute("#bugs summary a", "href") == "https://example.org/issues/1"
    tab.click("[data-status=passed]")
    assert words(tab, ".grid tbody th") == ["1.0", "2.0"]
    assert not tab.is_visible("#causes")
    tab.click("[data-flag=flaky]")
    assert words(tab, ".grid tbody th") == ["2.0"]
    search(tab, "ValueError")
    assert tab.inner_text("#showing").startswith("0 of 6 cells match")
    assert tab.locator(".card:visible").count() == 0
    tab.click("[data-status=passed]")
    tab.click("[data-flag=flaky]")
    assert words(tab, ".grid tbody th") == ["3.0", "4.0"]
    tab.click("text=Reset")
    assert (tab.locator(".tile").count(), tab.input_value("#search")) == (6, "")


def test_a_search_for_a_test_shows_which_cells_pass_it(show_map):
    tab = show_map()
    search(tab, "gelu")
    assert tab.locator("#sections > :visible").first.get_attribute("id") == "tests"
    names, rows = grid_of_tests(tab)
    assert names == ["ort 1.1", "ort 1.2", "ort 1.3", "ort 1.4", "tvm 0.1", "tvm 0.2"]
    assert rows == {"gelu-0": "⚑⚑✓✓⚑✓", "gelu-1": "⚑⚑✓✓⚑✓"}
    assert "Workaround: export with opset 18" in words(tab, "#tests .group th")[0]
    # The cell is red for another test, and its tile must not pass that off as the answer.
    assert "matching: 2 known-bug" in tab.inner_text(".tile.failed")
    assert words(tab, "#bugs .bug:visible summary a") == ["no-gelu"]
    assert not tab.is_visible("#causes")

    tab.click("#tests .group button")
    tab.click("#tests .test-row th a")
    passing = words(tab, "#panel [data-word=passed] .cell-link")
    assert [name.split("-")[1] for name in passing] == ["ort1.3", "ort1.4"]
    assert "export with opset 18" in tab.inner_text("#panel [data-word=known-bug]")
    tab.click("#panel [data-word=known-bug] .cell-link")
    assert "no kernel for the operator" in tab.inner_text("#panel .chosen pre")
    assert tab.input_value("#search") == "gelu"


def test_the_grid_of_tests_is_grouped_and_filtered(show_map):
    tab = show_map(models=400)
    card = tab.locator("#tests .card").first
    assert list(grid_of_tests(tab)[1])[:2] == ["abs-0", "conv-0"]
    card.get_by_label("Group by").select_option("function")
    assert card.locator(".test-row").count() == 0
    assert words(card, ".group:has-text('test_ort') td") == ["87%", "75%", "✓", "✓", "", "", ""]
    card.get_by_role("button", name="test_ort").click()
    assert card.locator(".test-row").count() == 100
    card.get_by_text("and 300 more tests").click()
    assert card.locator(".test-row").count() == 400
    card.locator(".chip.failed").click()
    assert set(grid_of_tests(tab)[1]) == {f"resize-{number}" for number in range(50)}
    card.locator(".chip.failed").click()
    card.get_by_label("Group by").select_option("cause")
    assert words(card, ".group button")[:2] == [
        "no-gelu: Gelu has no kernel 50",
        "AssertionError: off by N 50",
    ]
    card.get_by_label("Group by").select_option("function")
    search(tab, "ort")
    card.get_by_text("Only tests that differ").click()
    assert {name.split("-")[0] for name in grid_of_tests(tab)[1]} == {"gelu", "resize"}


def test_each_word_of_a_search_may_match_elsewhere(show_map):
    tab = show_map(releases=11)
    gelu = ["gelu-0", "gelu-1"]
    expected = {
        "gelu tvm": (2, gelu),
        "TVM Gelu-1": (2, ["gelu-1"]),
        "kernel NotImplemented": (13, gelu),
        "opset workaround-free": None,
        "gelu ort 1.1": (1, gelu),
        "gelu ort==1.10": (1, gelu),
        '"off by 0.15"': (13, ["resize-1"]),
        '"by off"': None,
        "resize failed": (13, ["resize-0", "resize-1"]),
        # A package is named absl-py, and every id has "export".
        "abs": (13, ["abs-0", "abs-1"]),
        "exp-0": (13, ["exp-0"]),
    }
    for query, answer in expected.items():
        search(tab, query)
        if answer is None:
            assert not tab.is_visible("#tests"), query
        else:
            names, rows = grid_of_tests(tab)
            assert (len(names), list(rows)) == answer, query


def test_a_cell_whose_framework_does_not_import_never_looks_like_working(show_map):
    tab = show_map("#q=tvm")
    broken, working = tab.locator("#cells .card:visible .tile").all()
    assert "limited 1 file not loaded" in " ".join(broken.inner_text().split())
    assert colour(broken) != colour(working)
    assert grid_of_tests(tab)[1]["abs-0"] == "⚑✓"
    assert "did not run" in tab.get_attribute("#tests .inherited", "title")
    broken.click()
    assert words(tab, "#panel .verdict") == ["◐ limited"]
    assert "Workaround: pin its FFI" in tab.inner_text("#panel dl")
    assert words(tab, "#panel .steps .tag")[-1] == "◐ test"
    tab.keyboard.press("Escape")
    tab.click("[data-status=passed]")
    assert words(tab, "#cells .card:visible tbody th") == ["tvm 0.2"]
    tab.click("text=Reset")
    search(tab, "softmax-0")
    assert "The runtime does not import Workaround: pin its FFI" in words(tab, "#tests .group")[0]


def test_a_run_that_passed_only_through_known_bugs_says_so(show, tmp_path):
    tab = show(record(tmp_path, [cell("1", "known-bug"), cell("2")]))
    assert "known bugs keep 1 of 2 cells from working" in tab.inner_text("header")


def three_axes():
    """Return 2 Pythons by 14 releases of a library by 12 of its dependency."""
    points = itertools.product(["3.9", "3.13"], range(14), range(12))
    return [
        cell(
            f"2.{lib}",
            id=f"m-py{python}-lib2.{lib}-dep1.{dep}.0.post1",
            axes={"python": python, "lib": f"2.{lib}", "dep": f"1.{dep}.0.post1"},
        )
        for python, lib, dep in points
    ]


def test_the_values_that_the_shown_cells_share_are_always_shown(show, tmp_path):
    tab = show(record(tmp_path, three_axes()), "#q=python+3.9+lib+2.1+dep+1.7")
    assert tab.locator(".tile").count() == 1
    shared = "m python 3.9 · lib 2.1 · dep 1.7.0.post1 · 1 of 336 cells"
    assert words(tab, ".controls h3") == [shared, shared]


def test_the_columns_of_tests_are_headed_by_the_axes_in_which_they_differ(show, tmp_path):
    tab = show(record(tmp_path, three_axes()), "#m.axis.lib=2.1")
    assert words(tab, ".outer th[scope]") == ["python 3.9", "python 3.13"]
    assert grid_of_tests(tab)[0] == [f"dep 1.{minor}.0.post1" for minor in range(12)] * 2
    tab.select_option("#tests [aria-label=dep]", "1.0.0.post1")
    assert grid_of_tests(tab)[0] == ["python 3.9", "python 3.13"]


def test_every_column_can_be_reached_on_a_phone_and_on_paper(show_map, show, tmp_path):
    tab = show(record(tmp_path, three_axes()), viewport=PHONE)
    for width in (PHONE["width"], 800):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.wait_for_function("width => innerWidth === width", arg=width)
        tab.evaluate("new Promise(requestAnimationFrame)")
        settle(tab)
        assert tab.locator(".tile").count() == 336
        assert outside(tab, ".tile, .grid th", width) == []
        assert tab.evaluate("document.documentElement.scrollWidth") == width

    tab = show_map("#q=gelu", releases=40, viewport=PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    row = tab.locator("#tests .group").first
    row.locator(".square").last.scroll_into_view_if_needed()
    name = row.locator("th").bounding_box()
    square = row.locator(".square").last.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] <= square["x"] < PHONE["width"] - 24
    assert "Scroll sideways" in tab.locator("#tests .hint").first.inner_text()

    # What is printed is the page as it stands between these two events.
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    tab.emulate_media(media="print")
    assert tab.locator("#tests .card").first.locator(".square").count() == 2 * 42
    assert outside(tab, ".square, .tile, th", 680) == []
    tab.emulate_media(media="screen")
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    assert tab.locator("#tests .card").first.locator("table").count() == 1


def test_paper_has_the_columns_that_the_screen_keeps_behind_a_button(show_map):
    tab = show_map(models=24, releases=70)
    assert len(grid_of_tests(tab)[0]) == 60
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(grid_of_tests(tab)[0]) == 72


def test_failures_that_differ_only_in_their_numbers_show_the_difference(show_map, show, tmp_path):
    errors = {str(size): f"ValueError: {size} is over 60" for size in (70, 80)}
    cells = [cell(n, "failed", [result("test_a", "failed", error)]) for n, error in errors.items()]
    tab = show(record(tmp_path, cells))
    assert words(tab, ".test-row small") == ["✕ 2 cells, 2 variants: ValueError: 70 is over 60"]
    tab.click(".test-row th a")
    assert words(tab, "#panel .note") == list(errors.values())

    tab = show_map()
    assert tab.locator(".cause").count() == 1
    assert words(tab, ".variant mark") == ["0.05", "0.15"]
    assert "2 variants" in tab.inner_text(".cause > summary")


def test_the_address_holds_the_view_and_each_step_back_changes_it(show, tmp_path):
    recorded = record(tmp_path, [replace(three_axes()[0], status="error"), *three_axes()[1:][::7]])
    tab = show(recorded)

    def view(page):
        settle(page)
        return page.evaluate(
            """() => [
                document.body.innerText,
                [...document.querySelectorAll("#search, select")].map((one) => one.value),
                [...document.querySelectorAll("[aria-pressed=true]")].map((one) => one.innerText),
                document.querySelector("#panel").open,
            ]"""
        )

    steps = [
        lambda: tab.click("[data-status=passed]"),
        lambda: tab.locator("#search").press_sequentially("lib 2.1"),
        lambda: tab.fill("#search", ""),
        lambda: tab.locator("#tests [aria-label=python]").select_option("3.9"),
        lambda: tab.select_option("#tests [aria-label='Group by']", "cause"),
        lambda: tab.click("#tests .group button"),
        lambda: tab.click(".tile"),
        lambda: tab.keyboard.press("Escape"),
    ]
    views = [view(tab)]
    for step in steps:
        before = tab.url
        step()
        tab.wait_for_url(lambda url, before=before: url != before)
        views.append(view(tab))
        assert views[-1] != views[-2]
    for number in range(len(steps), 0, -1):
        if number >= len(steps) - 1:
            assert view(show(recorded, f"#{tab.url.partition('#')[2]}")) == views[number]
        tab.go_back()
        assert view(tab) == views[number - 1]
    assert "#" not in tab.url


def test_an_address_that_is_out_of_date_hides_nothing(show, tmp_path):
    stale = (
        "#status=gone&m.axis.lib=9&m.cells.rows=gone&m.tests.outcome=gone&m.tests.by=%&cell=gone"
    )
    tab = show(record(tmp_path, every_kind()), stale)
    assert (tab.locator(".tile").count(), tab.locator(".test-row").count()) == (6, 2)


def test_selecting_text_leaves_the_panel_open(show, tmp_path):
    tab = show(record(tmp_path, every_kind()), "#m-lib4.0")

    def drag(selector, to_x):
        box = tab.locator(selector).first.bounding_box()
        middle = box["y"] + box["height"] / 2
        tab.mouse.move(box["x"] + 120, middle)
        tab.mouse.down()
        tab.mouse.move(box["x"] + to_x, middle, steps=3)
        tab.mouse.up()
        return tab.evaluate("getSelection().toString()")

    assert "test_it" in drag("#panel summary code", 5)
    assert tab.is_visible("#panel .test pre")
    assert drag("#panel h2", -200)
    assert tab.is_visible("#panel")
    tab.mouse.click(20, 200)
    assert not tab.is_visible("#panel")


def test_a_blamed_operator_is_shown_and_can_be_searched_for(show, tmp_path):
    blamed = result("test_a", "failed", blame=Blame("Gelu", "n3", f"small/{HOSTILE}"))
    cells = [cell("1", "failed", [blamed, result("test_b")]), cell("2")]
    tab = show(record(tmp_path, cells), "#q=gelu", bypass_csp=True)
    assert grid_of_tests(tab)[1] == {"test_a": "✕✓"}
    assert "at Gelu (node n3)" in tab.inner_text(".test-row th")
    assert "Gelu (node n3); reproducer small/" in tab.inner_text("#causes")
    tab.click(".test-row .square.failed")
    assert "blame: Gelu (node n3) reproducer: small/" in words(tab, "#panel .chosen")[0]
    assert tab.evaluate("window.broken") is None


def test_every_short_list_expands(show, tmp_path):
    def failing(number):
        errors = [f"ValueError: {number}"] * 12 + [f"Error{chr(65 + number)}: no"]
        return [result(f"test_{at}", "failed", error) for at, error in enumerate(errors)]

    tab = show(record(tmp_path, [cell(f"{n}.0", "failed", failing(n)) for n in range(35)]))
    first = tab.locator(".cause").first
    lists = {".test-link": 12, "dd > .cell-link": 35, ".variant:visible": 35}
    assert all(first.locator(items).count() < count for items, count in lists.items())
    assert tab.locator(".cause:visible").count() == 30
    while tab.locator("#causes .more:visible").count():
        tab.locator("#causes .more:visible").first.click()
    assert {items: first.locator(items).count() for items in lists} == lists
    assert tab.locator(".cause:visible").count() == 36
    first.locator(".test-link").last.click()
    assert words(tab, "#panel h2") == ["tests/test_it.py::test_11"]


def test_the_chips_add_up_to_their_totals(show, tmp_path):
    limited = cell("7.0", tests=[result("test_a"), result("test_b", "known-bug")])
    tab = show(record(tmp_path, [*every_kind(), limited]))
    for chips, total in (("#statuses", "7 cells"), ("#tests .chips", "8 results")):
        assert words(tab, f"{chips} > .muted") == [f"= {total}"]
        assert sum(map(int, words(tab, f"{chips} .chip b"))) == int(total.split()[0])
    assert tab.locator(".chip").count() == tab.locator("#statuses .chip, #tests .chip").count()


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


def test_runs_with_no_cell_no_axis_or_no_result_are_drawn(show, tmp_path):
    bare = cell("1", id="m+x", axes={})
    waiting = unfinished(Planned("serve-from-m+x", "serve", {}, bare.id))
    assert show(record(tmp_path, [])).locator(".card").count() == 0
    tab = show(record(tmp_path, [bare, waiting]), "#m+x")
    assert words(tab, ".tile b") == ["passed", "cancelled"]
    assert words(tab, "#panel h2") == ["m+x"]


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
    assert "101,220 test results" in tab.inner_text(".facts")
    assert (tmp_path / "report.html").stat().st_size < 10 * 2**20
    assert tab.locator(".tile").count() == 500
    tab.select_option("[aria-label=Rows]", "python")
    assert words(tab, ".grid:first-child tbody th") == [f"3.{minor}" for minor in range(9, 14)]
    tab.select_option("[aria-label=Columns]", "python")
    assert words(tab, ".grid th.axis")[:2] == ["python", "dep"]
    tab.select_option("#cells [aria-label=lib]", "2.0")
    settle(tab)
    assert len(grid_of_tests(tab)[0]) == 50
    assert (tab.locator(".tile").count(), tab.locator(".tile.failed").count()) == (50, 15)
    tab.locator(".tile.failed").last.click()
    assert "ValueError: no" in tab.wait_for_selector("#panel .test pre").inner_text()
    tab.click("#panel .results .more")
    assert tab.locator("#panel .test").count() == 220


def test_passing_tests_are_left_out_first(show, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_MOST_RESULTS", 1)
    tab = show(record(tmp_path, every_kind()), "#m-lib4.0")
    assert words(tab, "#panel .test .tag") == ["failed"]
    assert "1 left out" in tab.inner_text("#panel")
    assert grid_of_tests(tab)[1] == {"test_a": "???✕⊘!"}


def test_hostile_text_stays_text_even_without_the_content_policy(show, tmp_path):
    tab = show(hostile(tmp_path), "#m-lib1.0", bypass_csp=True)
    places = ["#cells", "#tests", "#causes", "#bugs", "#panel dl", "#panel .test code"]
    for place in [*places, "#panel .test pre"]:
        assert r"\x00\uffff]]></script><!--<script>" in tab.locator(place).first.inner_text()
    tab.click("#panel .test a[href^='#test']")
    assert "</script>" in tab.inner_text("#panel h2")
    tab.keyboard.press("Escape")
    search(tab, "<img src=x |[red]`*_[a](b")
    assert tab.locator(".test-row").count() == 4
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
    assert words(tab, ".artifact .square.passed") == ["✓ 1.5", "✓"]
    assert tab.locator("#measurements tbody tr").count() == 2
    tab.click(".artifact .square.passed")
    assert "measured: ms 1.5" in tab.wait_for_selector("#panel[open]").inner_text()
    tab.click("#panel dl a")
    tab.wait_for_selector("#panel h2:text-is('export-writer1')")
    assert tab.evaluate("window.broken") is None
