"""`repro`: a recorded cell, a bundle from elsewhere, and a user's freeze."""

import json
import shutil
import sys
import zipfile

import pytest
from support.project import Project

BREAKS = """
    import os, lib
    def test_model(tmp_path):
        (tmp_path / "model.onnx").write_text("weights")
        raise ValueError("%s %s %s" % (lib.dep.__version__, os.environ["MODE"], hash("x")))
    def test_other(): pass
"""


@pytest.fixture
def broken(project, index):
    index.add("dep", "1.0.0")
    index.add("lib", "1.0.0", "import dep", requires=["dep"])
    project.matrix("""
        pass-env = ["MODE", "PYTEST_ADD*"]
        [matrix.m.axes]
        lib = { range = ">=1", pick = "newest" }
    """)
    project.tests(BREAKS)
    return project.run("--bundle", "../run.zip", env={"MODE": "fast"}, code=1)


def edit_bundle(path, cell=(), record=()):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            plain = json.loads(content) if name.endswith(".json") else None
            if plain:
                plain.get("record", plain).update(record if name == "run.json" else cell)
            archive.writestr(name, json.dumps(plain) if plain else content)


def test_a_bundle_reproduces_from_an_empty_cache_after_a_new_release(
    broken, project, index, tmp_path
):
    index.add("dep", "2.0.0")
    index.add("lib", "2.0.0", "import dep", requires=["dep"])
    caches = {name: str(tmp_path / name) for name in ("COMPATMATRIX_CACHE_DIR", "UV_CACHE_DIR")}
    ignore = shutil.ignore_patterns(".compatmatrix", "locks", "__pycache__")
    shutil.copytree(project.root, tmp_path / "else where", ignore=ignore)
    other = Project(tmp_path / "else where", project.env | caches)
    assert list(other.run(env={"MODE": "slow"}, code=1).statuses) == ["m-lib2.0.0"]
    for folder in caches.values():
        shutil.rmtree(folder)

    again = other.cli("repro", "lib1.0.0", "--from", "../run.zip", "--json", code=1)
    assert again.cell["packages"] == broken.cell["packages"]
    assert again.tests["test_model"]["message"] == broken.tests["test_model"]["message"]
    assert (again.json["reproduced"], again.json["warnings"]) == (True, [])
    kept = (other.root / ".compatmatrix" / "repro").rglob("model.onnx")
    assert sorted(path.parents[1].name for path in kept) == ["bundle-files", "files"]


def test_a_recorded_cell_needs_no_index_and_has_a_debugger(broken, project, index, tmp_path):
    shutil.rmtree(project.root / "locks")
    index.requests.clear()
    with project.write("../keys", "p 6 * 7000\nq\n").open() as keys:
        result = project.cli("repro", "--", "-k", "model", "--pdb", stdin=keys, code=1)
    assert "42000" in result.out
    assert "the recorded failure came back" in result.out
    assert "crashed" not in result.out
    other = project.cli("repro", "lib", "--json", "--", "tests/test_it.py::test_other", code=0)
    assert (other.outcomes, other.json["reproduced"]) == ({"test_other": "passed"}, None)
    project.write(
        "known-bugs.toml",
        '[bugs.b]\ntitle = "t"\nunreported = true\nerror = "fast"\nwhen = ["lib<2"]',
    )
    assert "known bug b" in project.cli("repro", "lib", code=0).out
    assert not index.requests
    assert not (project.root / "locks").exists()
    assert project.cli("show", "--json").json["run"] == broken.json["run"]


@pytest.mark.skipif(sys.platform == "win32", reason="a POSIX shell")
def test_a_shell_is_inside_a_copy_of_the_cell(broken, project):
    script = "python -c 'import lib; print(lib.__file__)' > where; echo $MODE$PYTHONHASHSEED\n"
    # This bash is interactive, as in a terminal, and its start-up file would hide the cell.
    project.write("../home/.bashrc", "PATH=/nowhere")
    bash = project.write("../bash", '#!/bin/sh\nexec bash "$@" -i')
    bash.chmod(0o755)
    env = {"SHELL": str(bash), "HOME": str(bash.parent / "home")}
    with project.write("../keys", script).open() as keys:
        result = project.cli(
            "repro", "--shell", stdin=keys, env=env, code=0, start_new_session=True
        )
    assert f"fast{broken.cell['hash_seed']}" in result.out
    where = (project.root / "where").read_text().strip()
    assert "site-packages" in where
    assert not (project.root / where).exists()


