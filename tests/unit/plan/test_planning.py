"""Axes, explicit cells and rules, as cells with ids; and selecting among them."""

import random
import re

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.errors import UsageError
from compatmatrix.plan.ids import cell_id
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.plan.selection import Selection, select


@pytest.fixture
def plan(tmp_path):
    def cells(text):
        (tmp_path / "compatmatrix.toml").write_text(f"[matrix.m]\n{text}")
        config = load_config(tmp_path / "compatmatrix.toml")
        planner = Planner(config, "m", Host("3.11", "linux"), ask=None)
        found = planner.cells(planner.product() if planner.has_product else [])
        cells.warnings = planner.idle_rules()
        return {cell.id: cell for cell in found}

    return cells


def test_ids_do_not_depend_on_order_spelling_or_other_values(plan):
    first = plan('axes = { numpy = ["1.26"], python = ["3.11"], ml_dtypes = ["none"] }')
    second = plan('axes = { ML-dtypes = ["0.5", "none"], python = "3.11", NumPy = "1.26" }')
    assert list(first) == ["m-py3.11-ml-dtypes_none-numpy1.26"]
    assert all(second[i] == first[i] for i in first)


def test_ids_are_safe_and_distinct_for_any_label():
    rng = random.Random(0)
    labels = {
        "".join(rng.choices("a1./\\ $*'é\n-:", k=rng.choice([1, 3, 300]))) for _ in range(3000)
    }
    ids = {cell_id(["m"], [("mode", label)]) for label in labels}
    assert len(ids) == len(labels)
    assert all(re.fullmatch(r"[A-Za-z0-9._+-]{1,160}(?<!\.)", text) for text in ids)


def test_cells_that_differ_only_in_a_variable_share_a_lock(plan):
    cells = plan("""
        axes = { lib = ["1"], opset = { values = ["13", "15", "17"], env = "OPSET" } }
        rules = [{ when = "opset>=17", deps = "extra" }]
    """).values()
    assert [cell.env for cell in cells] == [{"OPSET": n} for n in ("13", "15", "17")]
    assert [cell.lock_name for cell in cells] == ["m-lib1", "m-lib1", "m-lib1-opset17"]


def test_explicit_cells_cross_the_axes_that_they_leave_out(plan):
    cells = plan("""
        axes.opset = { values = ["13", "15"], env = "OPSET" }
        cells = [{ label = "old", lib = "1" }, { lib = "2", opset = "18" }]
    """)
    assert list(cells) == ["m-old-opset13", "m-old-opset15", "m-lib2-opset18"]
    assert [want.requirement() for want in cells["m-lib2-opset18"].spec.axis_packages] == [
        "lib==2.*"
    ]


def test_an_explicit_cell_amends_its_twin_in_the_product(plan):
    cells = plan(
        'axes.lib = ["1", "2"]\ncells = [{ lib = "2", allow-failure = true }, { lib = "3" }]'
    )
    assert {i: c.allow_failure for i, c in cells.items()} == {
        "m-lib1": False,
        "m-lib2": True,
        "m-lib3": False,
    }


@pytest.mark.parametrize(
    "text",
    [
        'cells = [{ label = "x", lib = "1" }, { label = "x", lib = "2" }]',
        'axes.mode = { values = ["fast", "Fast"], env = "MODE" }',
        'axes = { a = { values = ["x", "x-b_y"], env = "A" }, b = { values = ["y-b_z", "z"], env = "B" } }',
    ],
)
def test_two_cells_never_share_an_id(plan, text):
    with pytest.raises(UsageError, match="two different cells"):
        plan(text)


def test_rules_exclude_and_add_up_and_the_last_one_wins(plan):
    cells = plan("""
        env.A = "matrix"
        axes = { a = ["1", "2"], b = ["1", "none"] }
        rules = [
          { when = ["a<2", "b"], exclude = true },
          { when = "a>=2", deps = "x", env.A = "first", as-of = 2020-01-01, reason = "one" },
          { when = "b<2", deps = "y", env.A = "second", force = "z==1", reason = "two" },
        ]
    """)
    assert list(cells) == ["m-a1-b_none", "m-a2-b1", "m-a2-b_none"]
    both, neither = cells["m-a2-b1"], cells["m-a1-b_none"]
    assert (both.env, both.reasons) == ({"A": "second"}, ("one", "two"))
    assert (both.spec.requirements, both.spec.force) == (("pytest", "x", "y"), ("z==1",))
    assert (both.spec.as_of, neither.spec.as_of) == ("2020-01-01", None)
    assert (neither.env, neither.spec.excludes) == ({"A": "matrix"}, ("b",))
    assert plan.warnings == []


def test_only_a_rule_that_matches_nowhere_warns(plan):
    plan("""
        axes.a = ["1", "2"]
        rules = [{ when = "a>2" }, { when = "platform==darwin" }, { when = "a==2" }]
    """)
    assert plan.warnings == ["matrix.m.rules[0] matches no cell: a>2"]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(ids=("m-numpy1.2",)), ["m-numpy1.2"]),
        (Selection(ids=("26", "*2.0")), ["m-numpy1.26", "m-numpy2.0"]),
        (Selection(where=("NumPy>=1.3", "numpy<2")), ["m-numpy1.26"]),
        (Selection(ids=("numpy1",)), "is part of 2 cell ids"),
        (Selection(ids=("26", "nunpy2.0")), "did you mean 'numpy2.0'"),
        (Selection(where=("nunpy<2",)), "did you mean 'numpy'"),
        (Selection(where=("numpy=2",)), "not a condition"),
        (Selection(where=("numpy>3",)), "no cell matches numpy>3"),
    ],
)
def test_selection(plan, selection, expected):
    cells = list(plan('axes.numpy = ["1.2", "1.26", "2.0"]').values())
    if isinstance(expected, str):
        with pytest.raises(UsageError, match=expected):
            select(cells, selection, lambda cell: [cell.facts])
    else:
        assert [c.id for c in select(cells, selection, lambda cell: [cell.facts])] == expected
