"""Made-up suites give the outcomes in a cell that they give under plain pytest."""

import json
import os
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest
import uv
from support.suites import make_suite

SEEDS = range(int(os.environ.get("DIFFERENTIAL_SUITES", "12")))
# By pytest's exit code. xdist gives 2 when it stops after a failure, and 6 is too many warnings.
STATUSES = {0: "passed", 1: "failed", 2: "failed", 5: "error", 6: "failed"}


@pytest.fixture
def plain_pytest(project, tmp_path):
    """Runs pytest in an environment that uv made on its own, and reads its JUnit report."""
    venv, report = tmp_path / "plain", tmp_path / "junit.xml"
    for words in (["venv", venv], ["pip", "install", "-p", venv, "pytest", "pytest-xdist"]):
        subprocess.run([uv.find_uv_bin(), *words, "-q"], env=project.env, check=True)
    python = next(venv.glob("[bS]*/python*"))
    env = {n: v for n, v in project.env.items() if not n.startswith(("PYTHON", "PYTEST"))}

    def run(*arguments):
        command = [python, "-m", "pytest", f"--junitxml={report}", *arguments]
        done = subprocess.run(
            command, cwd=project.root, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
        outcomes = {}
        for case in ElementTree.parse(report).iter("testcase"):
            tags = {child.tag for child in case}
            outcome = "skipped" if "skipped" in tags else "passed"
            if tags & {"failure", "error"} or outcomes.get(case.get("name")) == "failed":
                outcome = "failed"
            outcomes[case.get("name")] = outcome
        return done.returncode, outcomes

    return run


def test_every_outcome_and_verdict_is_that_of_plain_pytest(project, plain_pytest):
    options, matrices = {}, []
    for seed in SEEDS:
        name = f"suite{seed}"
        files, options[name] = make_suite(random.Random(seed))
        for file, text in files.items():
            project.write(f"{name}/{file}", text)
        matrices += [f"[matrix.{name}]", f'tests = ["{name}"]', 'deps = ["pytest-xdist"]']
        matrices += [f"pytest-args = {json.dumps(options[name])}"]
    project.write("compatmatrix.toml", "\n".join(matrices))
    cells = project.run().json["cells"]
    for cell in cells:
        name = cell["id"]
        code, expected = plain_pytest(name, *options[name])
        outcomes = {
            re.sub(r"^.*?::(Test\w+::)?", "", test["id"]): test["outcome"]
            for test in cell["tests"]
            if test["outcome"] != "not-run"
        }
        assert outcomes == expected, (name, options[name])
        assert cell["status"] == STATUSES[code], (name, options[name])
    assert {cell["status"] for cell in cells} >= {"passed", "failed"}
