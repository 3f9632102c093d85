import pytest

from compatmatrix.config.freeze import read_freeze
from compatmatrix.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, python=None):
        (tmp_path / "freeze.txt").write_bytes(text.encode())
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


def test_markers_choose_between_versions(read):
    text = "a==1; python_version < '3.9'\na==2; python_version >= '3.9'"
    assert [read(text, python).pins for python in ("3.8", "3.12")] == [{"a": "1"}, {"a": "2"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a==1\nA==2", "line 2: a is 2 here and 1 on line 1"),
        ("a==1\na @ https://example.org/a.whl", "line 2: a is https"),
        *((f"a==1\n{line}", "line 2.*not a name==version") for line in ("b", "b>=1", "b==1.*")),
        ("Package Version\nnumpy 1.0", "line 1"),
        ("# nothing\n-e .", "no name==version pin"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)
