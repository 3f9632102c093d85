"""The action's own shell steps, run as GitHub runs them, and the cache of a red command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

GITHUB = Path(__file__).parents[3] / ".github"
ACTION = yaml.safe_load((GITHUB / "actions/compatmatrix/action.yml").read_text(encoding="utf-8"))
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def look_for_python(tmp_path, need):
    """Return the step's outputs and log, in a job whose `python` is the given one."""
    bash = need(shutil.which("bash"), "bash")

    def run_step(python, was_set_up=True):
        (tmp_path / "python").symlink_to(python)
        outputs = tmp_path / "outputs"
        outputs.touch()
        env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "GITHUB_OUTPUT": str(outputs)}
        env |= {"pythonLocation": str(tmp_path)} if was_set_up else {}
        command = [bash, "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS["job"]["run"]]
        log = subprocess.check_output(command, env=env, text=True)
        return outputs.read_text(), log

    return run_step


def test_the_python_that_the_job_set_up_is_kept(look_for_python, tmp_path):
    assert ACTION["inputs"]["python-version"]["default"] == ""
    assert look_for_python(sys.executable) == (f"python-path={tmp_path / 'python'}\n", "")
    assert STEPS["python"]["with"]["update-environment"] is False


def test_the_runners_stock_python_is_not_taken(look_for_python):
    assert look_for_python(sys.executable, was_set_up=False) == ("", "")


def test_a_python_that_is_too_old_is_replaced_with_a_warning(look_for_python, need_python):
    outputs, log = look_for_python(need_python("3.9").path)
    assert outputs == ""
    assert log.startswith("::warning::")


def test_a_red_shard_saves_a_cache_that_the_next_one_restores():
    (save,) = [step for step in STEPS.values() if "cache/save" in step.get("uses", "")]
    restore = STEPS["cache"]["with"]
    assert save["with"] == {"path": restore["path"], "key": restore["restore-keys"]}
    # Without a status function, GitHub skips every step after a red one.
    assert save["if"].startswith("!cancelled() && steps.run.outcome == 'failure'")
    workflow = yaml.safe_load((GITHUB / "workflows/matrix.yml").read_text(encoding="utf-8"))
    commands = [
        step.get("with", {}).get("command", "") for step in workflow["jobs"]["shard"]["steps"]
    ]
    assert any(command.startswith("run --locked --shard") for command in commands)
