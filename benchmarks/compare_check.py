"""Times `check` on MiniLM against a shell loop that runs it once a release. Use an idle machine:

python benchmarks/compare_check.py --rounds 3
"""

import argparse
import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

from compare import SITUATIONS, Times
from runners import BIN, JOBS, call

from compatmatrix.execute.engine import Engine
from compatmatrix.shared.pythons import without_patch

LOOP = Path(__file__).parent / "check"
RELEASES = "onnxruntime>=1.15,<1.27"
NEW = SITUATIONS["new"]
SAME = SITUATIONS["same"]
KEPT = "Environments kept, `--no-cache`"


class Check:
    name = "compatmatrix"

    def __init__(self, model: Path, scratch: Path) -> None:
        self.model = model
        self.folder = scratch / self.name
        self.folder.mkdir()
        os.environ["COMPATMATRIX_CACHE_DIR"] = str(scratch / "cache")

    def command(self, *words: str | Path) -> None:
        call([BIN / "compatmatrix", *words], self.folder)

    def run(self, *options: str) -> None:
        self.command("check", self.model, "--on", RELEASES, "-j", str(JOBS), *options)

    def remove_environments(self) -> None:
        """Remove the locks too, since the loop resolves each time."""
        self.command("cache", "clean", "--envs")
        shutil.rmtree(self.folder / ".compatmatrix")

    def releases(self) -> list[dict]:
        """Return the recorded cell of each release."""
        self.command("report", "--format", "json", "--output", "run.json")
        cells = json.loads((self.folder / "run.json").read_text())["cells"]
        return [cell for cell in cells if cell["matrix"] == "check"]


class ShellLoop:
    """It gets the Python and the numpy of each of our cells. It compares no numbers."""

    name = "shell-loop"

    def __init__(self, model: Path, scratch: Path, cells: list[dict]) -> None:
        self.model = model
        self.folder = Path(shutil.copytree(LOOP, scratch / self.name))
        interpreters = Engine(self.folder).interpreters
        lines = [
            f"{cell['packages']['onnxruntime']} {cell['packages']['numpy']} "
            f"{interpreters.get(without_patch(cell['python'])).path}\n"
            for cell in cells
        ]
        (self.folder / "releases.txt").write_text("".join(lines))

    def run(self) -> None:
        call(["sh", "loop.sh", self.model, str(JOBS)], self.folder)

    def remove_environments(self) -> None:
        shutil.rmtree(self.folder / "envs", ignore_errors=True)


def download_minilm(folder: Path) -> Path:
    client = [BIN / "uv", "tool", "run", "--from", "huggingface_hub", "hf"]
    wanted = ["Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"]
    call([*client, "download", *wanted, "--local-dir", folder], folder)
    return folder / "onnx" / "model.onnx"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model", type=Path, help="MiniLM's model.onnx (default: download it)")
    arguments = parser.parse_args()
    times = Times()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        scratch = Path(name)
        model = arguments.model.resolve() if arguments.model else download_minilm(scratch)
        ours = Check(model, scratch)
        ours.run()  # Fills the download cache, the bytecode store and the result cache.
        cells = ours.releases()
        loop = ShellLoop(model, scratch, cells)
        without_results = functools.partial(ours.run, "--no-cache")
        for _ in range(arguments.rounds):
            loop.remove_environments()
            times.take(NEW, loop.name, loop.run)
            ours.remove_environments()
            times.take(NEW, ours.name, without_results)
            times.take(KEPT, ours.name, without_results)
            times.take(SAME, ours.name, ours.run)
    print(f"MiniLM on {len(cells)} releases of onnxruntime, {JOBS} at a time.")
    print(f"The shell loop, which makes new environments: {times.shown(NEW, loop.name)} s.")
    print("| Situation | compatmatrix | Of the shell loop |\n|---|---|---|")
    for situation in (NEW, KEPT, SAME):
        share = times.median(situation, ours.name) / times.median(NEW, loop.name)
        print(f"| {situation} | {times.shown(situation, ours.name)} | {share:.2f} |")


if __name__ == "__main__":
    main()
