import random

import pytest
from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.history.merge import Part, merge
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import AxisPackage, Cell, EnvironmentSpec
from compatmatrix.plan.shards import by_environment, parse_shard, split
from compatmatrix.results.record import CellResult, Planned, Run, Shard


def cell(name, environment):
    spec = EnvironmentSpec("3.11", (AxisPackage("lib", f"=={environment}"),))
    return Cell(name, "m", {}, {}, {}, str(environment), spec, (), {}, (), False, ())


def ids(shards):
    return [sorted(cell.id for cell in shard) for shard in shards]


@pytest.mark.parametrize("seed", range(40))
def test_a_split_is_a_balanced_partition_of_environments_whatever_the_order(seed):
    rng = random.Random(seed)
    cells = [cell(f"c{n}", rng.randrange(15)) for n in range(rng.randint(1, 60))]
    durations = {c.id: rng.choice([0, rng.randint(1, 500)]) for c in cells}
    count = rng.randint(1, 20)
    shards = split(cells, count, durations)

    assert sorted(c.id for shard in shards for c in shard) == sorted(durations)
    assert sum(len(by_environment(shard)) for shard in shards) == len(by_environment(cells))
    assert sum(map(bool, shards)) == min(count, len(by_environment(cells)))
    assert ids(split(rng.sample(cells, len(cells)), count, durations)) == ids(shards)
    loads = [sum(durations[c.id] for c in shard) for shard in shards]
    longest = max(sum(durations[c.id] for c in group) for group in by_environment(cells))
    assert max(loads) - min(loads) <= longest


def test_a_new_cell_counts_as_the_median_one():
    cells = [cell(name, name) for name in ("a", "b", "c", "new")]
    durations = {"a": 100, "b": 60, "c": 10, "gone": 9000}
    assert ids(split(cells, 2, durations)) == [["a", "c"], ["b", "new"]]


def test_a_producer_weighs_as_much_as_it_and_its_pairs_do():
    producers = [cell(name, name) for name in "abc"]
    pairs = [replace(cell(f"from-{one.id}", "reader"), producer=one) for one in producers]
    durations = {"a": 1, "b": 9, "c": 8, "from-a": 100, "from-b": 1, "from-c": 1}
    shards = split([*producers, *pairs], 2, durations)
    assert ids(shards) == [["a", "from-a"], ["b", "c", "from-b", "from-c"]]


@pytest.mark.parametrize("text", ["", "1", "0/3", "4/3", "1/0", "-1/2", "a/b", "1/2/3", "1/99999"])
def test_bad_shards_are_refused(text):
    with pytest.raises(UsageError, match="is not I/N"):
        parse_shard(text)


def part(index, results, status="passed", locks=None, **changes):
    planned = tuple(Planned(name, "m", {"lib": name}) for name in "ab")
    shard = Shard(index, 3, "plan", planned, locks=locks or {})
    cells = tuple(CellResult(id=i, matrix="m", axes={}, status=s) for i, s in results.items())
    return Part(f"{index}.zip", Run(run="r", status=status, shard=shard, cells=cells, **changes))


FIRST, SECOND, EMPTY = part(1, {"a": "passed"}), part(2, {"b": "passed"}), part(3, {})


def test_cells_come_back_in_the_plans_order():
    run = merge([EMPTY, SECOND, FIRST])
    assert (run.status, run.shard, [cell.id for cell in run.cells]) == ("passed", None, ["a", "b"])


@pytest.mark.parametrize(
    ("parts", "status", "warning"),
    [
        ([FIRST, SECOND], "error", "shard 3/3 is missing"),
        ([EMPTY], "error", "2 shards are missing: 1/3, 2/3"),
        ([part(1, {"a": "failed"}, "failed"), EMPTY], "failed", "shard 2/3 is missing"),
        ([FIRST, part(2, {"b": "passed"}, "cancelled"), EMPTY], "error", "was interrupted"),
        ([FIRST, part(2, {"b": "cancelled"}, "running"), EMPTY], "error", "was interrupted"),
    ],
)
def test_a_gap_never_passes(parts, status, warning):
    run = merge(parts)
    assert run.status == status
    assert warning in run.warnings[0]


def test_a_cell_that_no_shard_ran_never_passes():
    assert merge([FIRST, part(2, {}), EMPTY]).status == "error"


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (FIRST, "both shard 1/3"),
        (part(2, {}, commit="abc"), r"different commits \(none and abc\)"),
        (part(2, {}, platform="darwin-arm64"), "different platforms"),
        (part(2, {}, version="9"), "different versions of compatmatrix"),
        (part(2, {"a": "passed"}), "does not fit the plan"),
        (part(2, {"z": "passed"}), "does not fit the plan"),
        (part(4, {}), "does not fit the plan"),
        (Part("all.zip", replace(SECOND.run, shard=None)), "all.zip is a whole run"),
    ],
)
def test_shards_that_do_not_belong_together_are_refused(other, message):
    with pytest.raises(UsageError, match=message):
        merge([FIRST, other])


@pytest.mark.parametrize(
    ("inputs", "version", "warnings"), [("same", "1", 0), ("same", "2", 1), ("by a rule", "2", 0)]
)
def test_a_consumer_that_two_shards_resolved_differently_is_named(inputs, version, warnings):
    def paired(shard, inputs, version):
        lock = Lock(python="3.11", platform="linux", inputs=inputs, pins={"lib": version})
        (result,) = shard.run.cells
        pair = replace(result, producer=f"before-{result.id}", lock=lock.text())
        return replace(shard, run=replace(shard.run, cells=(pair,)))

    run = merge([paired(FIRST, "same", "1"), paired(SECOND, inputs, version), EMPTY])
    assert (run.status, len(run.warnings)) == ("passed", warnings)
    assert all("a and b; commit the locks" in warning for warning in run.warnings)


def test_locks_are_compared_between_any_two_shards_that_had_them():
    second = part(2, {"b": "passed"}, locks={"x 1": "old"})
    assert merge([FIRST, second, part(3, {}, locks={"x 2": "new"})]).status == "passed"
    with pytest.raises(UsageError, match="locks of x differ"):
        merge([FIRST, second, part(3, {}, locks={"x 1": "new"})])
