"""`bugs audit` says what each skip hides."""

REGISTRY = """
[bugs.aborts]
title = "It aborts"
unreported = true
action = "skip"
tests = ["*test_hidden"]
"""


def test_the_entry_or_decorator_that_hides_a_crash_is_named(project):
    project.matrix()
    project.write("known-bugs.toml", REGISTRY)
    project.tests("""
        import os
        from compatmatrix.testing import skip_if
        def test_hidden(): os.abort()
        @skip_if("python>=3", reason="it raises")
        def test_guarded(): raise KeyError("slot")
        def test_fine(): pass
    """)
    result = project.cli("bugs", "audit", "--json", code=0)
    entry, guard = result.json["hidden"]
    assert (entry["bug"], entry["outcome"]) == ("aborts", "crashed")
    assert [seen["test"] for seen in entry["evidence"]] == ["tests/test_it.py::test_hidden"]
    assert (guard["guard"], guard["error"]) == ("tests/test_it.py:4", "KeyError: 'slot'")
    assert "hidden by  aborts: crashed" in result.err


def test_a_skip_that_hides_a_crash_at_exit_is_not_stale(project):
    project.matrix()
    project.write("known-bugs.toml", REGISTRY)
    project.tests("""
        import atexit, os
        def test_hidden(): atexit.register(os.abort)
        def test_fine(): pass
    """)
    project.run(code=0)
    report = project.cli("bugs", "audit", "--json", code=0).json
    (hidden,) = report["hidden"]
    assert (hidden["bug"], hidden["outcome"], report["findings"]) == ("aborts", "crashed", [])
