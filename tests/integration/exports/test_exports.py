"""Exports, given to the real tox, pip and uv."""

import base64
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.index import repack_installed
from uv import find_uv_bin

HOST = f"3.{sys.version_info.minor}"
AWKWARD = "a {b} #c [] $d 'e' \"f\" g: h; i\\j 100%"
RECORD = """
    import importlib.metadata, json, os, tempfile
    import pytest

    def test_record():
        import app
        seen = {d.name: d.version for d in importlib.metadata.distributions() if d.name != "pip"}
        seen |= {name: os.environ.get(name) for name in ("MODE", "OUTER")}
        with open(os.environ["RECORD"], "a") as file:
            print(json.dumps(seen, sort_keys=True), file=file)
"""
PYPROJECT = """
    [project]
    name = "app"
    version = "1"
    dependencies = ["lib"]
    optional-dependencies = { test = ["helper"] }
"""
# pip and uv would both undo this cell if they resolved it: lib is forced, and heavy is excluded.
FORCED = f"""
    project = "."
    deps = ["picky"]
    env = {{ MODE = {json.dumps(AWKWARD)}, API_TOKEN = "sesame-sesame" }}
    pass-env = ["RECORD", "OUTER"]
    cells = [{{ lib = "2.0.0", heavy = "none", force = ["lib"] }}]
"""


