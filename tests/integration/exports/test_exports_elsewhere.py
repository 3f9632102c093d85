"""Exports that must work under another name, in another folder or on another machine."""

import json
import random
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from support.index import repack_installed, write_wheel
from uv import find_uv_bin

from compatmatrix.exports.tox_names import environment_names

HOST = f"3.{sys.version_info.minor}"
AWKWARD = "a {b} #c [] $d 'e' \"f\" g: h; 100%"


@pytest.fixture
def call(project, index, tmp_path):
    repack_installed(tmp_path, "setuptools", "pip")
    for wheel in tmp_path.glob("*.whl"):
        index.publish(wheel)
    project.env |= {"PIP_INDEX_URL": index.url, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

    def run(*command, cwd=project.root):
        done = subprocess.run(command, cwd=cwd, env=project.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_tox_runs_cells_whose_labels_look_like_pythons(project, index, call):
    index.add("lib", "1.0+cpu")
    project.matrix(f"""
        cells = [{{ label = "2.15" }}, {{ label = "pypy" }}, {{ python = "{HOST}", lib = "1.0+cpu" }}]
    """)
    project.tests()
    assert "m-2.15, so it is m_2.15" in project.cli("export", "tox", "-o", "tox.ini", code=0).err
    assert call(sys.executable, "-m", "tox", "run").count("1 passed") == 3


def test_tox_reads_no_other_python_from_any_name():
    from tox.tox_env.python.api import Python

    words = ["m", "2.15", "3.11", "3.9", "3.13t", "py", "py3", "py39", "py3.11", "pypy", "cpython"]
    words += ["3.11.2", "tf2.15", "m_2.15"]
    chance = random.Random(0)
    ids = {"-".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(1000)}
    names = environment_names(dict.fromkeys(sorted(ids), "3.11"))
    assert len(set(names.values())) == len(ids)
    true = {None, "3.11", "py3", "py3.11"}
    assert {Python.extract_base_python(name) for name in names.values()} <= true
    assert environment_names({"m-py3.11-tf2.15": "3.11"}) == {"m-py3.11-tf2.15": "m-py3.11-tf2.15"}


@pytest.fixture
def with_arguments(project, index):
    """A flat project whose tests pass only with its group, its options and its arguments."""
    index.add("helper", "1.0")
    project.write(
        "pyproject.toml",
        """
        project = { name = "app", version = "1" }
        dependency-groups = { test = ["helper"] }
        tool.setuptools.packages = ["app"]
        """,
    )
    project.write("app/__init__.py", "")
    project.tests("def pytest_addoption(parser): parser.addoption('--word')", "conftest.py")
    project.write("ci.ini", "[pytest]")
    project.write("more/test_more.py", "def test_more(): pass")
    project.write("unused/big.py", "")
    project.tests(f"""
        import sys
        import app, helper
        from compatmatrix.testing import cell
        def test_it(request):
            assert request.config.getoption("word") == {AWKWARD!r}
            assert sys.flags.dev_mode and sys.flags.ignore_environment
            assert "site-packages" in app.__file__
        def test_deselected(): assert False
    """)
    words = ["-c", "ci.ini", "more", "--ignore", "unused", "-k", "not deselected"]
    project.matrix(f"""
        project = "."
        groups = ["test"]
        python-args = ["-E", "-X", "dev"]
        pytest-args = {json.dumps([*words, f"--word={AWKWARD}"])}
    """)
    return project


@pytest.mark.slow
def test_tox_gets_groups_and_arguments(with_arguments, call):
    with_arguments.cli("export", "tox", "-o", "tox.ini", code=0)
    assert "2 passed, 1 deselected" in call(sys.executable, "-m", "tox", "run")


@pytest.mark.slow
def test_a_dockerfile_gets_groups_and_arguments(with_arguments, call, tmp_path, need):
    """No Docker: its steps are run in a folder that stands for the image's root."""
    shell = need(shutil.which("sh"), "sh")
    text = with_arguments.cli("export", "dockerfile", code=0).out
    image = tmp_path / "image"
    image.mkdir()
    moved = re.sub(r"(?<=[ =])/(?=venv|work|plugin|packages|lock\.txt)", f"{image}/", text)
    moved = moved.replace(f"python{HOST} -m venv", f"{sys.executable} -m venv")
    with_arguments.env["PATH"] = f"{image}/venv/bin:{with_arguments.env['PATH']}"
    with_arguments.env |= dict(re.findall(r"(?m)^ENV ((?:PYTHON|COMPAT)\w+)=(.*)", moved))
    for step in re.findall(r"(?m)^RUN (.*)", moved.replace("\\\n", "")):
        call(shell, "-c", step)
    command = json.loads(re.search(r"(?m)^CMD (.*)", text)[1])
    assert "2 passed, 1 deselected" in call(*command, cwd=image / "work")
    assert not (image / "work/unused").exists()


@pytest.mark.parametrize(
    ("machine", "platform"), [("x86_64", "amd64"), ("aarch64", "arm64"), ("arm64", "arm64")]
)
def test_a_dockerfile_names_the_processor_of_its_pins(project, machine, platform):
    project.matrix()
    project.tests()
    site = project.write(
        "site/sitecustomize.py", f"import platform\nplatform.machine = lambda: {machine!r}"
    )
    text = project.cli("export", "dockerfile", env={"PYTHONPATH": str(site.parent)}, code=0).out
    assert f"ARG PLATFORM=linux/{platform}\nFROM --platform=${{PLATFORM}} ${{BASE}}\n" in text


@pytest.mark.parametrize(("kind", "name"), [("requirements", "r.txt"), ("pylock", "pylock.toml")])
@pytest.mark.parametrize("as_address", [False, True])
def test_local_wheels_install_from_a_moved_checkout(
    project, call, tmp_path, kind, name, as_address
):
    wheels = project.root / "our wheels"
    wheels.mkdir()
    write_wheel(wheels, "inhouse", "1.0+cpu", {"inhouse.py": ""})
    place = wheels.as_uri() if as_address else wheels.name
    project.matrix(f'deps = ["inhouse"]\nfind-links = ["{place}"]')
    assert "warning" not in project.cli("export", kind, "-o", f"out/{name}", code=0).err
    assert str(tmp_path) not in (project.root / "out" / name).read_text()
    moved = project.root.rename(tmp_path / "moved")
    installers = [[sys.executable, "-m", "pip", "install"]]
    installers += [[find_uv_bin(), "pip", "install", "-p", sys.executable]]
    for number, install in enumerate(installers):
        target = tmp_path / f"target{number}"
        call(*install, "--no-deps", "--target", target, "-r", name, cwd=moved / "out")
        assert (target / "inhouse.py").is_file()


def test_a_pylock_warns_of_wheels_that_do_not_travel_with_it(project, tmp_path):
    (tmp_path / "outside").mkdir()
    write_wheel(tmp_path / "outside", "inhouse", "1.0", {"inhouse.py": ""})
    project.matrix('deps = ["inhouse"]\nfind-links = ["../outside"]')
    result = project.cli("export", "pylock", code=0)
    (package,) = [p for p in tomllib.loads(result.out)["packages"] if p["name"] == "inhouse"]
    assert package["wheels"][0]["path"] == "../outside/inhouse-1.0-py3-none-any.whl"
    assert "inhouse comes from" in result.err
