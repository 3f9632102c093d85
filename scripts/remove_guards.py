"""Shows that the tests hold each guard of guards.toml: without it, the named test must fail.

It edits a copy of the checkout, never the checkout. It needs what the tests need.
"""

import argparse
import contextlib
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent


def run_tests(copy, *options):
    argv = [sys.executable, "-m", "pytest", "-q", f"--basetemp={copy / 'temp'}", *options]
    env = os.environ | {"PYTHONPATH": str(copy / "src"), "COMPATMATRIX_REQUIRE_ALL": "1"}
    done = subprocess.run(argv, cwd=copy, env=env, capture_output=True, text=True)
    # Without its guard the runner may leave a test's processes behind.
    for process in psutil.process_iter(["cwd"]):
        if Path(process.info["cwd"] or "").is_relative_to(copy):
            with contextlib.suppress(psutil.Error):
                process.kill()
    return done


def verdict(copy, name, guard, replacement, tests):
    path = copy / "src" / "compatmatrix" / name
    text = path.read_text(encoding="utf-8")
    if text.count(guard) != 1 or not tests:
        return "OUT OF DATE"
    compile(text.replace(guard, replacement), name, "exec")
    try:
        rewrite(path, text.replace(guard, replacement))
        done = run_tests(copy, "-x", *tests)
    finally:
        rewrite(path, text)
    failed = [
        test for test in tests if re.search(rf"^FAILED {re.escape(test)}( |$)", done.stdout, re.M)
    ]
    if not failed:
        return "NOT HELD"
    return "held" if passes(copy, failed[0]) else "RED ANYWAY"


@functools.cache
def passes(copy, test):
    return run_tests(copy, test).returncode == 0


def rewrite(path, text):
    path.write_text(text, encoding="utf-8")
    for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
        compiled.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the situations or groups that contain one")
    words = parser.parse_args().words or [""]
    table = tomllib.loads((ROOT / "scripts" / "guards.toml").read_text(encoding="utf-8"))
    rows = {f"{group}: {name}": row for group in table for name, row in table[group].items()}
    rows = {name: row for name, row in rows.items() if any(word in name for word in words)}
    with tempfile.TemporaryDirectory(prefix="remove-guards-") as name:
        copy = Path(name).resolve()
        for folder in ("src", "tests", "matrix", "scripts"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns(".*"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        ids = run_tests(copy, "--collect-only").stdout.splitlines()
        tests = {s: [i for i in ids if row[3] in i and "::" in i] for s, row in rows.items()}
        held = 0
        for situation, row in rows.items():
            found = verdict(copy, *row[:3], tests[situation])
            print(f"{found:12}{situation} ({row[3]})", flush=True)
            held += found == "held"
    print(f"{held} of {len(rows)} guards are held by a test")
    return 0 if held == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
