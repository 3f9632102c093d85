"""How time and our own process's memory grow with ten times the cells, or the test results."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The command line in a process that reports its own peak memory, without that of its cells.
MEASURED = """
import resource, sys
from compatmatrix.cli.main import main
code = main(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr)
sys.exit(code)
"""
SUITE = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test_it(n): assert n >= 0\n"


def measure(
    folder: Path, command: str, *words: str
) -> tuple[float, float, list[dict[str, list[object]]]]:
    started = time.perf_counter()
    argv = [sys.executable, "-c", MEASURED, command, "--json", *words]
    done = subprocess.run(argv, cwd=folder, capture_output=True, check=True)
    seconds = time.perf_counter() - started
    megabytes = int(done.stderr.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return seconds, megabytes, json.loads(done.stdout)["cells"]


def listing(folder: Path, cells: int) -> tuple[float, float]:
    sizes = {"a": 10, "b": 10, "c": cells // 100}
    axes = "".join(f"axes.{n} = {[f'1.0.{v}' for v in range(size)]}\n" for n, size in sizes.items())
    rule = 'rules = [{ when = ["a>=1.0.5", "b<1.0.5"], env = { MODE = "x" } }]\n'
    (folder / "compatmatrix.toml").write_text(f"[matrix.m]\n{axes}{rule}")
    runs = [measure(folder, "list") for _ in range(5)]
    assert len(runs[0][2]) == cells
    return statistics.median(run[0] for run in runs), runs[0][1]


def pairing(folder: Path, pairs: int) -> tuple[float, float]:
    """List 100 consumers, each paired with as many producers as it takes."""
    producers = [f"1.0.{n}" for n in range(pairs // 100)]
    consumers = [f"1.0.{n}" for n in range(100)]
    rule = 'rules = [{ when = ["make.a>=1.0.5", "b<1.0.50"], env = { MODE = "x" } }]\n'
    make = f"[matrix.make]\naxes.a = {producers}\n"
    load = f'[matrix.load]\nconsumes = "make"\naxes.b = {consumers}\n{rule}'
    (folder / "compatmatrix.toml").write_text(make + load)
    runs = [measure(folder, "list") for _ in range(5)]
    assert len(runs[0][2]) == pairs + len(producers)
    return statistics.median(run[0] for run in runs), runs[0][1]


def recording(folder: Path, results: int) -> tuple[float, float]:
    axis = f"axes.n = {{ values = {list('0123456789')}, env = 'N' }}"
    (folder / "compatmatrix.toml").write_text(f"[matrix.m]\n{axis}\n")
    (folder / "test_many.py").write_text(SUITE.format(results // 10))
    measure(folder, "run", "m-n0", "--", "-k", "[0]")  # Installs, and compiles pytest.
    seconds, megabytes, cells = measure(folder, "run", "--no-cache")
    assert sum(len(cell["tests"]) for cell in cells) == results
    return seconds, megabytes


def main() -> None:
    print("| Work | A tenth | Full size | Time | Memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as cache:
        os.environ["COMPATMATRIX_CACHE_DIR"] = cache
        for what, work, size in (
            ("cells listed", listing, 10_000),
            ("pairs listed", pairing, 10_000),
            ("results recorded", recording, 100_000),
        ):
            small, large = work(Path(name), size // 10), work(Path(name), size)
            sizes = " | ".join(f"{seconds:.2f} s, {mb:.0f} MB" for seconds, mb in (small, large))
            growth = " | ".join(f"{b / a:.1f}x" for a, b in zip(small, large, strict=True))
            print(f"| {size:,} {what} | {sizes} | {growth} |")


if __name__ == "__main__":
    main()
