"""A user's folder, and the real command line run in it."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass

from support import forked

_TIMEOUT = 600


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def statuses(self):
        return {cell["id"]: cell["status"] for cell in self.json["cells"]}

    @property
    def cell(self):
        """The only one."""
        (cell,) = self.json["cells"]
        return cell

    @property
    def tests(self):
        """Those of the only cell, by the last part of their ids."""
        return {test["id"].split("::")[-1]: test for test in self.cell["tests"]}

    @property
    def outcomes(self):
        return {name: test["outcome"] for name, test in self.tests.items()}


class Project:
    def __init__(self, root, env):
        self.root, self.env = root, env
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def matrix(self, text=""):
        """A matrix named m, of the folder `tests`, with these further lines."""
        head = '[matrix.m]\ntests = ["tests"]\n'
        return self.write("compatmatrix.toml", head + textwrap.dedent(text))

    def tests(self, text="def test_ok(): pass\n", name="test_it.py"):
        return self.write(f"tests/{name}", text)

    def start(self, *arguments, env=None, cwd=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "compatmatrix", *map(str, arguments)],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            | options,
            encoding="utf-8",
        )

    def cli(self, *arguments, code=None, env=None, cwd=None, **options):
        """Fails on a traceback of ours, and on any exit code but `code` if that is given."""
        variables = self.env | (env or {})
        if forked.can_run(variables) and not options:
            words = list(map(str, arguments))
            result = Result(*forked.run(words, cwd or self.root, variables, _TIMEOUT))
        else:
            with self.start(*arguments, env=env, cwd=cwd, **options) as process:
                try:
                    out, err = process.communicate(timeout=_TIMEOUT)
                finally:
                    process.kill()
            result = Result(process.returncode, out, err)
        assert "compatmatrix/cli/main.py" not in (result.err or ""), result.err
        assert code in (None, result.code), result.text
        return result

    def run(self, *arguments, **options):
        return self.cli("run", "--json", *arguments, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
