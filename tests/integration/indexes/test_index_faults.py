"""A faulty index is an `error` that names the cause: never a conflict, a known bug or a lock.

Each fault has a package of its name, so that one run meets them all.
"""

import shutil
import threading

import pytest
from support.backend import write_source_tree

JSON = "application/vnd.pypi.simple.v1+json"
PATIENCE = {"UV_HTTP_TIMEOUT": "3"}
EXCUSES = """
[bugs.resolving]
title = "R"
unreported = true
stage = "resolve"
error = "[a-z]{6}"
[bugs.installing]
title = "I"
unreported = true
stage = "install"
error = "[a-z]{6}"
"""


def html_page(handler, name):
    files = [f for f in handler.server.index.files.values() if f["filename"].startswith(name)]
    links = "".join(f'<a href="{file["url"]}">{file["filename"]}</a>' for file in files)
    return handler.reply(200, links.encode(), "text/html")


def wheel_of(handler):
    return handler.server.index.files[handler.path.split("/")[2]]["path"].read_bytes()


# What the index does in place of its answer, and what the message must say of it.
PAGE_FAULTS = {
    "broken": (lambda h: h.reply(503), "503"),
    "stalls": (lambda h: h.server.index.released.wait(60), "timed out"),
    "private": (lambda h: h.reply(401), "401"),
    "forbidden": (lambda h: h.reply(403), "403"),
    "portal": (lambda h: h.reply(200, b"<a href='/in'>Sign in</a>", "text/html"), "login page"),
    "garbled": (lambda h: h.reply(200, b'{"files": [', JSON), "garbled"),
}
FILE_FAULTS = {
    "lost": (lambda h: h.reply(502), "502"),
    "truncated": (lambda h: h.reply(200, wheel_of(h)[:300]), "Failed to extract"),
    "swapped": (
        lambda h: h.reply(200, wheel_of(h).replace(b"\x21\x00", b"\x22\x00")),
        "Hash mismatch",
    ),
}
DATE_FAULTS = {
    "html": (lambda h: html_page(h, "html"), "no upload times for html"),
    "undated": (lambda h: False, "no upload times for undated"),
    "newest": (lambda h: False, "no upload times for newest 2.0.0"),
}


@pytest.fixture
def faulty(index):
    """Call it to turn the faults on."""
    for name in PAGE_FAULTS | FILE_FAULTS | DATE_FAULTS:
        index.add(name, "1.0.0", uploaded=None if name == "undated" else "2020-01-01")
        index.add(name, "2.0.0", uploaded=None if name in ("undated", "newest") else "2020-01-01")
        index.add(f"uses-{name}", "1.0.0", requires=[name])

    def fault(handler):
        _, kind, name = handler.path.split("-")[0].split("/")[:3]
        faults = FILE_FAULTS if kind == "files" else PAGE_FAULTS | DATE_FAULTS
        return name in faults and faults[name][0](handler)

    index.released = threading.Event()
    yield lambda: setattr(index, "fault", fault)
    index.released.set()


def write_matrices(project, names, lines):
    tables = [f'[matrix.{n}]\nconflicts = "allow"\n{lines.replace("NAME", n)}\n' for n in names]
    project.write("compatmatrix.toml", "".join(tables))
    project.write("known-bugs.toml", EXCUSES)
    project.tests()


def assert_all_errors(result, faults):
    cells = {cell["matrix"]: cell for cell in result.json["cells"]}
    assert {name: cell["status"] for name, cell in cells.items()} == dict.fromkeys(faults, "error")
    for name, (_, cause) in faults.items():
        assert cause in cells[name]["message"]
    assert result.code == 3


@pytest.mark.parametrize(
    "lines", ['axes.NAME = "2.0.0"', 'axes.NAME = "latest"', 'deps = "uses-NAME"']
)
def test_a_fault_while_locking(project, faulty, lines):
    faults = PAGE_FAULTS | FILE_FAULTS | DATE_FAULTS
    if "deps" in lines:  # No label speaks of it, and the lock says which release was taken.
        del faults["newest"]
    elif "latest" not in lines:
        faults["newest"] = (None, "no upload times for newest")
    write_matrices(project, faults, f"as-of = 2024-01-01\n{lines}")
    faulty()
    assert_all_errors(project.run(env=PATIENCE), faults)
    assert list(project.root.rglob("*.conflict")) == []


