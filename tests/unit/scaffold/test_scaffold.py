"""The decisions behind `init`, without uv or tox."""

import pytest

from compatmatrix.errors import UsageError
from compatmatrix.scaffold import dependencies, layout


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2", ">=0.2,<0.3"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("~1", ">=1,<2"),
        ("~=1.2", "~=1.2"),
        (">= 1.2, < 1.5", ">=1.2,<1.5"),
        ("1.2.*", "==1.2.*"),
        ("~2.7 || ^3.6", ">=3.6,<4"),
        ("*", ""),
    ],
)
def test_poetry_constraints(poetry, standard):
    assert dependencies.poetry_specifier(poetry) == standard


def test_groups():
    poetry = {"a": "^1", "b": {"version": "2.0", "extras": ["x"], "python": "<3.11"}}
    pyproject = {"tool": {"poetry": {"group": {"Test": {"dependencies": poetry}}}}}
    expected = ["a>=1,<2", "b[x]==2.0 ; python_version < '3.11'"]
    assert dependencies.groups_of(pyproject) == {"test": expected}
    with pytest.raises(UsageError, match="includes itself"):
        dependencies.groups_of({"dependency-groups": {"a": [{"include-group": "a"}]}})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pytest.ini": "[pytest]\ntestpaths = qa", "qa/x.py": "", "tests/test_a.py": ""}, ["qa"]),
        ({"test/check.py": ""}, ["test"]),
        ({"test_a.py": "", "pkg/tests/test_b.py": ""}, ["test_a.py", "pkg/tests"]),
        ({"env/pyvenv.cfg": "", "env/lib/test_a.py": ""}, []),
    ],
)
def test_finding_tests(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert layout.find_tests(tmp_path) == expected
