"""compatmatrix and its peers, each set up in its own folder to run the same cells and pins."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from compatmatrix.config.load import load_config
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection

JOBS = 2
BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class Cell:
    name: str
    python: str
    pins: str
    env: dict[str, str]


def variables() -> dict[str, str]:
    """Bytecode writing is on for every runner."""
    env = {n: v for n, v in os.environ.items() if n != "PYTHONDONTWRITEBYTECODE"}
    return env | {"PATH": f"{BIN}{os.pathsep}{env['PATH']}"}


def call(argv: list[str | Path], folder: Path, **extra: str) -> None:
    """Every test must pass."""
    env = variables() | extra
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{argv} failed in {folder}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


def wait_for_a_pass(lines: Iterator[str]) -> None:
    """Read what `watch` prints for one run. Every cell must have run, and passed."""
    text = ""
    for line in lines:
        text += line
        if line.startswith("waiting for an edit"):
            break
    if "\npassed: " not in text or "cached" in text:
        sys.exit(f"watch did not run and pass every cell:\n{text[-3000:]}")


class Runner:
    name: str

    def __init__(self, workload: Path, scratch: Path) -> None:
        self.folder = scratch / self.name
        shutil.copytree(workload / "tests", self.folder / "tests")
        (self.folder / "pytest.ini").write_text("[pytest]\n")

    def run(self) -> None:
        raise NotImplementedError

    def edit_a_test(self) -> None:
        with next(self.folder.glob("tests/test_*.py")).open("a") as file:
            file.write("# edited\n")


class Ours(Runner):
    name = "compatmatrix"

    def __init__(self, workload: Path, scratch: Path) -> None:
        super().__init__(workload, scratch)
        shutil.copy(workload / "compatmatrix.toml", self.folder)
        os.environ["COMPATMATRIX_CACHE_DIR"] = str(scratch / "cache")
        self.command("lock")

    def command(self, *words: str) -> None:
        call([BIN / "compatmatrix", *words], self.folder)

    def run(self, *options: str) -> None:
        self.command("run", "--locked", "-j", str(JOBS), *options)

    @contextlib.contextmanager
    def watching(self) -> Iterator[Callable[[], None]]:
        """Start `watch`, and yield a function that edits a test and waits for the verdict."""
        self.edit_a_test()  # A cached first run would start no warm process.
        argv = [BIN / "compatmatrix", "watch", "-j", str(JOBS)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            argv, cwd=self.folder, env=variables(), stdout=pipe, text=True
        ) as job:

            def save_and_wait() -> None:
                self.edit_a_test()
                wait_for_a_pass(job.stdout)

            try:
                wait_for_a_pass(job.stdout)
                yield save_and_wait
            finally:
                job.send_signal(signal.SIGINT)

    def cells(self) -> list[Cell]:
        config, tools = load_config(self.folder / "compatmatrix.toml"), Engine(self.folder)
        locks = tools.locks
        return [
            Cell(
                name=f"cell{number}",
                python=tools.interpreters.get(cell.spec.python).path,
                pins="\n".join(locks.ensure(cell).lines()),
                env=cell.env,
            )
            for number, cell in enumerate(
                make_plan(config, tools.resolver, tools.locks, Selection()).cells
            )
        ]


class Peer(Runner):
    def __init__(self, workload: Path, scratch: Path, cells: list[Cell]) -> None:
        super().__init__(workload, scratch)
        self.cells = cells
        for cell in cells:
            (self.folder / f"{cell.name}.txt").write_text(cell.pins)
        self.configure()

    def configure(self) -> None:
        raise NotImplementedError

    def remove_environments(self) -> None:
        shutil.rmtree(self.folder / f".{self.name}", ignore_errors=True)


class Tox(Peer):
    name = "tox"

    def configure(self) -> None:
        text = f"[tox]\nno_package = true\nenv_list = {','.join(c.name for c in self.cells)}\n"
        for cell in self.cells:
            text += (
                f"[testenv:{cell.name}]\nbase_python = {cell.python}\ndeps = -r {cell.name}.txt\n"
            )
            text += "commands = python -m pytest tests\nset_env =\n"
            text += "".join(f"    {name} = {value}\n" for name, value in cell.env.items())
        (self.folder / "tox.ini").write_text(text)

    def run(self) -> None:
        call([BIN / "tox", "run-parallel", "-p", str(JOBS), "--parallel-no-spinner"], self.folder)


class Nox(Peer):
    """With --reuse-existing-virtualenvs, as tox works; and not -R, which would miss a new pin."""

    name = "nox"

    def configure(self) -> None:
        text = "import nox\n"
        for cell in self.cells:
            text += f"@nox.session(python={cell.python!r}, venv_backend='uv')\n"
            text += f"def {cell.name}(session):\n    session.install('-r', '{cell.name}.txt')\n"
            text += f"    session.run('python', '-m', 'pytest', 'tests', env={cell.env!r})\n"
        (self.folder / "noxfile.py").write_text(text)

    def run(self) -> None:
        call([BIN / "nox", "-r", "--allow-parallel", "-j", str(JOBS)], self.folder)


class Bare(Peer):
    """pytest alone, in environments that are ready and compiled."""

    name = "pytest"

    def configure(self) -> None:
        uv = BIN / "uv"
        for cell in self.cells:
            venv = f".pytest/{cell.name}"
            call([uv, "venv", "--python", cell.python, venv], self.folder)
            call([uv, "pip", "install", "--python", venv, "-r", f"{cell.name}.txt"], self.folder)

    def run(self) -> None:
        def one(cell: Cell) -> None:
            python = self.folder / ".pytest" / cell.name / "bin" / "python"
            call([python, "-m", "pytest", "tests"], self.folder, **cell.env)

        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(one, self.cells))
