"""Which pytest a cell gets under a lowest resolution."""

import pytest
from support.index import write_wheel


@pytest.mark.parametrize(
    ("line", "expected"), [("pytest<7; os_name != 'none'", "6.0"), ("pytest>=5", "5.0")]
)
def test_pytest_is_at_its_lowest_only_where_it_has_a_lower_bound(
    project, index, tmp_path, line, expected
):
    for version in ("2.0", "5.0", "6.0"):
        index.publish(write_wheel(tmp_path, "pytest", version, {}))
    project.matrix(f'resolution = "lowest-direct"\ndeps = ["{line}"]')
    project.cli("lock", code=0)
    (lock,) = project.root.glob("locks/m/*/m.txt")
    assert f"pytest=={expected}" in lock.read_text()
