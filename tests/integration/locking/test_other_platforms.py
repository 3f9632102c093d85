"""`lock --platform`: the locks of another platform, written from this one."""

import json
import sys

import pytest
from support.backend import write_source_tree

from compatmatrix.machine import platform_name

pytestmark = pytest.mark.skipif(platform_name() != "linux-x86_64", reason="it needs one known host")

HERE = "manylinux2014_x86_64"
PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"


def pins(project, platform, name):
    text = (project.root / "locks/m" / platform / f"{name}.txt").read_text()
    return [line for line in text.splitlines() if line.startswith(("lib", "only", "tool"))]


def test_the_other_machine_accepts_the_locks(project, index, tmp_path):
    index.add("tool-x86", "1.0")
    for version in ("1.0", "2.0"):
        index.add("tool-arm", version, tag="py3-none-manylinux2014_aarch64")
    index.add("only-arm", "1.0")
    # The project is compiled, and one of its requirements is a folder on that platform alone.
    on_arm = "platform_machine == 'aarch64'"
    requires = [f"only-arm; {on_arm}", f"near; {on_arm}"]
    write_source_tree(project.root, tmp_path / "builds", requires=requires)
    write_source_tree(tmp_path / "near", tmp_path / "builds", name="near")
    backend = project.root / "backend.py"
    backend.write_text(
        backend.read_text().replace("py3-none-any", f"{PYTHON}-{PYTHON}-linux_x86_64")
    )
    with (project.root / "pyproject.toml").open("a") as pyproject:
        pyproject.write(f'[tool.uv.sources]\nnear = {{ path = "../near", marker = "{on_arm}" }}\n')
    project.matrix(f"""
        project = "."
        axes.tool = {{ range = ">=1" }}
        [packages]
        tool = {{ dist = ["tool-arm; {on_arm}", "tool-x86"] }}
    """)
    refused = project.cli("lock", "--check", "--platform", "linux-aarch64", code=2)
    assert "compatmatrix lock --platform linux-aarch64" in refused.err

    locked = project.cli("lock", "--json", "--platform", "aarch64-unknown-linux-gnu", code=0)
    assert locked.json["platform"] == "linux-aarch64"
    assert [path.name for path in (project.root / "locks/m").iterdir()] == ["linux-aarch64"]
    assert pins(project, "linux-aarch64", "m-tool2.0") == ["only-arm==1.0", "tool-arm==2.0"]

    # A compatmatrix that takes this machine for the other one judges them with no such option.
    project.write(
        "../arm/sitecustomize.py", "import platform\nplatform.machine = lambda: 'aarch64'"
    )
    with project.start(
        "lock", "--check", "--json", env={"PYTHONPATH": str(tmp_path / "arm")}
    ) as arm:
        out, err = arm.communicate()
    assert arm.returncode == 0, err
    assert (json.loads(out)["platform"], json.loads(out)["locked"]) == ("linux-aarch64", 2)


def test_wheels_and_rules_are_those_of_the_platform_though_another_is_locked(project, index):
    index.add("lib", "1.0", tag=f"{PYTHON}-{PYTHON}-{HERE}")
    index.add("lib", "1.0", tag="cp38-cp38-win_amd64")
    index.add("lib", "1.0", tag=f"{PYTHON}-{PYTHON}-macosx_14_0_arm64")
    index.add("tool", "1.0")
    index.add("tool", "2.0", tag=f"py3-none-{HERE}")
    index.add("only-old", "1.0")
    index.add("only-windows", "1.0")
    index.add("pytest", "1.0")  # The real one here asks for more on Windows and on Python 3.8.
    project.matrix("""
        deps = ["pytest==1.0"]
        axes = { python = ["auto"], lib = ["1.0"], tool = ["latest"] }
        rules = [
          { when = "platform==win32", deps = ["only-windows"] },
          { when = "tool<2", deps = ["only-old"] },
        ]
    """)
    name = "m-lib1.0-tool_latest"
    project.cli("lock", code=0)
    assert pins(project, "linux-x86_64", name) == ["lib==1.0", "tool==2.0"]

    project.cli("lock", "--platform", "windows", code=0)
    on_windows = ["lib==1.0", "only-old==1.0", "only-windows==1.0", "tool==1.0"]
    assert pins(project, "win32-x86_64", name) == on_windows
    assert "# python: 3.8\n" in (project.root / f"locks/m/win32-x86_64/{name}.txt").read_text()

    (change,) = project.cli("lock", "--json", "--platform", "darwin-x86_64", code=1).json["changed"]
    assert change["change"].startswith("conflict: ") and not change["broke"]

    project.cli("lock", "--platform", "macos", code=0, env={"MACOSX_DEPLOYMENT_TARGET": "14.0"})
    assert pins(project, "darwin-arm64", name) == ["lib==1.0", "only-old==1.0", "tool==1.0"]
    project.cli("lock", "--check", code=0)


def test_an_unknown_platform_is_refused(project):
    project.matrix()
    assert "darwin-arm64, darwin-x86_64" in project.cli("lock", "--platform", "../x", code=2).err
    assert not (project.root / "locks").exists()
