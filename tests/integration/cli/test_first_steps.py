"""What a newcomer reads in the first few runs."""


def test_an_axis_that_the_requirements_pin_too(project, index):
    for version in ("1.0", "2.0"):
        index.add("lib", version)
    project.write("requirements.txt", "lib==1.0\n")
    project.tests()
    lines = 'deps = ["-r requirements.txt"]\naxes.lib = ["2.0"]\n'
    project.matrix(lines)
    rule = '{ when = "lib", force = "lib" }'
    assert rule in project.cli("run", code=1).out
    project.matrix(lines + f"rules = [{rule}]")
    assert project.run(code=0).cell["packages"]["lib"] == "2.0"


def test_a_bare_diff_after_a_run_of_some_cells(project):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests()
    whole = project.run(code=0).json["run"]
    project.run("mode_a", code=0)
    out = project.cli("diff", code=0).out
    assert "gone" not in out
    assert "1 other cell did not run again" in out
    assert [c["change"] for c in project.cli("diff", whole, "--json").json["cells"]] == ["gone"]
    project.run(code=0)
    again = project.cli("diff", "--json", code=0).json
    assert (again["old"], again["cells"], again["unchanged"]) == (whole, [], 2)
    assert "write --run previous" in project.cli("show", "previous", code=2).err


def test_a_pasted_test_id_or_a_file_name_selects(project):
    project.matrix()
    project.tests("def test_ok(): pass\ndef test_bad(): assert False\n")
    project.tests("def test_other(): pass\n", "test_more.py")
    result = project.run("--", "tests/test_it.py::test_ok", code=0)
    assert (result.outcomes, result.cell["partial"]) == ({"test_ok": "passed"}, True)
    assert project.run("--", "-k", "test_more.py", code=0).outcomes == {"test_other": "passed"}
