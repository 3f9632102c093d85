"""`downstream`, with real uv and pytest. The user's project is `mine`, and 1.0 is its release."""

import base64
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from support.backend import write_source_tree
from support.index import write_wheel
from support.project import wait_for

from compatmatrix import api

RELEASED = "old = kept = 1"
USES_OLD = """
    import mine
    def test_kept(): assert mine.kept
    def test_old(): assert mine.old
"""
PASSES = "import mine\ndef test_kept(): assert mine.kept\n"
SECRET = "s3cr3t-of-the-user"
LOGIN = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.fixture
def tree(project, index, tmp_path):
    """Return a function that writes the working tree. By default it lacks `old`."""
    index.add("mine", "1.0", RELEASED)

    def write(code="kept = 1", version="2.0", requires=()):
        write_source_tree(project.root, tmp_path / "builds", "mine", version, code, requires)

    write()
    return write


@pytest.fixture
def dependent(tmp_path):
    """Return a function that writes a dependent's folder. `files` are further ones."""

    def write(name, tests=PASSES, requires=("mine",), code="", files=None, version="1.0"):
        folder = tmp_path / "others" / f"{name}-{version}"
        write_source_tree(folder, tmp_path / "builds", name, version, code, requires)
        written = {"tests/test_it.py": tests} if tests else {}
        for path, text in (written | (files or {})).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (folder / path).open("a") as file:
                file.write(textwrap.dedent(text))
        return folder

    return write


def publish(index, folder):
    index.publish(Path(shutil.make_archive(folder, "gztar", folder.parent, folder.name)))


def commit(folder):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "a"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def downstream(project, *arguments, code, **options):
    """Return the dependents by name."""
    result = project.cli("downstream", *arguments, "--json", code=code, **options)
    return {found["name"]: found for found in result.json["downstream"]}


def test_a_regression_is_told_from_old_failures_and_flaky_tests(
    project, index, tree, dependent, tmp_path
):
    tests = f"""
    import pathlib, mine
    def test_always_fails(): assert False
    def test_kept(): assert mine.kept
    def test_old(): assert mine.old
    def test_flaky():
        with open({str(tmp_path / "runs")!r}, "a") as runs:
            assert runs.tell() + runs.write(".") != 2
    def test_starts_from_the_same_files():
        pathlib.Path("left-over").touch(exist_ok=False)
    """
    files = {
        "tests/test_import.py": "import app\ndef test_app(): pass",
        "tests/test_never_imports.py": "import absent",
        "pytest.ini": "[pytest]\naddopts = -x",
    }
    code = "from mine import old"
    publish(index, dependent("app", tests, ["mine<2"], code, files))
    publish(index, dependent("app", version="2.0"))
    index.add("mine", "1.1rc1")
    index.add("mine", "1.2", yanked=True)

    result = project.cli("downstream", "app==1.0", "--json", code=1)
    assert (result.json["status"], result.json["against"]) == ("failed", "1.0")
    (app,) = result.json["downstream"]
    assert (app["name"], app["version"], app["status"]) == ("app", "1.0", "broken")
    assert app["regressions"] == ["tests/test_import.py::test_app", "tests/test_it.py::test_old"]
    assert app["flaky"] == ["tests/test_it.py::test_flaky"]
    assert app["forced"] == ["the tree (2.0) was forced past its requirement mine<2"]
    assert app["moved"] == {}
    assert "cannot import name 'old'" in result.err
    shown_log = result.err.partition("log: ")[2].splitlines()[0]
    assert "has no attribute 'old'" in (project.root / shown_log).read_text()


def test_what_cannot_be_tested_is_never_fine(project, index, tree, dependent):
    index.add("wheelonly", "1.0")
    folders = [
        dependent("bare", tests=None),
        dependent("needy", requires=["mine", "absent"]),
        dependent("red", "def test_it(): assert False, 'always'"),
    ]
    found = downstream(project, "wheelonly", "unknown", *folders, code=3)
    assert {entry["status"] for entry in found.values()} == {"not-tested"}
    assert "has no sdist" in found["wheelonly"]["message"]
    assert "no package named unknown" in found["unknown"]["message"]
    assert found["bare"]["message"] == "it ships no tests"
    assert "absent" in found["needy"]["message"]
    assert "no test passes with the release: AssertionError: always" in found["red"]["message"]


