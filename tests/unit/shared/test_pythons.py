"""Free-threaded CPython and PyPy, in names, conditions, wheel tags and tox's terms."""

import pytest

from compatmatrix.config import values
from compatmatrix.exports.tox_names import environment_names
from compatmatrix.indexes.release_files import File
from compatmatrix.plan.axes import oldest_first
from compatmatrix.plan.ids import cell_id
from compatmatrix.shared.conditions import holds
from compatmatrix.shared.pythons import is_instance

PYTHONS = ["3.9.18", "pypy3.9.19", "3.13.1", "3.13.1t"]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("python==3.13", ["3.13.1", "3.13.1t"]),
        ("python<3.10", ["3.9.18", "pypy3.9.19"]),
        ("python==3.9.*", ["3.9.18", "pypy3.9.19"]),
        ("python~=3.13.0", ["3.13.1", "3.13.1t"]),
        ("python==3.13t", ["3.13.1t"]),
        ("python==3.13.2t", []),
        ("python==3.13,!=3.13t", ["3.13.1"]),
        ("python==pypy3.9", ["pypy3.9.19"]),
        ("python==PyPy", ["pypy3.9.19"]),
        ("python!=pypy,!=free-threaded", ["3.9.18", "3.13.1"]),
    ],
)
def test_a_condition_sees_the_version_and_the_kind(condition, expected):
    assert [name for name in PYTHONS if holds([condition], {"python": name})] == expected
    of_producer = [{"export.platform": "linux", "export.python": name} for name in PYTHONS]
    found = [facts for facts in of_producer if holds([f"export.{condition}"], facts)]
    assert [facts["export.python"] for facts in found] == expected


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("3.13", ["3.13.1"]), ("3.13t", ["3.13.1t"]), ("pypy3.9", ["pypy3.9.19"]), ("3.1", [])],
)
def test_no_kind_stands_in_for_another(wanted, expected):
    assert [name for name in PYTHONS if is_instance(name, wanted)] == expected


@pytest.mark.parametrize("text", ["pypy", "pypy3", "pypy2.7", "3.12t", "pypy3.13t", "3.13tt", "t"])
def test_a_name_that_is_no_python_is_refused(text):
    with pytest.raises(ValueError, match=repr(text)):
        values.python_version(text)


@pytest.mark.parametrize("text", ["python==pypy3", "python>=3.13t"])
def test_a_condition_that_could_never_hold_is_refused(text):
    with pytest.raises(ValueError, match="version"):
        values.condition(text)


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("py3-none-any", PYTHONS),
        ("cp313-cp313-win_amd64", ["3.13.1"]),
        ("cp313-cp313t-win_amd64", ["3.13.1t"]),
        ("cp38-abi3-win_amd64", ["3.9.18", "3.13.1"]),
        ("pp39-pypy39_pp73-win_amd64", ["pypy3.9.19"]),
        ("pp39-pypy39_pp73-win32", []),
        ("pp310-pypy310_pp73-win_amd64", []),
    ],
)
def test_each_kind_has_wheels_of_its_own(tag, expected):
    wheel = File(f"lib-1-{tag}.whl", requires_python=">=3.9")
    assert [name for name in PYTHONS if wheel.suits(name, "win32-x86_64")] == expected


def test_ids_and_order():
    ids = {cell_id(["m"], [("python", name)]): name for name in ("3.13t", "pypy3.9")}
    assert list(ids) == ["m-py3.13t", "m-pypy3.9"]
    assert list(environment_names(ids).values()) == list(ids)
    assert environment_names({"m-py3.13": "3.13t"}) == {"m-py3.13": "m_py3.13"}
    assert oldest_first(["3.14", "3.13t", "pypy3.9"]) == ["pypy3.9", "3.13t", "3.14"]
