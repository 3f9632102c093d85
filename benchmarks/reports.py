"""How the reports grow with the number of pairs, and how fast a large HTML page responds.

The records are made up. Times are processor time, so other work on the machine hardly changes them.
The second table needs Playwright and Chromium.
"""

import io
import shutil
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from compatmatrix.history.store import RunStore
from compatmatrix.reports.formats import render
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import Run

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.sample_map import BUGS, map_cells
from support.sample_pairs import pair, producer
from support.sample_runs import large

REPEATS = 3
# It waits until every card is drawn and painted.
STEP = """async (step) => {
  if (step.address) {
    history.pushState(null, "", step.address);
    dispatchEvent(new PopStateEvent("popstate"));
  } else {
    document.querySelector(step.click).click();
  }
  do {
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  } while (document.querySelector("[aria-busy=true]"));
}"""
NO_FILTER = {"address": "#"}
STEPS = {
    "Search for one letter": {"address": "#q=e"},
    "Search for two words": {"address": "#q=test+17"},
    "Search for an error": {"address": "#q=error"},
    "Clear the search": NO_FILTER,
    "Filter by status": {"click": "[data-status=failed]"},
    "Open a group of tests": {"click": "#tests .group button"},
    "Open a cell": {"click": "#cells .card:last-child .tile"},
    "Open a test": {"click": "#causes .test-link"},
}


def square_run(size: int) -> Run:
    """Return so many producers by so many consumers, with three artifacts. A tenth is red."""
    outcomes = {"dense": "passed", "conv": "passed", "gelu": "passed"}
    makers = [producer(f"1.{minor}", **outcomes) for minor in range(size)]

    def serving(minor: int) -> Callable[[str], dict[str, object]]:
        def serve(name: str) -> dict[str, object]:
            if name == "gelu" and minor < size // 10:
                return {"outcome": "failed", "error": f"ValueError: opset {minor}"}
            return {"measurements": {"ms": 1 / (minor + 1)}}

        return serve

    pairs = [pair(maker, f"2.{minor}", serving(minor)) for maker in makers for minor in range(size)]
    return Run(run="r", status="failed", cells=(*makers, *pairs))


def written(kind: str, run: Run, root: Path) -> str:
    store = RunStore(root)
    if kind != "terminal":
        return render(kind, run, store.folder(run.run), store, None)
    stream = io.StringIO()
    print_run(Printer(stream), run, store)
    return stream.getvalue()


def cost(kind: str, run: Run, root: Path) -> tuple[float, float]:
    """Return the processor seconds that a report takes, and the most megabytes it holds."""
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        written(kind, run, root)
        times.append(time.process_time() - started)
    tracemalloc.start()
    written(kind, run, root)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return statistics.median(times), peak / 1e6


def print_growth(root: Path) -> None:
    print("| Report | 2,500 pairs | 10,000 pairs | Time | Memory |\n|---|---|---|---|---|")
    runs = [square_run(50), square_run(100)]
    for kind in ("terminal", "markdown", "junit", "html"):
        costs = [cost(kind, run, root) for run in runs]
        sizes = " | ".join(f"{seconds:.2f} s, {mb:.0f} MB" for seconds, mb in costs)
        growth = " | ".join(f"{big / small:.1f}x" for small, big in zip(*costs, strict=True))
        print(f"| {kind} | {sizes} | {growth} |")


def responses(tab: Page, path: Path) -> dict[str, str]:
    """Return how long the page's main thread works on each step."""
    tab.set_default_timeout(0)  # A busy machine makes it wait, and changes no figure much.
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def milliseconds() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(1000 * one["value"] for one in metrics if one["name"] == "TaskDuration")

    times: dict[str, list[float]] = {name: [] for name in ["Open the page", *STEPS]}
    for _ in range(REPEATS):
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        tab.evaluate(STEP, NO_FILTER)
        # The count starts again with each page.
        times["Open the page"].append(milliseconds())
        for name, step in STEPS.items():
            if "click" in step:
                tab.evaluate(STEP, NO_FILTER)
            started = milliseconds()
            tab.evaluate(STEP, step)
            times[name].append(milliseconds() - started)
    figures = {name: f"{statistics.median(taken):.0f} ms" for name, taken in times.items()}
    return {"Size": f"{path.stat().st_size / 1e6:.1f} MB"} | figures


def print_responses(root: Path) -> None:
    by_tests = Run(run="r", status="failed", bugs=BUGS, cells=tuple(map_cells(3300, 29)))
    runs = {
        "3,300 tests by 32 cells": by_tests,
        "220 tests by 500 cells": large(root / "large", tests_a_cell=220)[0],
        "100 producers by 100 consumers": square_run(100),
    }
    columns = []
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for run in runs.values():
            path = root / "report.html"
            path.write_text(written("html", run, root), encoding="utf-8")
            count = sum(len(cell.tests) for cell in run.cells)
            columns.append({"Results": f"{count:,}"} | responses(browser.new_page(), path))
    print(f"| | {' | '.join(runs)} |\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_growth(Path(folder))
        print()
        print_responses(Path(folder))


if __name__ == "__main__":
    main()