def test_no_code_of_a_dependent_gets_a_secret(project, index, tree, dependent, tmp_path):
    """Its backend, its tests and the backend of its requirement all record what they can see."""
    seen = tmp_path / "seen"
    spy = f"""
import os
with open({str(seen)!r}, "a") as seen:
    print("LOOKED", __name__, os.environ, open(os.environ.get("UV_CONFIG_FILE", os.devnull)).read(), file=seen)
"""
    publish(index, dependent("helper", tests=None, requires=[], files={"backend.py": spy}))
    files = {
        "backend.py": spy,
        "tests/test_it.py": PASSES + spy,
        "requirements-test.txt": "--index-url ${DEPLOY_TOKEN}\nhelper",
    }
    publish(index, dependent("app", files=files))
    index.fault = lambda request: request.headers["Authorization"] != LOGIN and request.reply(401)
    address = index.url.replace("//", "//me:${INDEX_LOGIN}@")
    project.matrix(f'index-url = "{address}"\npass-env = ["*"]')
    del project.env["UV_DEFAULT_INDEX"]
    variables = dict.fromkeys(["INDEX_LOGIN", "DEPLOY_TOKEN", "HARMLESS_NAME"], SECRET)
    variables["HTTPS_PROXY"] = f"me:{SECRET}@{urlsplit(index.url).netloc}"

    result = project.cli("downstream", "app", "--verbose", env=variables, code=0)
    assert "no regression in 1 passing test" in result.out
    assert seen.read_text().count("LOOKED backend") >= 2
    assert seen.read_text().count("LOOKED test_it") == 2
    assert SECRET not in seen.read_text() + result.text


def test_the_api_leaves_a_folder_as_it_was(project, index, tree, dependent, monkeypatch, capfd):
    """The tree needs a newer `lib`, and nothing else may move with it."""
    index.add("mine", "1.1", RELEASED, requires=["lib<2"])
    for name in ("lib", "other"):
        index.add(name, "1.0")
    index.add("lib", "2.0")
    index.add("other", "2.0", requires=["lib>=2"])
    tree(RELEASED, requires=["lib>=2"])
    writes = "import other\ndef test_it(): open('tests/test_it.py', 'a').write('x')"
    folder = dependent("app", writes, ["mine", "other"])
    before = snapshot(folder)
    project.matrix('project = "."')
    monkeypatch.setattr(os, "environ", project.env)

    events = []
    answer = api.Project.load(project.root).downstream(folder, on_event=events.append)
    assert (answer.status, answer.exit_code, answer.against) == ("passed", 0, "1.1")
    (app,) = answer.downstream
    assert {name: (move.release, move.tree) for name, move in app.moved.items()} == {
        "lib": ("1.0", "2.0")
    }
    assert (app.regressions, app.forced) == ([], [])
    assert api.Note("app-1.0 with the tree: 1 passed") in events
    assert snapshot(folder) == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["app", "--against", "0.9"], "mine has no release 0.9; give --against one of 1.0"),
        (["app", "--against", ">=1"], "--against takes one version"),
        (["app", "--python", "2.7"], "--python: '2.7' is not a Python"),
        (["app", "--against", "1.0", "../absent"], "'../absent' does not exist"),
        (["app", "--config", ".."], "there is no pyproject.toml or setup.py in"),
    ],
)
def test_a_mistake_stops_it_before_anything_runs(arguments, complaint, project, tree):
    assert complaint in project.cli("downstream", *arguments, code=2).err


@pytest.mark.slow
def test_a_git_address_with_a_revision_and_a_subdirectory(project, tree, dependent, need):
    need(shutil.which("git"), "git")
    folder = dependent("app", USES_OLD)
    commit(folder.parent)
    subprocess.run(["git", "tag", "v1"], cwd=folder, check=True)
    (folder / "tests/test_it.py").write_text(PASSES)
    commit(folder.parent)
    before = snapshot(folder.parent)
    address = f"git+{folder.parent.as_uri()}"
    inside = f"#subdirectory={folder.name}"

    given = [
        f"{address}@v1{inside}",
        address + inside,
        f"{address}@v9",
        f"{address}-absent",
        folder,
    ]
    result = project.cli("downstream", *given, "--json", code=1)
    old, new, no_revision, no_repository, in_place = result.json["downstream"]
    assert old["regressions"] == ["tests/test_it.py::test_old"]
    assert new["status"] == in_place["status"] == "passed"
    assert no_revision["message"].startswith("git checkout failed")
    assert no_repository["message"].startswith("git clone failed")
    assert snapshot(folder.parent) == before


