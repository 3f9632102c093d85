"""Environments are shared, kept and isolated; the user's project is built and is what gets tested."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest
from support.backend import write_source_tree
from support.project import Project, wait_for

TWO_MODES = 'axes.mode = { values = ["a", "b"], env = "MODE" }\n'


@pytest.fixture
def seen(project, tmp_path):
    """The tests call `note(key=value)`; this returns all that they noted."""
    path = tmp_path / "notes"
    project.tests(
        f"""
        import builtins, json
        def note(**values):
            with open({str(path)!r}, "a") as file: file.write(json.dumps(values) + "\\n")
        builtins.note = note
        """,
        "conftest.py",
    )
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


def test_cells_share_an_environment_and_nothing_else(project, seen):
    project.matrix(TWO_MODES + 'pass-env = ["WANTED_*"]')
    project.tests("""
        import os, sys, tempfile
        def test_it(cache):
            note(prefix=sys.prefix, tmp=tempfile.gettempdir(), cache=str(cache.mkdir("x")), **os.environ)
    """)
    outer = {"PYTHONPATH": "/outer", "PYTEST_ADDOPTS": "-k nothing", "VIRTUAL_ENV": "/outer"}
    outer |= {"PIP_TARGET": "/outer", "UNWANTED": "/outer", "WANTED_X": "yes"}
    outer["PYTHONPATH"] += os.pathsep + project.env.get("PYTHONPATH", "")
    cells = project.run("-j", "2", code=0, env=outer).json["cells"]
    a, b = sorted(seen(), key=lambda notes: notes["MODE"])
    assert a["prefix"] == b["prefix"] == a["VIRTUAL_ENV"]
    assert all(a[key] != b[key] for key in ("tmp", "cache", "COVERAGE_FILE", "XDG_CACHE_HOME"))
    assert "/outer" not in str(a) and a["WANTED_X"] == "yes"
    assert [cell["hash_seed"] for cell in cells] == [int(n["PYTHONHASHSEED"]) for n in (a, b)]
    assert len(list(project.root.glob("locks/*/*/*"))) == 1


SPOILERS = {
    "removes": "shutil.rmtree(site); shutil.rmtree(site + '-1.0.0.dist-info')",
    "edits in place": "open(site + '/__init__.py', 'a').write('spoilt = True')",
}


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("how", SPOILERS)
def test_no_cell_inherits_what_a_test_did_to_the_environment(project, index, how, jobs):
    index.add("lib", "1.0.0", "spoilt = False")
    project.matrix(TWO_MODES + 'deps = ["lib"]')
    project.tests(f"""
        import os, shutil, sysconfig, time
        # Cells that run at once meet here, and again when each is run in its own environment.
        def meet(step):
            with open("../" + step, "a") as file:
                file.write(".")
                file.flush()
                arrived = file.tell()
            while {jobs} > 1 and os.path.getsize("../" + step) < arrived + arrived % 2:
                time.sleep(0.02)
        def test_it():
            site = sysconfig.get_path("purelib") + "/lib"
            meet("started")
            if os.environ["MODE"] == "a":
                {SPOILERS[how]}
            meet("spoilt")
            if os.environ["MODE"] == "b":
                import lib
                assert not lib.spoilt
    """)
    result = project.run("-j", jobs, code=3)
    assert result.statuses == {"m-mode_a": "error", "m-mode_b": "passed"}
    assert "changed their environment" in result.json["cells"][0]["message"]


def test_a_setup_that_changes_the_packages_is_caught_before_the_tests(project, seen):
    project.write(
        "smuggle.py",
        """
        import pathlib, sysconfig
        folder = pathlib.Path(sysconfig.get_path("purelib"), "extra-1.0.dist-info")
        folder.mkdir()
        (folder / "METADATA").write_text("Name: extra\\nVersion: 1.0\\n")
    """,
    )
    project.matrix('setup = [["python", "smuggle.py"]]')
    project.tests()
    assert "does not match its lock: extra is 1.0" in project.run(code=3).cell["message"]


def test_the_project_is_built_once_and_an_edit_keeps_the_environment(
    project, index, seen, tmp_path
):
    index.add("lib", "1.0.0")
    index.add("lib", "1.1.0")
    project.matrix('project = "."\naxes.lib = ["1.0.0", "1.1.0"]')
    project.tests(
        "", "__init__.py"
    )  # With this, pytest itself puts the checkout first on the path.
    project.tests(
        "import mine, sys\ndef test_it(): note(n=mine.n, at=mine.__file__, env=sys.prefix)"
    )
    for n in (1, 2):
        write_source_tree(project.root, tmp_path / "builds", code=f"n = {n}", requires=["lib"])
        assert (
            project.run(*["--locked"] * (n - 1), code=0).json["cells"][0]["packages"]["mine"]
            == "1.0"
        )
    assert [notes["n"] for notes in seen()] == [1, 1, 2, 2]
    assert all(notes["at"].startswith(notes["env"]) for notes in seen())
    assert len({notes["env"] for notes in seen()}) == 2
    assert (tmp_path / "builds").read_text() == "built\n" * 2


def test_an_edit_to_what_a_build_reads_outside_its_folder_is_seen(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds")
    with (project.root / "backend.py").open("a") as backend:
        backend.write("pathlib.Path('mine/shared.py').write_text(open('../shared.py').read())")
    project.matrix('project = "."')
    project.tests("def test_it(): from mine.shared import good")
    project.write("../shared.py", "good = 1")
    project.run(code=0)
    assert project.run(code=0).cell["cached"]
    project.write("../shared.py", "")
    project.run(code=1)
    assert not (project.root / "mine/shared.py").exists()


def test_the_projects_own_requirement_is_resolved_with_the_cell(project, index, tmp_path):
    index.add("lib", "1.0.0")
    index.add("lib", "2.0.0")
    write_source_tree(project.root, tmp_path / "builds", requires=["lib<2"])
    project.matrix('project = "."\naxes.lib = ["2.0.0"]')
    project.tests()
    cell = project.run(code=1).cell
    assert cell["status"] == "conflict"
    assert "lib<2" in cell["message"] and "lib==2.0.0" in cell["message"]


def test_tests_inside_the_package_say_that_the_checkout_was_tested(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds")
    project.write("mine/test_inside.py", "def test_it(): import mine")
    project.write("compatmatrix.toml", '[matrix.m]\nproject = "."\ntests = "mine"')
    assert "not from the environment" in project.run(code=0).cell["warnings"][0]


def test_a_folder_cannot_stand_in_for_an_axis_package(project, index):
    index.add("lib", "1.0.0")
    project.write("lib/__init__.py", "__version__ = 'checkout'")
    project.write("beside.py", "")
    project.matrix('axes.lib = ["1.0.0"]')
    project.tests("import beside, lib\ndef test_it(): assert lib.__version__ == '1.0.0'")
    project.run(code=0)


def test_git_and_local_builds_as_axis_values(project, tmp_path, need):
    need(shutil.which("git"), "git")
    write_source_tree(project.root / "vendor", tmp_path / "builds", "lib", "3.0")
    write_source_tree(tmp_path / "repo", tmp_path / "builds", "lib", "4.0")
    git = ["git", "-C", tmp_path / "repo", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "one"]):
        subprocess.run([*git, *words], check=True)
    project.matrix(f"""
        axes.lib = [
          {{ label = "local", requirement = "lib @ ./vendor" }},
          {{ label = "main", requirement = "lib @ git+{(tmp_path / "repo").as_uri()}" }},
        ]
    """)
    project.tests("def test_it(): import lib")
    assert [cell["packages"]["lib"] for cell in project.run(code=0).json["cells"]] == ["3.0", "4.0"]
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert commit in next(project.root.glob("locks/*/*/*main.txt")).read_text()
    assert str(tmp_path) not in next(project.root.glob("locks/*/*/*local.txt")).read_text()


def test_a_wheel_built_from_an_sdist_is_built_once(project, index, tmp_path):
    write_source_tree(tmp_path / "old-1.0", tmp_path / "builds", "old")
    (tmp_path / "old-1.0/PKG-INFO").write_text("Metadata-Version: 2.2\nName: old\nVersion: 1.0\n")
    with tarfile.open(index.folder / "old-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "old-1.0", "old-1.0")
    index.publish(index.folder / "old-1.0.tar.gz")
    project.tests("def test_it(): import old")
    for version in ("1.0.0", "2.0.0"):
        index.add("lib", version)
        project.matrix(f'deps = ["old"]\naxes.lib = ["{version}"]')
        project.run(code=0)
        shutil.rmtree(project.env["UV_CACHE_DIR"])
    assert (tmp_path / "builds").read_text() == "built\n"


@pytest.mark.parametrize("python", ["3.6", "3.11"])
def test_bytecode_is_shared_by_source_and_never_wrong(online_project, need_python, python):
    need_python(python)
    online_project.tests("""
        import importlib.machinery as machinery, os, sys
        def test_it(monkeypatch):
            compiled, real = [], machinery.SourceFileLoader.source_to_code
            monkeypatch.setattr(machinery.SourceFileLoader, "source_to_code",
                lambda self, data, path, **kw: compiled.append(path) or real(self, data, path, **kw))
            import idna, six
            from compatmatrix.testing import cell
            assert six.__version__ == cell.axes["six"]
            assert idna.encode.__code__.co_filename.startswith(sys.prefix)
            if os.environ["SECOND"]:
                assert not [path for path in compiled if "idna" in path]
    """)
    for six, second in (("1.15.0", ""), ("1.16.0", "yes")):
        online_project.matrix(f"""
            deps = ["idna==3.4"]
            env.SECOND = "{second}"
            axes = {{ python = ["{python}"], six = ["{six}"] }}
        """)
        online_project.run(
            code=0, env={"UV_LINK_MODE": "copy"} if second and python == "3.6" else {}
        )


def test_paths_with_spaces_and_accents(project, tmp_path):
    odd = Project(tmp_path / "mon projet é", project.env)
    odd.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "le cache é")
    write_source_tree(odd.root, tmp_path / "builds")
    odd.matrix('project = "."')
    odd.tests("def test_it(): import mine; assert False", "test_é x.py")
    result = odd.run("--config", odd.root / "compatmatrix.toml", cwd=tmp_path, code=1)
    assert result.cell["tests"][0]["id"] == "tests/test_é x.py::test_it"
    assert "--config 'mon projet é/compatmatrix.toml'" in result.err


def test_pruning_counts_links_once_and_spares_what_is_in_use(project, index, tmp_path):
    cache = tmp_path / "cache"
    project.env["COMPATMATRIX_CACHE_DIR"] = str(cache)
    for version in ("1.0.0", "2.0.0"):
        index.add("lib", version)
    project.matrix('pass-env = "GATE"\naxes.lib = ["1.0.0", "2.0.0"]')
    project.tests("""
        import os, time
        def test_it():
            if gate := os.environ.get("GATE"):
                os.mkdir(gate)
                while os.path.isdir(gate): time.sleep(0.05)
            import lib
    """)
    project.run(code=0)
    (cache / "not ours").write_text("mine")
    info = project.cli("cache", "info", "--json", code=0).json
    files = [
        path.lstat()
        for path in (cache / "envs").glob("*/**/*")
        if not path.is_dir() or path.is_symlink()
    ]
    assert info["kinds"]["envs"]["count"] == 2
    assert info["kinds"]["envs"]["bytes"] < 0.75 * sum(file.st_size for file in files)
    assert project.cli("cache", "prune", "--json", code=0).json["removed"] == 0
    with project.start("run", "lib1", env={"GATE": str(tmp_path / "gate")}) as runner:
        wait_for((tmp_path / "gate").exists)
        after = project.cli("cache", "prune", "--max-size", "1B", "--json", code=0).json
        os.rmdir(tmp_path / "gate")
        runner.communicate()
    assert (runner.returncode, after["kinds"]["envs"]["count"]) == (0, 1)
    kinds = project.cli("cache", "clean", "--envs", "--json", code=0).json["kinds"]
    assert (kinds["envs"]["count"], kinds["bytecode"]["count"]) == (0, 1)
    assert project.cli("cache", "clean", "--json", code=0).json["bytes"] == 0
    assert (cache / "not ours").exists()