def test_a_bundle_brings_no_code_and_differences_are_named(broken, project, tmp_path):
    env = {"MODE": "theirs", "PYTEST_ADDOPTS": "-p absent", "UNKNOWN": "1"}
    python = ".".join(broken.cell["python"].split(".")[:2]) + ".99"
    cell = {"env": env, "platform": "darwin-arm64", "python": python}
    edit_bundle(tmp_path / "run.zip", cell, {"pytest_args": ["-p", "absent"], "commit": "abc123"})
    result = project.cli("repro", "--from", "../run.zip", "--json", code=1)
    assert result.cell["env"] == {"MODE": "theirs"}
    assert result.outcomes == {"test_model": "failed", "test_other": "passed"}
    for word in ("darwin-arm64", "abc123", python, "PYTEST_ADDOPTS", "UNKNOWN", "`-p absent`"):
        assert any(word in warning for warning in result.json["warnings"]), word

    lock = broken.cell["lock"] + "other @ http://127.0.0.1/other.whl\n"
    edit_bundle(tmp_path / "run.zip", {"lock": lock})
    assert "does not name" in project.cli("repro", "--from", "../run.zip", code=2).err


def test_a_freeze_is_a_one_off_cell_even_where_it_is_inconsistent(project, index):
    for version in ("1.0.0", "2.0.0"):
        index.add("dep", version)
        index.add("lib", version, "import dep", requires=["dep>=2"])
    project.matrix("""
        axes = { lib = ["2.0.0"] }
        rules = [{ when = ["lib<2"], env = { MODE = "old" } }]
    """)
    project.tests(BREAKS)
    project.write("freeze.txt", "Lib==1.0.0\ndep==1.0.0\n-e /their/work\n")
    result = project.cli("repro", "--freeze", "freeze.txt", "--json", code=1)
    assert "1.0.0 old" in result.tests["test_model"]["message"]
    assert result.cell["packages"]["lib"] == "1.0.0"
    assert "/their/work" in result.err
    assert not (project.root / "locks").exists()
    project.write("freeze.txt", "lib==7.0.0")
    assert "conflict" in project.cli("repro", "--freeze", "freeze.txt", code=1).out


def test_a_list_from_another_system_runs_without_what_cannot_be_had_here(project, index):
    index.add("lib", "1.0.0")
    index.add("dep", "1.0.0")
    index.add("other-system", "306", tag="py3-none-aix_7_2")
    index.add("wrapper", "1.0.0", requires=["other-system"])
    project.matrix('axes = { lib = ["1.0.0"] }')
    project.tests()
    rows = ["lib 1.0.0+cpu", "other-system 306", "wrapper 1.0.0", "in-house 2.0", "dep 0.9"]
    text = "\r\n".join(["PS C:\\> pip list", "Package Version", "------- -------", *rows])
    (project.root / "theirs.txt").write_text(text, encoding="utf-16")
    result = project.cli("repro", "--freeze", "theirs.txt", "--json", code=0)
    assert result.cell["packages"].keys() & {row.split()[0] for row in rows} == {"lib", "wrapper"}
    for named in ("pip list", "lib==1.0.0+cpu", "other-system==306", "in-house==2.0", "dep==0.9"):
        assert any(named in warning for warning in result.json["warnings"]), named

    # A package that is needed is never swapped for another version.
    index.add("lib", "2.0.0", requires=["dep"])
    project.write("theirs.txt", "lib==2.0.0\ndep==0.9")
    assert "conflict" in project.cli("repro", "--freeze", "theirs.txt", code=1).out


def test_an_explicit_cell_keeps_its_own_settings_and_a_hang_its_limit(project, index):
    index.add("lib", "1.0.0")
    project.matrix("""
        test-timeout = "1s"
        cells = [{ label = "old", lib = "1.0.0", tests = ["slow"] }]
    """)
    project.tests()
    project.write("slow/test_slow.py", "import time\ndef test_hang(): time.sleep(600)")
    assert "no current lock" in project.cli("repro", "old", code=2).err
    project.run(code=1)
    assert project.cli("repro", "old", "--json", code=1).outcomes == {"test_hang": "timeout"}


def test_a_freeze_decides_between_two_names_of_one_package(project, index):
    index.add("lib", "1.0.0")
    index.add("lib-cpu", "2.0.0")
    project.matrix("""
        deps = ["lib"]
        [packages]
        lib = { dist = "lib-cpu", provides = ["lib"] }
    """)
    project.tests()
    project.write("freeze.txt", "lib==1.0.0")
    packages = project.cli("repro", "--freeze", "freeze.txt", "--json", code=0).cell["packages"]
    assert (packages["lib"], "lib-cpu" in packages) == ("1.0.0", False)