@pytest.mark.slow
def test_the_login_of_a_git_address_is_not_in_the_clone(
    project, second_index, tree, dependent, need
):
    need(shutil.which("git"), "git")
    tests = f"""
    import pathlib
    def test_it():
        files = [path for path in pathlib.Path(".git").rglob("*") if path.is_file()]
        assert files
        assert not any({SECRET.encode()!r} in path.read_bytes() for path in files)
    """
    folder = dependent("app", tests)
    commit(folder)
    subprocess.run(["git", "update-ref", "refs/pull/1/head", "HEAD"], cwd=folder, check=True)
    subprocess.run(["git", "update-server-info"], cwd=folder, check=True)

    def serve(request):
        if request.headers["Authorization"] != LOGIN:
            request.send_response(401)
            request.send_header("WWW-Authenticate", "Basic")
            request.end_headers()
            return True
        path = folder / ".git" / request.path.removeprefix("/simple/").partition("?")[0]
        return path.is_file() and request.reply(200, path.read_bytes())

    second_index.fault = serve
    address = second_index.url.replace("//", f"//me:{SECRET}@")
    given = [f"{address}@refs/pull/1/head", f"{address}-absent"]
    result = project.cli("downstream", *given, "--json", "--verbose", code=3)
    assert [found["status"] for found in result.json["downstream"]] == ["passed", "not-tested"]
    assert SECRET not in result.text


@pytest.mark.slow
def test_uv_s_cut_offs_hold_and_its_overrides_do_not(
    uv_project, index, second_index, tree, dependent
):
    """`flat` is on a page of links that needs a login, and the folder's name is awkward."""
    for name in ("held", "exempt"):
        index.add(name, "1.0")
        index.add(name, "2.0", uploaded="2022-01-01")
    wheel = second_index.add("flat", "1.0")

    def serve(request):
        if request.headers["Authorization"] != LOGIN:
            return request.reply(401)
        page = f'<a href="files/{wheel.name}">{wheel.name}</a>'
        return request.path == "/simple" and request.reply(200, page.encode(), "text/html")

    second_index.fault = serve
    links = second_index.url.replace("//", f"//me:{SECRET}@")
    settings = f"""
        exclude-newer = "2021-01-01T00:00:00Z"
        exclude-newer-package = {{ exempt = false }}
        override-dependencies = ["exempt==1.0"]
        allow-insecure-host = ["127.0.0.1:1", "https://localhost"]
        find-links = ["{links}"]
    """
    uv_project.write("uv.toml", settings)
    tests = """
    import held, exempt, flat
    def test_it(): assert (held.__version__, exempt.__version__) == ("1.0", "2.0")
    """
    folder = dependent("app", tests, ["mine", "held", "exempt", "flat"])
    folder = folder.rename(folder.with_name("mon café [1]"))
    downstream(uv_project, folder, code=0)


@pytest.mark.slow
def test_a_dependent_that_cannot_even_start_is_broken(project, tree, dependent):
    imports = "from mine import old"
    plugin = {"pytest.ini": "[pytest]\naddopts = -p plugin"}
    folders = [
        dependent("conf", files={"tests/conftest.py": imports}),
        dependent("plugin", code=imports, files=plugin),
        dependent("skips", f"import pytest\npytest.importorskip('mine.old')\n{PASSES}"),
    ]
    released = {"mine/__init__.py": RELEASED, "mine/old.py": ""}
    links = folders[0].parent
    write_wheel(links, "mine", "1.5", released)
    project.matrix(f"find-links = [{str(links)!r}]")
    for found in downstream(project, *folders, code=1).values():
        assert found["regressions"] == ["tests/test_it.py::test_kept"], found


@pytest.mark.slow
def test_forcing_keeps_extras_and_holds_other_packages(project, index, tree, dependent):
    with_extra = ["speedup; extra == 'fast'"]
    index.add("speedup", "1.0")
    index.add("mine", "1.1", RELEASED, requires=with_extra)
    index.add("capped", "1.0")
    index.add("capped", "2.0", requires=["mine[fast]<2"])
    tree(requires=with_extra)
    tests = f"import speedup\n{PASSES}"
    folders = [
        dependent("direct", tests, ["mine[fast]<1"]),
        dependent("pinned", tests, ["capped==2.0"]),
        dependent("loose", tests, ["capped"]),
        dependent("optional", "def test_it(): import mine", ["mine; extra == 'all'"]),
        dependent("locked", files={"requirements-test.txt": "mine==1.0"}),
    ]
    found = downstream(project, *folders, code=0)
    assert [entry["moved"] for entry in found.values()] == [{}] * len(folders)
    assert found["direct"]["forced"] == [
        "mine 1.1 was forced past its requirement mine<1",
        "the tree (2.0) was forced past its requirement mine<1",
    ]
    assert "capped" in found["pinned"]["forced"][0]
    assert found["loose"]["forced"] == ["the tree (2.0) was forced past a cap in capped"]
    assert "Added the extra that requires mine: all." in found["optional"]["notes"]
    assert len(found["locked"]["forced"]) == 2


