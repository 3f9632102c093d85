"""Run records for the reports to be drawn from."""

import itertools
import random

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.history.store import RunStore
from compatmatrix.results.record import CellResult, Failure, Planned, Run, TestResult
from compatmatrix.results.verdicts import run_status

HOSTILE = (
    "\x1b]0;x\x07\x1b[2J\x00\uffff]]></script><!--<script>window.broken=1</script>"
    '<img src=x onerror="window.broken=1">|[red]`*_[a](b)_*`&amp; {{ 7 * 7 }} \\| 100%0A, é'
    "\n::error::obeyed\r  ::warning::obeyed ##[error]obeyed"
)
BUG = Bug(
    title="Loops are unrolled",
    url="https://example.org/issues/1",
    when=("lib>=2",),
    workaround="lib<2",
)


def result(name, outcome="passed", error="ValueError: no", **fields):
    test_id = name if ".py" in name or name.startswith("<") else f"tests/test_it.py::{name}"
    if outcome in ("failed", "known-bug"):
        details = f"tests/test_it.py:7: in test\nE   {error}"
        fields = {"message": error, "failures": (Failure(error, details=details),)} | fields
    if outcome in ("known-bug", "stale"):
        fields = {"bug": "loops"} | fields
    return TestResult(test_id, outcome, **fields)


def cell(version, status="passed", tests=None, **fields):
    if tests is None:
        tests = [result("test_a", status)] if status in ("passed", "failed", "known-bug") else []
    usual = {"id": f"m-lib{version}", "matrix": "m", "axes": {"lib": version}, "python": "3.11"}
    usual |= {"packages": {} if status == "conflict" else {"lib": version}, "platform": "linux"}
    usual |= {"stage": "resolve"} if status == "conflict" else {}
    usual |= {} if tests else {"message": f"why it is {status}"}
    return CellResult(status=status, tests=tuple(tests), **usual | fields)


def record(root, cells, logs=None, **fields):
    """Stores the run, and returns it with its folder and store."""
    store = RunStore(root)
    folder = store.create()
    usual = {"status": run_status(cells), "bugs": {"loops": BUG}, "platform": "linux-x86_64"}
    run = Run(run=folder.path.name, cells=tuple(cells), **usual | fields)
    folder.write_header(run, [Planned(c.id, c.matrix, c.axes) for c in cells])
    for one in cells:
        folder.write_cell(one)
        log = (logs or {}).get(one.id, "")
        (folder.cell_folder(one.id) / "log.txt").write_text(log, encoding="utf-8")
    return run, folder, store


def every_kind():
    return [
        cell("1.0", cached=True, forced=("dep==1",)),
        cell("2.0", tests=[result("test_a", "flaky"), result("test_b", "stale")], stale=("loops",)),
        cell("3.0", "known-bug"),
        cell("4.0", "failed", [result("test_a", "failed", stage="convert"), result("test_b")]),
        cell("5.0", "conflict", allowed=True),
        cell("6.0", "error", stage="install"),
    ]


def hostile(root):
    bug = Bug(title=HOSTILE, url="javascript:window.broken=1", when=(HOSTILE,), workaround=HOSTILE)
    texts = {"error": HOSTILE, "stage": HOSTILE, "stages": (HOSTILE,), "output": HOSTILE}
    tests = [
        result(f"test_a[{HOSTILE}]", "failed", **texts),
        result(f"test_b[{HOSTILE}]", "known-bug", bug=HOSTILE, **texts),
        result("test_c", "skipped", message=HOSTILE),
        result(f"test_d[{HOSTILE}]", "flaky"),
    ]
    notes = dict.fromkeys(["forced", "reasons", "warnings", "stale"], (HOSTILE,))
    cells = [
        cell("1.0", "failed", tests, axes={"lib": "1.0", "mode": HOSTILE}, **notes),
        cell("2.0", "conflict", axes={"lib": "2.0", "mode": "plain"}, message=HOSTILE),
    ]
    fields = {"bugs": {HOSTILE: bug}, "warnings": (HOSTILE,), "pytest_args": (HOSTILE,)}
    return record(root, cells, {"m-lib1.0": HOSTILE}, config=HOSTILE, **fields)


def large(root, tests_a_cell=200, noise=300):
    """500 cells. Each failure has its own traceback, and each cell its own log."""
    chance = random.Random(0)
    passing = [result(f"test_model[case{n}]", duration=n / 1000) for n in range(tests_a_cell)]
    axes = itertools.product(range(9, 14), range(10), range(10))
    cells, logs = [], {}
    for python, lib, dep in axes:
        labels = {"python": f"3.{python}", "lib": f"2.{lib}", "dep": f"1.{dep}"}
        name = f"m-py3.{python}-lib2.{lib}-dep1.{dep}"
        tests, status = list(passing), "passed"
        if lib > 7 and dep < 2:
            tests, status = [], "conflict"
        elif dep > 6 and lib < 4:
            status = "failed"
            for at in range(tests_a_cell // 4):
                output = chance.randbytes(noise).hex()
                tests[at] = result(f"test_model[case{at}]", "failed", output=output)
        elif lib == 5 and python > 11:
            tests, status = [result("test_model[case0]", "known-bug")], "known-bug"
        packages = {f"package{n}": "1.0" for n in range(60)} | {"lib": labels["lib"]}
        one = cell(labels["lib"], status, tests, id=name, axes=labels, python=labels["python"])
        cells.append(replace(one, packages=packages | {"dep": labels["dep"]}))
        logs[name] = chance.randbytes(noise * 10).hex()
    return record(root, cells, logs)
