"""Triage, `diff`, `--failed` and `--retries` from the command line."""


def test_a_release_breaks_the_night_run(project, index):
    index.add("dep", "1.0.0", "def old(): pass")
    index.add("lib", "1.0.0")
    index.add("lib", "2.0.0", "import dep; dep.old", requires=["dep"])
    project.matrix('[matrix.m.axes]\nlib = ["1.0.0", "2.0.0"]')
    project.tests("def test_lib(): import lib\ndef test_other(): pass")
    good = project.run("--bundle", "../good.zip", code=0).json["run"]
    assert "nothing to repeat" in project.cli("run", "--failed", code=2).err
    assert "only one run" in project.cli("diff", code=2).err

    index.add("dep", "2.0.0")
    project.cli("lock", "--upgrade", code=0)
    text = project.cli("run", code=1).out
    for expected in (f"new since run {good}", "dep 1.0.0 -> 2.0.0", "bisect m-lib2.0.0"):
        assert expected in text
    (finding,) = project.cli("show", "2.0.0", "--json", code=0).json["triage"]
    assert finding["cells"] == {"m-lib2.0.0": ["tests/test_it.py::test_lib"]}
    assert (finding["common"], finding["last_passed"]) == (["lib 2.0.0", "dep 2.0.0"], good)
    (change,) = project.cli("diff", "../good.zip", "--json", code=0).json["cells"]
    assert change["change"] == "newly-red"
    assert change["packages"] == {"dep": {"old": "1.0.0", "new": "2.0.0"}}
    assert "test_lib  passed -> failed" in project.cli("diff", code=0).out

    assert "no selected cell" in project.cli("run", "--failed", "1.0.0", code=2).err
    project.tests("def test_lib(): pass\ndef test_other(): assert False")
    assert project.run("--failed", code=0).outcomes == {"test_lib": "passed"}
    assert f"passed in run {good}" in project.cli("run", "2.0.0", code=1).out


def test_a_flaky_test_is_visible(project, tmp_path):
    project.matrix()
    project.tests(f"""
        import os
        def test_twice():
            if not os.path.exists({str(tmp_path / "seen")!r}):
                os.mkdir({str(tmp_path / "seen")!r})
                raise OSError("first time")
    """)
    text = project.cli("run", "--retries", "1", code=0).out
    for expected in ("passed (flaky)", "1 flaky test", "after OSError: first time"):
        assert expected in text
