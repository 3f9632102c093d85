"""A pass is reused only while nothing that could change it has."""

import os
import shutil
import sys

BUG = 'bugs.b = { title = "B", unreported = true, error = "x" }'


def test_every_input_is_in_the_key(project, index, tmp_path):
    index.add("lib", "1.0.0")
    project.matrix('pass-env = "PASSED"')
    project.write("helper.py", "n = 1")
    project.write("data/x.bin", "1")
    (tmp_path / "outside.txt").write_text("1")
    project.tests("import helper\ndef test_it(): open('../outside.txt').read()")
    assert not project.run(code=0).cell["cached"]
    again = project.run(code=0)
    assert again.cell["cached"] and "cached" in again.err
    edits = {
        "helper": lambda: project.write("helper.py", "n = 2"),
        "data": lambda: project.write("data/x.bin", "2"),
        "a file read outside": lambda: (tmp_path / "outside.txt").write_text("2"),
        "conftest": lambda: project.tests("", "conftest.py"),
        "settings above": lambda: (tmp_path / "tox.ini").write_text("[tox]"),
        "registry": lambda: project.write("known-bugs.toml", BUG),
        "variable": lambda: project.env.update(PASSED="1"),
        "lock": lambda: project.matrix('pass-env = "PASSED"\ndeps = "lib"'),
        "pin": lambda: (index.add("lib", "2.0.0"), project.cli("lock", "--upgrade")),
    }
    for name, edit in edits.items():
        edit()
        assert not project.run(code=0).cell["cached"], name
    assert project.run(code=0, env={"UNRELATED": "1"}).cell["cached"]
    assert not project.run("--", "-v", code=0).cell["cached"]
    assert not project.run("--no-cache", code=0).cell["cached"]


def test_a_red_cell_is_never_cached(project):
    project.matrix()
    project.tests("def test_it(): assert False")
    project.run(code=1)
    assert not project.run(code=1).cell["cached"]


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    project.matrix()
    path = project.tests("def test_it(): assert 1 == 1")
    before = path.stat()
    project.run(code=0)
    project.tests("def test_it(): assert 1 == 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.run(code=1)


def test_a_pass_is_not_filed_under_sources_that_changed_during_it(project):
    project.matrix(
        """setup = [["python", "-c", "import os; os.path.exists('../fix') and open('x', 'w').write('good')"]]"""
    )
    project.tests("def test_it(): assert open('x').read() == 'good'")
    project.write("x", "bad")
    fix = project.write("../fix", "")
    project.run(code=0)
    fix.unlink()
    project.write("x", "bad")
    project.run(code=1)


def test_another_interpreter_behind_the_same_link_is_a_new_environment(
    project, need_python, tmp_path
):
    minor = f"3.{sys.version_info.minor}"
    real = need_python(minor).path
    project.matrix(f'axes.python = ["{minor}"]')
    project.tests()
    (tmp_path / "bin").mkdir()
    project.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{project.env['PATH']}"
    link = tmp_path / "bin" / f"python{minor}"
    link.symlink_to(real)
    project.run(code=0)
    (tmp_path / "other/bin").mkdir(parents=True)
    (tmp_path / "other/lib").symlink_to(os.path.join(os.path.dirname(real), "../lib"))
    link.unlink()
    link.symlink_to(shutil.copy(real, tmp_path / "other/bin"))
    assert not project.run(code=0).cell["cached"]


def test_an_audit_reuses_a_pass_only_where_nothing_was_hidden(project, tmp_path):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests(f"""
        import os
        from compatmatrix.testing import skip_if
        def test_ok(): open({str(tmp_path / "ran")!r}, "a").write(os.environ["MODE"])
        @skip_if("mode==b", reason="fails there")
        def test_hidden(): assert os.environ["MODE"] == "a"
    """)
    project.run("-j", "1", code=0)
    project.cli("bugs", "audit", code=0)
    assert sorted((tmp_path / "ran").read_text()) == ["a", "b", "b"]
