"""`report`, and the reports that `run` writes."""

import json
import re
from xml.etree import ElementTree

import pytest
from support.sample_runs import HOSTILE, cell, every_kind, hostile, record

from compatmatrix.cli.main import main
from compatmatrix.history.bundle import write_bundle

OBEYED = re.compile(r"^\s*::|##\[|[\x00\x07\x1b]", re.MULTILINE)


def test_hostile_text_from_a_real_run_stays_text_everywhere(project):
    value = "</script>|[red]::error::"
    project.matrix(f'[matrix.m.axes]\nmode = {{ values = ["{value}"], env = "MODE" }}')
    project.write(
        "pytest.ini",
        "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n",
    )
    project.tests(f"""
        import os, pytest
        TEXT = {HOSTILE!r}
        @pytest.mark.parametrize("text", [1], ids=[TEXT.replace("\\0", "")])
        def test_it(text):
            os.write(1, TEXT.encode() + b"\\xff\\xfe")
            raise ValueError(TEXT + "\\udcff")
    """)
    summary = project.write("summary.md", "An earlier step's text")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    files = ("--junit", "out/r.xml", "--html", "out/r.html", "--markdown", "out/r.md")
    result = project.run(*files, "--bundle", "r.zip", code=1, env=env)

    assert result.cell["status"] == "failed"
    (annotation,) = re.findall(r"^::.*", result.err, re.MULTILINE)
    assert "file=tests/test_it.py,line=6::" in annotation
    assert "--from r.zip" in annotation
    assert not OBEYED.search(result.err.replace(annotation, ""))
    assert not OBEYED.search(result.out)
    shown = project.cli("show", "--log", code=0).out
    assert "[red]" in shown and not OBEYED.search(shown)

    case = ElementTree.parse(project.root / "out/r.xml").find(".//testcase")
    assert all("]]></script>" in t for t in (case.get("name"), case[0].text, case[1].text))
    html, table = ((project.root / f"out/r.{s}").read_text("utf-8") for s in ("html", "md"))
    assert html.count("</script>") == 2 and "<img" not in html
    assert r"&lt;/script&gt;\|\[red\]" in table
    written = summary.read_text("utf-8")
    assert written.startswith("An earlier step's text\n\n## ") and "<script" not in written


def test_a_bad_destination_is_refused_before_the_run(project):
    project.matrix()
    project.tests()
    assert "cannot be written" in project.cli("run", "--junit", "tests/test_it.py/x", code=2).err
    assert "both name" in project.cli("run", "--html", "x", "--bundle", "./x", code=2).err
    assert not (project.root / ".compatmatrix").exists()


@pytest.fixture
def report(tmp_path, monkeypatch, capfd):
    """The command, in this process and an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def call(*words, code=0):
        assert main(["report", *words]) == code
        out, err = capfd.readouterr()
        return err if code else out

    return call


@pytest.mark.parametrize("kind", ["html", "markdown", "junit", "json"])
def test_standard_output_holds_no_workflow_command(report, tmp_path, kind):
    hostile(tmp_path)
    out = report("--format", kind)
    assert "obeyed" in out and not OBEYED.search(out)


def test_a_bundle_needs_no_project(report, tmp_path):
    write_bundle(record(tmp_path / "elsewhere", every_kind())[1], tmp_path / "b.zip")
    answer = json.loads(report("--run", "b.zip", "-o", "site/r.html", "--json"))
    assert (answer["format"], answer["status"]) == (1, "failed")
    assert "repro m-lib4.0 --from b.zip" in (tmp_path / answer["output"]).read_text("utf-8")
    assert "overwrite" in report("--run", "b.zip", "-o", "b.zip", "--format", "html", code=2)


@pytest.mark.parametrize(("whole", "selected"), [("failed", "passed"), ("running", "running")])
def test_a_selection_has_its_own_status_unless_the_run_is_unfinished(
    report, tmp_path, whole, selected
):
    record(tmp_path, [cell("1"), cell("2", "failed")], status=whole)
    run = json.loads(report("--json", "--where", "lib<2"))
    assert (run["status"], [c["id"] for c in run["cells"]]) == (selected, ["m-lib1"])
    assert "1 of the run's 2 cells" in run["warnings"][0]


def test_a_repeated_column_name_joins_its_globs(report, tmp_path):
    record(tmp_path, every_kind())
    out = report("--format", "markdown", "--column", "All=*test_a", "--column", "All=*test_b")
    assert "| lib | All | Notes |" in out and "fails in 1 of 2 tests" in out


def test_a_link_is_written_through(report, tmp_path):
    record(tmp_path, [cell("1")])
    (tmp_path / "link.md").symlink_to("real.md")
    report("-o", "link.md")
    assert "works" in (tmp_path / "real.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give --format"),
        ("--format html --json", "-o FILE"),
        ("--format html -o .", "is a folder"),
        ("--format html --column A=b", "needs --format markdown"),
        ("--format markdown --column A", "not NAME=GLOB"),
        ("--format html --run gone.zip", "gone.zip: No such file"),
        ("--format html --run nothing", "no run matches"),
        ("--format html -m other", "no matrix is named"),
    ],
)
def test_bad_input(report, tmp_path, words, message):
    record(tmp_path, [cell("1")])
    assert message in report(*words.split(), code=2)
