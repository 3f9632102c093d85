"""Times producers and consumers against two ways to do their work in tox. Use an idle machine:

python benchmarks/compare_pairs.py --rounds 3
"""

import argparse
import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from compare import SITUATIONS, Times
from runners import BIN, Cell, Ours, Tox, call

WORKLOAD = Path(__file__).parent / "pairs"
AS_OF = "2026-12-20"
NEW = SITUATIONS["new"]
NEWER_RUNTIME = "One more onnxruntime release"


class PairsInTox(Tox):
    """tox, with a test and the environments to wait for given for each environment."""

    def test_of(self, cell: Cell) -> str:
        raise NotImplementedError

    def depends_of(self, cell: Cell) -> list[str]:
        return []

    def configure(self) -> None:
        names = ",".join(cell.name for cell in self.cells)
        lines = ["[tox]", "no_package = true", f"env_list = {names}"]
        for cell in self.cells:
            lines += [
                f"[testenv:{cell.name}]",
                f"base_python = {cell.python}",
                f"deps = -r {cell.name}.txt",
                f"depends = {','.join(self.depends_of(cell))}",
                f"commands = python -m pytest tests/test_under_tox.py::{self.test_of(cell)}",
                "set_env =",
                *(f"    {name} = {value}" for name, value in cell.env.items()),
            ]
        (self.folder / "tox.ini").write_text("\n".join(lines))

    def remove_environments(self) -> None:
        for name in (".tox", "exported"):
            shutil.rmtree(self.folder / name, ignore_errors=True)


class EachPairAlone(PairsInTox):
    """One environment for each pair, which holds the exporter and the runtime."""

    name = "tox-each-pair"

    def test_of(self, cell: Cell) -> str:
        return "test_both"


class HandedOver(PairsInTox):
    """One environment for each exporter, then one for each runtime, which serves every model."""

    name = "tox-depends"

    def test_of(self, cell: Cell) -> str:
        return "test_serve" if is_runtime(cell) else "test_export"

    def depends_of(self, cell: Cell) -> list[str]:
        if not is_runtime(cell):
            return []
        return [other.name for other in self.cells if not is_runtime(other)]


def is_runtime(cell: Cell) -> bool:
    return "onnxruntime==" in cell.pins


def joined(exporter: Cell, runtime: Cell) -> Cell | None:
    """Resolve a pair's axis packages together. Return None if they cannot share an environment."""
    wanted = ("tensorflow-cpu==", "tf2onnx==", "onnx==", "onnxruntime==")
    pins = f"{exporter.pins}\n{runtime.pins}".splitlines()
    requirements = ["pytest", *(pin for pin in pins if pin.startswith(wanted))]
    options = ["--python", exporter.python, "--exclude-newer", AS_OF, "--no-header"]
    done = subprocess.run(
        [BIN / "uv", "pip", "compile", "-", *options],
        input="\n".join(requirements),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return None
    return Cell(f"{exporter.name}_{runtime.name}", exporter.python, done.stdout, exporter.env)


def fill_download_cache(peer: PairsInTox) -> None:
    call([BIN / "uv", "venv", "--python", peer.cells[0].python, ".venv"], peer.folder)
    for cell in peer.cells:
        call([BIN / "uv", "pip", "sync", "--python", ".venv", f"{cell.name}.txt"], peer.folder)


def add_a_runtime(ours: Ours, times: Times) -> int:
    """Raise the range by one release, and return how many producers ran for it."""
    matrix = ours.folder / "compatmatrix.toml"
    matrix.write_text(matrix.read_text().replace("<1.32", "<1.33"))
    ours.command("lock")
    times.take(NEWER_RUNTIME, ours.name, ours.run)
    ours.command("report", "--format", "json", "--output", "run.json")
    cells = json.loads((ours.folder / "run.json").read_text())["cells"]
    return sum(cell["matrix"] == "export" and not cell["cached"] for cell in cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="leave out tox's environment a pair")
    arguments = parser.parse_args()
    times = Times()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        ours = Ours(WORKLOAD, Path(name))
        environments = list({cell.pins: cell for cell in ours.cells()}.values())
        runtimes = [cell for cell in environments if is_runtime(cell)]
        exporters = [cell for cell in environments if not is_runtime(cell)]
        pairs = [joined(exporter, runtime) for exporter in exporters for runtime in runtimes]
        each_pair = EachPairAlone(WORKLOAD, Path(name), [pair for pair in pairs if pair])
        handed_over = HandedOver(WORKLOAD, Path(name), environments)
        ours.run()  # Fills the download cache and the bytecode store.
        for _ in range(arguments.rounds):
            handed_over.remove_environments()
            times.take(NEW, handed_over.name, handed_over.run)
            ours.command("cache", "clean", "--envs")
            times.take(NEW, ours.name, functools.partial(ours.run, "--no-cache"))
        producers_run = add_a_runtime(ours, times)
        runners = [ours, handed_over]
        if not arguments.quick:
            fill_download_cache(each_pair)
            times.take(NEW, each_pair.name, each_pair.run)  # Once only, since it is so slow.
            runners.append(each_pair)
            print(f"tox can install {len(each_pair.cells)} of the {len(pairs)} pairs alone.")
    print(f"{len(exporters)} exporters by {len(runtimes)} runtimes.")
    print("| Runner | Seconds | compatmatrix's share |\n|---|---|---|")
    for runner in runners:
        share = times.median(NEW, ours.name) / times.median(NEW, runner.name)
        print(f"| {runner.name} | {times.shown(NEW, runner.name)} | {share:.2f} |")
    print(f"{NEWER_RUNTIME}: {times.shown(NEWER_RUNTIME, ours.name)} s, {producers_run} producers.")


if __name__ == "__main__":
    main()
