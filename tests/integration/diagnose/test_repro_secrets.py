"""`repro` never replays the mask that stands for a secret in a record."""

import pytest

TOKEN = "tok_Kd83mZq0Vb71LsPe44"


@pytest.fixture
def guarded(project):
    project.matrix('pass-env = ["API_TOKEN", "HEADER"]')
    project.tests("def pytest_addoption(parser): parser.addoption('--login')", "conftest.py")
    project.tests(f"""
        import os, pytest
        def test_option(request): assert request.config.getoption("login") in (None, {TOKEN!r})
        def test_header(): assert os.environ.get("HEADER") in (None, "Bearer {TOKEN}")
        @pytest.mark.parametrize("token", [{TOKEN!r}])
        def test_id(token): pass
    """)
    return project


def test_bisect_asks_for_masked_arguments_too(guarded):
    guarded.tests("def test_red(): assert False", "test_red.py")
    guarded.run("--", f"--login={TOKEN}", env={"API_TOKEN": TOKEN}, code=1)
    refused = guarded.cli("bisect", "--good-as-of", "2020-01-01", code=2)
    assert "give those arguments again" in refused.err


def test_masked_arguments_are_asked_for(guarded):
    secret = {"API_TOKEN": TOKEN}
    guarded.run("--", f"--login={TOKEN}", env=secret, code=0)
    assert "give those arguments again" in guarded.cli("repro", env=secret, code=2).err
    guarded.cli("repro", "--", f"--login={TOKEN}", env=secret, code=0)

    guarded.run("--", f"tests/test_it.py::test_id[{TOKEN}]", env=secret, code=0)
    assert guarded.cli("repro", "--json", env=secret, code=0).outcomes == {
        "test_id[****]": "passed"
    }


@pytest.mark.parametrize("source", ["last", "run.zip"])
def test_a_masked_variable_gets_its_real_value_or_is_asked_for(guarded, source):
    header = {"HEADER": f"Bearer {TOKEN}"}
    both = header | {"API_TOKEN": TOKEN}
    recorded = guarded.run("--bundle", "run.zip", env=both, code=0).cell
    assert (recorded["env"], recorded["secrets"]) == ({"HEADER": "Bearer ****"}, ["API_TOKEN"])
    command = ("repro", "--from", source, "--json")
    assert guarded.cli(*command, env=both, code=0).json["warnings"] == []
    assert "the value of HEADER" in guarded.cli(*command, code=2).err
    without_token = guarded.cli(*command, env=header, code=0)
    assert "API_TOKEN was set to a secret" in without_token.err
