"""A cell gets the release that uv would pick, and the file that its lock names."""

import os

import pytest
from support.index import write_wheel


def html_pages(index, times):
    """Make the index answer in HTML with no Python versions, and with or without upload times."""

    def answer(handler):
        _, kind, name = handler.path.split("/")[:3]
        links = [
            f'<a href="{file["url"].replace("+", "%2B")}"'
            + (f' data-upload-time="{file["upload-time"]}"' if times else "")
            + f">{file['filename']}</a>"
            for file in index.files.values()
            if file["filename"].startswith(f"{name}-")
        ]
        is_page = kind == "simple" and name == "lib"
        return is_page and handler.reply(200, "".join(links).encode(), "text/html")

    index.fault = answer


@pytest.mark.parametrize("value", ["1.0.0", "1.0.0+cpu", "latest"])
@pytest.mark.parametrize("pages", ["json", "html"])
def test_as_of_release_with_a_local_version(project, index, pages, value):
    index.add("lib", "1.0.0+cpu", requires=["other"], uploaded="2020-01-01")
    index.add("other", "1.0", uploaded="2020-01-02")
    index.add("other", "2.0", uploaded="2021-01-01")
    if pages == "html":
        html_pages(index, times=True)
    project.matrix(f'as-of = "release"\naxes.lib = ["{value}"]')
    project.tests()
    assert project.run(code=0).cell["packages"]["other"] == "1.0"


def test_as_of_release_with_an_undated_local_version_is_an_error(project, index):
    index.add("lib", "1.0.0+cpu", uploaded=None)
    project.matrix('as-of = "release"\naxes.lib = ["1.0.0"]')
    assert "no upload time for lib 1.0.0+cpu" in project.cli("lock", code=3).out


def test_upload_times_in_html_cut_a_range_off(project, index):
    index.add("lib", "1.0", uploaded="2020-01-01")
    index.add("lib", "2.0", uploaded="2022-01-01")
    html_pages(index, times=True)
    project.matrix('as-of = 2021-01-01\naxes.lib = { range = ">=1" }')
    assert project.cli("list", code=0).out.split() == ["m-lib1.0"]


def test_a_later_local_version_does_not_replace_the_locked_one(project, index):
    index.add("lib", "1.0")
    project.matrix('deps = ["lib"]')
    project.tests("import lib\ndef test_it(): assert lib.__version__ == '1.0'")
    project.cli("lock", code=0)
    index.add("lib", "1.0+local")
    project.run("--locked", code=0)
    assert "local" not in project.cli("export", "pylock", code=0).out


@pytest.mark.parametrize("listing", ["html", "find-links"])
def test_latest_is_the_newest_whose_metadata_admits_the_python(project, index, listing):
    index.add("app", "1.0", requires=["lib<2"])
    for version, python in (("1.0", None), ("1.5", None), ("2.0", ">=3.99"), ("3.0", ">=3.99")):
        index.add("lib", version, python=python)
    lines = """
        cells = [{ lib = "latest" }, { lib = ">=1", deps = "app" }, { lib = ">=2" }]
        rules = [{ when = "lib==1.5", env.SEEN = "1.5" }]
    """
    if listing == "html":
        html_pages(index, times=False)
    else:
        index.files = {name: f for name, f in index.files.items() if not name.startswith("lib-")}
        lines += f'find-links = "{index.folder}"'
    project.matrix(lines)
    project.tests("import os, lib\ndef test_it(): assert lib.__version__ == os.environ['SEEN']")
    cells = project.run(code=1).json["cells"]
    assert [cell["status"] for cell in cells] == ["passed", "passed", "conflict"]
    assert "lib==3.0 requires Python" in cells[2]["message"]


def test_latest_does_not_slide_for_a_dependency_that_excludes_the_python(project, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0", requires=["modern"])
    index.add("modern", "1.0", python=">=3.99")
    project.matrix('axes.lib = ["latest"]')
    assert "lib==2.0" in project.cli("lock", code=1).out


@pytest.mark.parametrize("place", ["find-links", "page of links", "index folder", "flat index"])
def test_a_wheel_that_is_built_again_under_its_version(uv_project, tmp_path, place):
    folder = tmp_path / "wheels"
    name = "lib-1.0-py3-none-any.whl"
    link = f'<a href="../../wheels/{name}">{name}</a>'
    uv_project.write("../pages/lib/index.html", link)
    lines = {
        "find-links": 'find-links = "../wheels"',
        "page of links": 'find-links = "../pages/lib/index.html"',
        "index folder": 'extra-index-urls = "../pages"',
    }
    if place == "flat index":
        uv_project.write("uv.toml", '[[index]]\nurl = "../wheels"\nformat = "flat"')
    uv_project.matrix(f'deps = ["lib"]\n{lines.get(place, "")}')
    uv_project.tests("import lib\ndef test_it(): assert lib.good")
    folder.mkdir()
    for good, exit_code in ((1, 0), (0, 1)):
        # A reproducible build keeps the file's size and time.
        os.utime(write_wheel(folder, "lib", "1.0", {"lib.py": f"good = {good}"}), (10**9, 10**9))
        uv_project.run(code=exit_code)