@pytest.fixture
def app(project, index, tmp_path):
    for version in ("1.0.0", "2.0.0"):
        index.add("lib", version)
    index.add("helper", "1.0")
    index.add("heavy", "1.0")
    index.add("picky", "1.0", requires=["lib<2", "heavy"])
    repack_installed(tmp_path, "setuptools", "pip")
    for wheel in tmp_path.glob("*.whl"):
        index.publish(wheel)
    project.write("pyproject.toml", PYPROJECT)
    project.write("src/app/__init__.py", "")
    project.tests(RECORD)
    project.env |= {"RECORD": str(tmp_path / "record"), "OUTER": "outer-value"}
    project.env |= {"PIP_INDEX_URL": index.url, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return project


@pytest.fixture
def tox(app, need):
    need(importlib.util.find_spec("tox"), "tox")
    return lambda *words: call(app, sys.executable, "-m", "tox", *words)


def call(project, *command):
    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def recorded(project):
    """What the tests saw since the last look."""
    path = Path(project.env["RECORD"])
    lines = sorted(path.read_text().splitlines())
    path.unlink()
    return [json.loads(line) for line in lines]


@pytest.mark.slow
def test_a_factor_conditional_tox_ini_survives_the_round_trip(app, tox):
    factor = "py" + HOST.replace(".", "")
    app.write(
        "tox.ini",
        f"""
        [tox]
        env_list = {factor}-lib{{1,2}}-{{fast,slow}}, lint
        [testenv]
        package = wheel
        extras = test
        deps =
            pytest
            lib1: lib==1.0.0
            lib2: lib==2.*
        set_env =
            fast: MODE = fast
            slow: MODE = slow
            OUTER = {{env:OUTER}}
        pass_env = RECORD
        commands = pytest -q {{posargs:tests}}
        [testenv:lint]
        skip_install = true
        commands = python -c pass
        """,
    )
    tox("run", "--skip-env", "lint")
    original = recorded(app)
    assert len(original) == 4

    said = app.cli("init", "--from-tox", "--json", code=0).json
    assert said["not_carried"] == []
    text = (app.root / "compatmatrix.toml").read_text()
    assert "outer-value" not in text
    assert tomllib.loads(text)["matrix"]["tests"]["axes"] == {
        "python": [HOST],
        "lib": ["1.0.0", "2"],
        "mode": {"values": ["fast", "slow"], "env": "MODE"},
    }
    app.run(code=0)
    assert recorded(app) == original

    app.cli("export", "tox", "-o", "elsewhere/tox.ini", code=0)
    tox("run", "-c", "elsewhere/tox.ini")
    assert recorded(app) == original


@pytest.mark.slow
def test_tox_gets_forced_pins_exclusions_variables_and_known_bugs(app, tox):
    app.matrix(FORCED)
    bug = 'title = "t"\nunreported = true\nwhen = ["lib>=2"]\nerror = "boom"'
    app.write("known-bugs.toml", f"[bugs.boom]\n{bug}\ntests = ['tests/test_bug.py::test_bug']")
    app.tests(
        """
        from compatmatrix.testing import cell, requires

        @requires("lib>=2")
        def test_bug(tmp_path, monkeypatch):
            monkeypatch.chdir(tmp_path)
            assert cell.axes["lib"] == "2.0.0"
            raise ValueError("boom")
        """,
        "test_bug.py",
    )
    app.run(code=0)
    (seen,) = recorded(app)
    assert (seen["lib"], seen["MODE"]) == ("2.0.0", AWKWARD) and "heavy" not in seen
    assert "-o tox.ini" in app.cli("export", "tox", code=0).err
    app.cli("export", "tox", "-o", "tox.ini", code=0)
    assert "1 passed, 1 xfailed" in tox("run")
    assert recorded(app) == [seen]


@pytest.mark.parametrize(("kind", "name"), [("requirements", "r.txt"), ("pylock", "pylock.toml")])
@pytest.mark.slow
def test_pip_and_uv_install_the_lock(app, tmp_path, kind, name):
    app.matrix(FORCED)
    app.cli("export", kind, "-o", name, code=0)
    (lock,) = app.root.glob("locks/*/*/*.txt")
    expected = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", lock.read_text()))
    expected |= {"app": "1"} if kind == "requirements" else {}
    for number, installer in enumerate([[sys.executable, "-m", "pip"], [find_uv_bin(), "pip"]]):
        target = tmp_path / f"target{number}"
        python = ["-p", sys.executable] * number
        call(app, *installer, "install", *python, "--no-deps", "--target", target, "-r", name)
        found = (path.stem.lower().split("-") for path in target.glob("*.dist-info"))
        assert dict(found) == expected


def test_no_export_holds_a_credential(app, index):
    def demand_login(handler):
        login = f"Basic {base64.b64encode(b'me:hunter2-hunter2').decode()}"
        return handler.headers.get("Authorization") != login and handler.reply(401)

    index.fault = demand_login
    address = index.url.replace("//", "//me:hunter2-hunter2@")
    app.matrix(f'    index-url = "{address}"\n    hashes = true{FORCED}')
    app.write("tests/.env", "PASSWORD=hunter2-hunter2\n")
    app.write("setup.cfg", f"[tool:pytest]\n[easy_install]\nindex_url = {address}\n")
    for kind in ("tox", "dockerfile", "requirements", "pylock"):
        result = app.cli("export", kind, code=0)
        assert index.url.removesuffix("/simple") in result.out
        assert not re.search("hunter2|sesame|outer-value", result.text)


def test_a_dockerfile_holds_the_files_that_the_tests_need(project, tmp_path, need):
    shell = need(shutil.which("sh"), "sh")
    project.matrix()
    project.tests("import support\nfrom compatmatrix.testing import stage\n")
    project.write("support.py", "import os, deeper\n# it's \\\n\n\t$HOME `x` é %s\n")
    project.write("deeper/__init__.py", "")
    project.write("private.py", "")
    (project.root / "tests/odd 'name'.bin").write_bytes(bytes(range(256)) * 600)
    text = project.cli("export", "dockerfile", code=0).out
    image = tmp_path / "image"
    image.mkdir()
    for step in re.findall(r"(?m)^RUN (.*)", text.replace("\\\n", "")):
        if " -m venv " not in step:
            moved = re.sub(r"(>>? |mkdir -p )('?)/", rf"\1\2{image}/", step)
            subprocess.run([shell, "-c", moved], check=True)
    files = [p.relative_to(image / "work") for p in (image / "work").rglob("*") if p.is_file()]
    assert {p.name for p in files} == {"test_it.py", "support.py", "__init__.py", "odd 'name'.bin"}
    assert all((image / "work" / p).read_bytes() == (project.root / p).read_bytes() for p in files)
    assert (image / "plugin/compatmatrix/testing/plugin.py").is_file()
    assert "pytest==" in (image / "lock.txt").read_text()


def test_selection_and_conflicts(app):
    app.matrix('deps = ["picky"]\naxes = { lib = ["1.0.0", "2.0.0"] }')
    assert "m-lib2.0.0" in app.cli("export", "pylock", code=2).err
    assert "pylock.NAME.toml" in app.cli("export", "pylock", "-o", "x.toml", code=2).err
    assert "picky" in app.cli("export", "requirements", "lib2", code=1).err
    exported = app.cli("export", "tox", "--json", code=0).json
    assert exported["cells"] == ["m-lib1.0.0"] and "m-lib2.0.0" in exported["warnings"][0]
    assert len(app.cli("export", "github", code=0).json["include"]) == 2
