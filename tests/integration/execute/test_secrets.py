"""No lock, log, record, bundle, report or cached result holds a secret."""

import base64
import zipfile
from pathlib import Path

import pytest

PASSWORD, TOKEN = "pw-7Hq2zLx9", "tok_Kd83mZq0Vb71LsPe44XcYu29RtWn65"
REPORTS = ["--bundle=run.zip", "--junit=run.xml", "--html=run.html", "--markdown=run.md"]


@pytest.fixture
def guarded(project, index, tmp_path):
    """The index wants a password. Returns its address with one."""
    expected = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    index.fault = lambda handler: (
        handler.headers["Authorization"] != expected and handler.reply(401)
    )
    index.add("lib", "1.0.0")
    address = index.url.replace("://", f"://me:{PASSWORD}@")
    project.env |= {"UV_DEFAULT_INDEX": address, "COMPATMATRIX_CACHE_DIR": str(tmp_path / "cache")}
    return address


def leaks(project, *results):
    """The places that hold as much as the start or the end of a secret."""
    found = {f"output {n}": result.text.encode() for n, result in enumerate(results)}
    cache = Path(project.env["COMPATMATRIX_CACHE_DIR"])
    for path in [
        *project.root.rglob("*"),
        *cache.glob("results/*"),
        *cache.glob("envs/*/*/venv/*"),
    ]:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                found |= {f"zip {name}": archive.read(name) for name in archive.namelist()}
        elif path.is_file() and path.name != "compatmatrix.toml":
            found[str(path)] = path.read_bytes()
    stumps = [part.encode() for secret in (PASSWORD, TOKEN) for part in (secret[:8], secret[-8:])]
    return [name for name, data in found.items() if any(s in name.encode() + data for s in stumps)]


def test_a_passed_secret_is_kept_nowhere(project, guarded):
    project.matrix('pass-env = "HF_*"\naxes.lib = { range = ">=1" }')
    project.env["HF_TOKEN"] = TOKEN
    project.tests("def pytest_addoption(parser): parser.addoption('--token')", "conftest.py")
    project.tests("""
        import os, pytest
        TOKEN = os.environ["HF_TOKEN"]
        def test_prints(): print(os.environ)
        def test_compares(): assert TOKEN == "other"
        def test_skips(): pytest.skip(TOKEN)
        def test_crashes():
            print(TOKEN)
            os.abort()
        @pytest.mark.parametrize("token", [TOKEN])
        def test_id(token, tmp_path):
            (tmp_path / "login.json").write_text(token)
            (tmp_path / token).write_text("named after it")
            (tmp_path / "model.onnx").write_text("harmless")
            raise ValueError(token)
    """)
    passing = project.run("--", "-k", "prints", f"--token={TOKEN}", code=0)
    failing = project.run(*REPORTS, code=1)
    again = project.run("--failed", code=1)
    assert again.outcomes == {
        "test_compares": "failed",
        "test_crashes": "crashed",
        "test_id[****]": "failed",
    }
    assert leaks(project, passing, failing, again, project.cli("show", "lib", code=0)) == []
    assert {path.name for path in project.root.glob(".compatmatrix/**/files/*/*")} == {"model.onnx"}


def test_a_password_in_an_address_is_kept_nowhere(project, index, guarded):
    wheel = guarded.replace("/simple", "/files/lib-1.0.0-py3-none-any.whl")
    wrong = guarded.replace("me:", "you:")
    project.env |= {"INDEX_PASSWORD": PASSWORD}
    project.write(
        "compatmatrix.toml",
        f"""
        [matrix]
        direct.deps = "lib @ {wheel}"
        variable.deps = "lib @ {wheel.replace(PASSWORD, "${INDEX_PASSWORD}")}"
        clash.deps = ["lib @ {wheel}", "lib>1"]
        absent.deps = "lib @ {wheel.replace("1.0.0", "9.0.0")}"
        refused = {{ index-url = "{wrong}", deps = "lib" }}
        setup.setup = [["python", "-c", "import sys; sys.exit(sys.argv[1])", "{guarded}"]]
        listing = {{ index-url = "{wrong}", axes.lib = {{ range = ">=1" }} }}
        """,
    )
    project.tests("def test_it(): import lib")
    names = ["direct", "variable", "clash", "absent", "refused", "setup"]
    result = project.run(*REPORTS, *(f"--matrix={name}" for name in names), code=1)
    assert list(result.statuses.values()) == ["passed", "passed", "conflict", *["error"] * 3]
    assert leaks(project, result, project.cli("list", "-m", "listing", code=3)) == []
