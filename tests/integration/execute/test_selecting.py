"""Test ids after `--`."""

import pytest


@pytest.fixture
def project(project):
    project.matrix()
    project.tests("def test_it(): pass\ndef test_other(): assert False", "test_a.py")
    return project


@pytest.mark.parametrize(
    "typo", ["tests/test_a.py::test_typo", "tests/test_a.py::test_it[1]", "tests/test_typo.py"]
)
def test_an_id_that_matches_nothing_is_an_error_that_names_it(project, typo):
    result = project.run("--", "tests/test_a.py::test_it", typo, code=3)
    assert result.cell["message"] == f"no test matches {typo}"


def test_an_id_may_be_absolute_or_relative_to_the_working_folder(project):
    only = {"test_it": "passed"}
    assert project.run("--", project.root / "tests/test_a.py::test_it", code=0).outcomes == only
    inside = project.root / "tests"
    assert project.run("--", "test_a.py::test_it", cwd=inside, code=0).outcomes == only
    assert project.run("--", "--lf", "./tests/test_a.py::test_it", code=0).outcomes == only


def test_an_id_may_belong_to_another_matrix_of_the_run(project):
    project.matrix('[matrix.n]\ntests = ["more"]')
    project.write("more/test_b.py", "def test_b(): pass")
    ids = ("tests/test_a.py::test_it", "more/test_b.py::test_b")
    project.run("--", *ids, code=0)
    project.run("-m", "m", "--", *ids, code=3)


def test_an_id_in_a_file_that_cannot_be_imported_is_that_failure(project):
    project.tests("import absent", "test_a.py")
    result = project.run("--", "tests/test_a.py::test_it", code=1)
    assert result.cell["message"] == "1 failed"
