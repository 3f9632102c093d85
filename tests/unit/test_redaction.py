"""What counts as a secret, and the shapes in which one gets printed."""

import base64
import json

import pytest

from compatmatrix.redaction import Redactor, is_secret, without_credentials

SECRET = "Zx81-qW/é'77kkPPmm+0099aaBBccDD"


@pytest.mark.parametrize(
    "printed",
    [
        SECRET,
        repr(SECRET),
        json.dumps(SECRET),
        SECRET.encode("unicode_escape").decode(),
        "Zx81-qW%2F%C3%A9%2777kkPPmm%2B0099aaBBccDD",
        f"assert '{SECRET[:12]}...{SECRET[-13:]}' == 'x'",
        f"{SECRET[:9]}\n[1,024 bytes left out]\n{SECRET[-9:]}",
    ],
)
def test_each_spelling_is_hidden(printed):
    hidden = Redactor({"HF_TOKEN": SECRET})(f"before {printed} after")
    assert "Zx81" not in hidden and "ccDD" not in hidden
    assert hidden.startswith("before ") and hidden.endswith(" after")


def test_a_key_of_several_lines_is_hidden_however_it_is_indented():
    key = "first0line0of0it\nsecond0line0of0it\n"
    assert "line" not in Redactor({"DEPLOY_KEY": key})("E  " + key.replace("\n", "\nE  "))


def test_a_password_in_an_address_is_hidden_wherever_it_shows():
    hide = Redactor(
        {"DB": "postgres://u:hunter%4022@db/x"}, ["https://tok123456@example.com/?sig=abcdefgh"]
    )
    header = base64.b64encode(b"u:hunter@22").decode()
    assert hide(f"hunter@22 tok123456 abcdefgh {header}") == "**** **** **** ****"
    assert (
        hide("at https://a:b@example.com/x?token=t&n=1")
        == "at https://****@example.com/x?token=****&n=1"
    )


def test_what_is_no_secret_stays(tmp_path):
    variables = {"PWD": "/not/there", "SSH_AUTH_SOCK": str(tmp_path), "USE_AUTH": "true"}
    variables |= {"TOKENIZERS_PARALLELISM": "disabled", "KEYBOARD": "qwerty"}
    text = " ".join([*variables.values(), "git+ssh://git@example.com/a.git@main"])
    assert Redactor(variables)(text) == without_credentials(text) == text
    assert not is_secret("PWD", "/home") and is_secret("MYSQL_PWD", "x")


@pytest.mark.parametrize(
    ("argv", "shown"),
    [
        (["--api-key=abc", "tests"], ["--api-key=****", "tests"]),
        (["--db-password", "abc", "tests"], ["--db-password", "****", "tests"]),
        (["env", "HF_TOKEN=abc", "make"], ["env", "HF_TOKEN=****", "make"]),
        (["-H", "Authorization: Bearer abc"], ["-H", "Authorization: ****"]),
    ],
)
def test_a_secret_that_is_only_in_a_command_is_hidden(argv, shown):
    assert Redactor({}).command(argv) == shown


def test_a_command_without_secrets_stays():
    argv = ["auth", "helper", "--keyring-provider", "subprocess", "--no-auth", "-k", "token"]
    argv += ["tests/test_auth.py::test_key", "--tokenizer=bert"]
    assert Redactor({}).command(argv) == argv


def test_only_the_parameters_of_a_test_id_change():
    hide = Redactor({"PASSWORD": "postgres"})
    assert (
        hide.test_id("test_postgres.py::test_a[postgres-1]") == "test_postgres.py::test_a[****-1]"
    )
