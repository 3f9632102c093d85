import pytest

from compatmatrix.config.freeze import read_freeze
from compatmatrix.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, python=None, encoding="utf-8"):
        (tmp_path / "freeze.txt").write_bytes(text.encode(encoding))
        return read_freeze(tmp_path / "freeze.txt", python)

    return write_and_read


def test_a_freeze_as_users_save_it(read):
    lines = [
        "\ufeffUsing Python 3.11.2 environment at: .venv",
        "# a comment",
        "TensorFlow==2.15.1  # via me",
        "ml_dtypes==0.3.2 \\",
        "    --hash=sha256:abc",
        "torch==2.3.0+cpu",
        "odd===1.0-custom",
        "tool @ git+https://example.org/tool@abc",
        "numpy @ file:///croot/numpy_1/work",
        "-e git+https://me:secret@example.org/x#egg=x",
        "--no-index",
        "ML.dtypes==0.3.2.0",
    ]
    freeze = read("\r\n".join(lines))
    assert freeze.pins == {
        "tensorflow": "2.15.1",
        "ml-dtypes": "0.3.2",
        "torch": "2.3.0+cpu",
        "odd": "1.0-custom",
    }
    assert freeze.urls == {"tool": "git+https://example.org/tool@abc"}
    assert freeze.skipped == [lines[8], "-e git+https://example.org/x#egg=x", "--no-index"]


TABLE = "Package   Version\n--------- -------\nml_dtypes 0.3.2\nnumpy     1.26.4\n"
PINS = "ml_dtypes==0.3.2\nnumpy==1.26.4\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        PINS,
        TABLE,
        TABLE.replace(" ", "\N{NO-BREAK SPACE}"),
        TABLE.replace("Version", "Version Location").replace(".4", ".4 /a b/site-packages pip"),
        f"```text\n{PINS}```",
        "> ml_dtypes==0.3.2\n>\n>    numpy==1.26.4",
        "\x1b[1mml_dtypes\x1b[0m==0.3.2\n* numpy==1.26.4",
        "# Name Version Build Channel\nml-dtypes 0.3.2 pypi_0 pypi\nnumpy 1.26.4 py311_0",
        "ml-dtypes=0.3.2=pypi_0\nnumpy=1.26.4=py311_0",
        '[{"name": "ml_dtypes", "version": "0.3.2"}, {"name": "numpy", "version": "1.26.4"}]',
    ],
)
def test_every_shape_of_list_gives_the_same_pins(read, text, encoding):
    freeze = read(text.replace("\n", "\r\n"), encoding=encoding)
    assert freeze.pins == {"ml-dtypes": "0.3.2", "numpy": "1.26.4"}
    assert freeze.skipped == []


@pytest.mark.parametrize(
    "line",
    [
        "$ pip freeze",
        "(venv) me@box:~/work$ python -m pip list",
        "me@box work % pip list",
        "me@box:~$ pip freeze",
        "PS C:\\work> pip freeze",
        "!pip list --format=freeze",
        "pip freeze",
        "Here is what I have:",
        "<details>",
        "[notice] A new release of pip is available: 23.0 -> 24.0",
        "python==3.11.2",
        "me@box:~$",
        "pkg-resources==0.0.0",
        "pkg_resources==0.0.0",
        "distro-info==0.23ubuntu1",
    ],
)
def test_what_is_no_package_is_left_out_and_named(read, line):
    freeze = read(f"{line}\n{TABLE}")
    assert (freeze.pins, freeze.urls) == ({"ml-dtypes": "0.3.2", "numpy": "1.26.4"}, {})
    assert freeze.skipped == [line]


@pytest.mark.parametrize(
    "text",
    [
        f"{TABLE}My_App 1.0  C:\\my work\\app",
        f"{TABLE}My_App 1.0  /work/app  /venv/lib/site-packages  pip",
        f"{PINS}My_App @ file:///croot/app/work",
        f"{PINS}-e git+https://example.org/app@1234#egg=My_App",
        PINS + '[{"name": "My_App", "version": "1.0", "editable_project_location": "/app"}]',
    ],
)
def test_the_users_own_project_is_never_a_pin_that_a_namesake_could_meet(read, text):
    freeze = read(text)
    assert (freeze.pins, freeze.urls) == ({"ml-dtypes": "0.3.2", "numpy": "1.26.4"}, {})
    assert freeze.local == ["my-app"]


def test_markers_choose_between_versions(read):
    text = "a==1; python_version < '3.9'\na==2; python_version >= '3.9'"
    assert [read(text, python).pins for python in ("3.8", "3.12")] == [{"a": "1"}, {"a": "2"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a==1\nA==2", "line 2: a is 2 here and 1 on line 1"),
        ("a==1\na @ https://example.org/a.whl", "line 2: a is https"),
        *((f"a==1\n{line}", "line 2.*not a name==version") for line in ("b", "b>=1", "b==1.*")),
        ("a==1\nb==1.0 c==2.0", "line 2.*not a name==version"),
        ("a==1\nb==", "line 2.*not a name==version"),
        ("# nothing\n-e .", "no name==version pin"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)