def test_a_fault_while_installing_and_the_run_after_it(project, index, faulty):
    faults = PAGE_FAULTS | FILE_FAULTS | {"portal": (None, "no version of portal")}
    write_matrices(project, faults, 'axes.NAME = "2.0.0"')
    project.cli("lock", code=0)
    shutil.rmtree(project.env["UV_CACHE_DIR"])
    faulty()
    result = project.run("--locked", env=PATIENCE)
    assert_all_errors(result, faults)
    assert {cell["stage"] for cell in result.json["cells"]} == {"install"}
    index.fault = None
    assert project.run("--locked", "-m", "truncated", code=0).cell["status"] == "passed"


@pytest.mark.parametrize("name", PAGE_FAULTS | DATE_FAULTS)
def test_a_fault_while_listing_releases(project, faulty, name):
    faulty()
    project.matrix(f'as-of = 2024-01-01\naxes.{name} = {{ range = ">=1" }}')
    timeout = {"UV_HTTP_TIMEOUT": "1" if name == "stalls" else "30"}
    assert (PAGE_FAULTS | DATE_FAULTS)[name][1] in project.cli("list", code=3, env=timeout).err


def test_a_fault_never_makes_a_plan_smaller(project, faulty):
    faulty()
    project.matrix('axes.broken = { range = ">=1" }')
    assert "503" in project.cli("list", code=3).err
    project.matrix('strategy = "pairwise"\naxes = { lost = ["1", "2"], html = ["1", "2"] }')
    assert "502" in project.cli("lock", code=3).err
    assert not (project.root / "locks").exists()


def test_an_index_with_only_html_pages_serves_a_matrix_without_as_of(project, faulty):
    faulty()
    project.matrix('axes.html = { range = ">=1" }')
    project.tests("def test_it(): import html")
    assert list(project.run(code=0).statuses) == ["m-html1.0.0", "m-html2.0.0"]


def test_a_package_that_does_not_build_can_be_a_known_bug(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds")
    project.write("backend.py", "def build_wheel(*_, **__): raise OSError('no compiler')")
    write_matrices(project, ["m"], 'project = "."')
    assert project.run(code=0).cell["bug"] == "installing"


def test_conflicts_on_the_real_index_read_as_sentences(online_project):
    cells = {
        'numpy = "2.1.0", scipy = "1.11.4"': "but scipy==1.11.4 depends on numpy>=1.21.6,<1.28.0",
        'numpy = "2.1.0", deps = "numpy<2"': "asks for numpy==2.1.0 and numpy<2, which clash",
        'numpy = "1.99"': "asks for numpy==1.99.*, but the index has no such release",
        'numpy = "2.1.0", as-of = 2023-01-01': "numpy 2.1.0 was uploaded on 2024-08-18",
        'onnxruntime = "1.10.0"': "but onnxruntime==1.10.0 has no wheels",
        'httpx = "0.23.0", h11 = "0.14.0"': "httpcore==0.15.0 depends on h11>=0.11,<0.13",
        'urllib3 = "2.2.0", deps = "boto3>1.15,<1.15.9"': "depends on urllib3>=1.20,<1.26",
    }
    rows = [f'{{ label = "c{n}", {cell} }}' for n, cell in enumerate(cells)]
    online_project.matrix(f"cells = [{', '.join(rows)}]")
    found = online_project.cli("lock", "--json", code=1).json["conflicts"]
    for sentence, expected in zip(found.values(), cells.values(), strict=True):
        assert sentence.startswith("the cell asks for ") and expected in sentence
        assert len(sentence) < 400 and "conclude" not in sentence


@pytest.mark.parametrize("text", ['[[index]]\nname = "no url"', 'index = "a string"'])
def test_a_mistake_in_uvs_settings_is_named(project, text):
    project.matrix()
    project.write("uv.toml", text)
    assert "uv.toml" in project.cli("lock", code=2, env={"UV_NO_CONFIG": ""}).err
