"""The `groups` key."""

import pytest
from packaging.requirements import Requirement

from compatmatrix.config.load import load_config
from compatmatrix.errors import UsageError
from compatmatrix.locking.resolver import inputs_digest
from compatmatrix.plan.planner import Host, Planner

GROUPS = """
[dependency-groups]
Unit_Test = ["pytest<9", { include-group = "base" }]
base = ["attrs"]
docs = ["sphinx; os_name == 'posix' or os_name == 'nt'", { include-group = "base" }]
"""


def cells(folder, matrix, pyproject=GROUPS, where="."):
    (folder / where).mkdir(exist_ok=True)
    (folder / where / "pyproject.toml").write_text(pyproject, encoding="utf-8")
    (folder / "compatmatrix.toml").write_text(f"[matrix.m]\n{matrix}")
    planner = Planner(load_config(folder / "compatmatrix.toml"), "m", Host("3.11", "linux"), None)
    return planner.cells(planner.product() if planner.has_product else [])


def test_a_group_of_the_project_brings_those_that_it_includes(tmp_path):
    (cell,) = cells(tmp_path, 'project = "lib[x]"\ngroups = "unit-test"', "\ufeff" + GROUPS, "lib")
    assert cell.spec.requirements == ("attrs", "pytest<9")


def test_a_rule_adds_a_group_and_so_has_a_lock_of_its_own(tmp_path):
    plain, ruled = cells(
        tmp_path,
        'axes.mode = { values = ["a", "b"], env = "MODE" }\n'
        'rules = [{ when = "mode==b", groups = ["base"] }]',
    )
    assert plain.spec.requirements == ("pytest",)
    assert ruled.spec.requirements == ("attrs", "pytest")
    assert plain.lock_name != ruled.lock_name


def test_an_edit_to_an_included_group_outdates_the_lock(tmp_path):
    def digest(pyproject):
        (cell,) = cells(tmp_path, 'cells = [{ label = "a", groups = "unit-test" }]', pyproject)
        return inputs_digest(cell.spec, [])

    assert digest(GROUPS) != digest(GROUPS.replace('"attrs"', '"attrs<24"'))
    assert digest(GROUPS) == digest(GROUPS.replace("sphinx", "mkdocs"))


def test_uvs_settings_for_groups_hold(tmp_path):
    settings = """
        [tool.uv]
        dev-dependencies = ["six"]
        dependency-groups.docs.requires-python = ">=3.12"
    """
    (cell,) = cells(tmp_path, 'groups = ["docs", "dev"]', GROUPS + settings)

    def names(python):
        lines = map(Requirement, cell.spec.requirements)
        machine = {"python_full_version": python}
        return {line.name for line in lines if not line.marker or line.marker.evaluate(machine)}

    assert names("3.11.2") == {"pytest", "six"}
    assert names("3.12.0") == {"pytest", "six", "sphinx", "attrs"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('tests = ["a"]', "no dependency group 'test'; did you mean 'tests'"),
        ('test = [{ include-group = "gone" }]', "'gone' not found"),
        ('test = [{ include-group = "test" }]', "includes itself"),
        ('test = ["not a requirement"]', "'test' is not valid"),
        ('test = "pytest"', "rather than a list"),
        ("test = [", "not valid TOML"),
    ],
)
def test_a_bad_group_is_named(tmp_path, table, message):
    with pytest.raises(UsageError, match=f"matrix.m.groups: .*{message}"):
        cells(tmp_path, 'groups = ["test"]', f"[dependency-groups]\n{table}")