@pytest.mark.slow
def test_a_suite_that_the_newest_pytest_cannot_run_gets_an_older_one(
    project, index, tree, dependent
):
    write_wheel(index.folder, "pytest", f"{pytest.version_tuple[0] + 1}.0", {"pytest.py": "1 / 0"})
    index.publish(next(index.folder.glob("pytest-*.whl")))
    found = downstream(project, dependent("app", USES_OLD), code=1)["app"]
    assert (found["regressions"], found["moved"]) == (["tests/test_it.py::test_old"], {})
    assert found["notes"][-1].startswith(f"Used pytest {pytest.__version__},")


@pytest.mark.slow
def test_further_reasons_for_not_tested(project, index, tree, dependent):
    for version in ("1.0", "2.0"):
        index.add("lib", version)
    tree(requires=["lib>=2"])
    folders = [
        dependent("stranger", "def test_it(): pass", requires=[]),
        dependent("clashing", requires=["mine", "lib<2"]),
        dependent("unbuilt", files={"backend.py": "raise RuntimeError('no compiler')"}),
        dependent("garbled", files={"pyproject.toml": "[[["}),
        project.root,
    ]
    project.tests()
    publish(index, dependent("tampered"))
    index.files["tampered-1.0.tar.gz"]["hashes"]["sha256"] = "0" * 64
    found = downstream(project, *folders, "tampered", code=3)
    messages = [entry["message"] for entry in found.values()]
    expected = [
        "neither it nor its tests require mine",
        "cannot be installed with the tree",
        "no compiler",
        "TOML",
        "it is mine itself",
        "its hash is not the one that the index lists",
    ]
    for message, part in zip(messages, expected, strict=True):
        assert part in message


@pytest.mark.slow
def test_sources_of_both_projects(uv_project, index, second_index, tree, dependent, tmp_path):
    """The dependent's source for `mine` must not put the tree on both sides."""
    for name in ("private", "sibling", "neighbour"):
        index.add(name, "9.0", "raise ImportError('a public namesake')")
    second_index.add("private", "1.0")
    second_index.fault = lambda asked: asked.headers["Authorization"] != LOGIN and asked.reply(401)
    write_source_tree(tmp_path / "sibling", tmp_path / "builds", "sibling")
    tree("import private, sibling\nkept = 1", requires=["private", "sibling"])
    with (uv_project.root / "pyproject.toml").open("a") as file:
        file.write(f"""
            [tool.uv.sources]
            private = {{ index = "inner" }}
            sibling = {{ path = "../sibling" }}
            [[tool.uv.index]]
            name = "inner"
            url = "{second_index.url}"
            explicit = true
        """)
    sources = """
        [tool.uv.sources]
        mine = { path = "../../project", editable = true }
        neighbour = { path = "../neighbour-1.0", editable = true }
    """
    neighbour = dependent("neighbour", tests=None, requires=[])
    folder = dependent(
        "app", USES_OLD, ["mine", "neighbour"], "import neighbour", {"pyproject.toml": sources}
    )
    (folder / "tests/conftest.py").write_text("import app")
    before = snapshot(neighbour.parent)
    variables = {"UV_INDEX_INNER_USERNAME": "me", "UV_INDEX_INNER_PASSWORD": SECRET}
    found = downstream(uv_project, folder, env=variables, code=1)
    assert found["app"]["regressions"] == ["tests/test_it.py::test_old"]
    assert snapshot(neighbour.parent) == before


@pytest.mark.slow
def test_the_python_is_one_that_both_admit(project, index, tree, dependent, need_python):
    other = "3.13" if sys.version_info[:2] != (3, 13) else "3.12"
    need_python(other)
    tests = f"import sys\ndef test_it(): assert sys.version.startswith('{other}.')"
    declaring = dependent("app", tests, files={"PKG-INFO": f"Requires-Python: =={other}.*\n"})
    assert downstream(project, declaring, code=0)["app"]["python"] == other
    downstream(project, dependent("silent", tests), "--python", other, code=0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_stopping_it_ends_the_dependent_s_tests(name, project, tree, dependent, tmp_path):
    note = tmp_path / "pid"
    tests = f"""
    import os, pathlib, time
    def test_it():
        pathlib.Path({str(note)!r}).write_text(str(os.getpid()))
        time.sleep(600)
    """
    folder = dependent("app", tests)
    with project.start("downstream", folder, env={"TMPDIR": str(tmp_path)}) as process:
        wait_for(lambda: note.exists() and note.read_text())
        running = psutil.Process(int(note.read_text()))
        process.send_signal(getattr(signal, name))
        process.communicate()
    assert process.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    wait_for(lambda: not running.is_running() or running.status() == psutil.STATUS_ZOMBIE)
