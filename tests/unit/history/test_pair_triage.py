"""Triage, `diff`, `--failed` and `--where` on made-up records of pairs."""

import pytest
from msgspec.structs import replace
from support.sample_pairs import fails_if, pair, producer
from support.sample_runs import cell, record, result

from compatmatrix.history.diff import MeasurementChange, Move, diff
from compatmatrix.history.merge import Part, merge
from compatmatrix.history.still_red import to_repeat
from compatmatrix.history.store import unfinished
from compatmatrix.history.triage import moved, triage
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.show import select_recorded, show
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import Planned, Run, Shard


def run_of(*cells, **fields):
    return Run(run="r", cells=cells, platform="linux-x86_64", **fields)


def square(breaks, **options):
    makers = [producer("1", {"dep": "1"}), producer("2", {"dep": "5"})]
    pairs = [
        pair(maker, reader, fails_if(breaks(maker.axes["writer"], reader)), **options)
        for reader in "12"
        for maker in makers
    ]
    return [*makers, *pairs]


@pytest.mark.parametrize("label", [(), ("x" * 128,), ("x" * 135,), ("x" * 300,)])
@pytest.mark.parametrize(
    ("breaks", "side", "common"),
    [
        (lambda writer, reader: writer == "2", "producer", ("export.writer 2", "export.dep 5")),
        (lambda writer, reader: reader == "1", "consumer", ("reader 1",)),
        (lambda writer, reader: writer > reader, "both", ("reader 1", "export.writer 2")),
        (lambda writer, reader: True, None, ()),
    ],
)
def test_the_side_that_a_fault_follows_also_where_ids_are_cut_short(breaks, side, common, label):
    (lead,) = triage(run_of(*square(breaks, label=label)), None)
    assert (lead.side, lead.common) == (side, common)


def test_no_side_is_named_where_both_differ_from_every_green_pair():
    one, two = producer("1"), producer("2")
    (lead,) = triage(run_of(one, two, pair(one, "1"), pair(two, "2", fails_if(True))), None)
    assert lead.side is None


def test_a_pair_that_never_tried_the_artifact_clears_neither_side():
    makers = [producer("1", a="passed", b="known-bug"), producer("2", a="passed", b="passed")]
    makers.append(producer("3", b="known-bug"))
    pairs = [pair(maker, "1", lambda name: fails_if(name == "b")(name)) for maker in makers]
    (lead,) = triage(run_of(*makers, *pairs), None)
    assert (lead.side, lead.common) == (None, ())


def test_one_error_in_a_plain_cell_and_in_a_pair_is_two_causes():
    cells = [cell("1", "failed"), *square(lambda writer, reader: reader == "1")]
    assert [lead.side for lead in triage(run_of(*cells), None)] == ["consumer", None]


def test_a_short_name_is_not_listed_beside_its_distribution():
    aliases = {"tf": ["tf-cpu", "tf"]}
    old, new = (pair(producer("1", {"tf-cpu": tf}), "1", aliases=aliases) for tf in "12")
    assert moved(old, new, aliases) == ["export.tf-cpu 1 -> 2"]


@pytest.mark.parametrize("others", [{}, {"b": "passed"}])
def test_pairs_without_a_verdict_are_listed_under_the_failure_of_the_first_producer(others):
    maker = producer("1", a="failed", **others)
    middle = pair(maker, "1", matrix="convert")
    pairs = [middle, pair(maker, "2", matrix="convert"), pair(middle, "1")]
    (lead,) = triage(run_of(maker, *pairs), None)
    assert list(lead.cause.cells) == [maker.id]
    assert lead.cause.blocked == [one.id for one in pairs]


def test_a_pair_with_a_failure_of_its_own_is_not_hidden_under_its_producer():
    maker = producer("1", a="failed", b="passed")
    leads = triage(run_of(maker, pair(maker, "1", fails_if(True))), None)
    assert [lead.cause.blocked for lead in leads] == [[], []]
    strict = pair(maker, "1")
    assert len(triage(run_of(replace(maker, allowed=True), strict), None)) == 2


def test_a_pair_whose_producer_is_not_in_the_report_points_to_it():
    maker = producer("1", a="failed")
    (lead,) = triage(run_of(pair(maker, "1"), pair(maker, "2")), None)
    assert (lead.command, lead.cause.stage) == (("show", maker.id), None)


def test_show_of_the_consumers_gives_the_failure_of_their_producer(tmp_path):
    maker = producer("1", a="failed")
    record(tmp_path, [maker, pair(maker, "1")])
    config = tmp_path / "compatmatrix.toml"
    config.write_text("[matrix.m]\n")
    shown = show(Invocation(config_path=str(config)), None, Selection(matrices=("serve",)))
    (cause,) = shown.document.triage
    assert (cause.cell, cause.blocked) == (maker.id, [pair(maker, "1").id])


def test_changes_since_the_last_pass_include_those_of_the_producer(tmp_path):
    record(tmp_path, [pair(producer("1", {"dep": "1"}), "1")])
    run, _, store = record(tmp_path, [pair(producer("1", {"dep": "2"}), "1", fails_if(True))])
    (lead,) = triage(run, store)
    assert (lead.changes, lead.new) == (("export.dep 1 -> 2",), True)


@pytest.mark.parametrize("others", [{}, {"b": "passed"}])
def test_a_failure_is_not_new_since_a_run_that_lacked_the_artifact(tmp_path, others):
    maker = producer("1", a="known-bug", **others)
    early = replace(maker, tests=(replace(maker.tests[0], produced=()), *maker.tests[1:]))
    record(tmp_path, [pair(early, "1")])
    run, _, store = record(tmp_path, [pair(producer("1", a="passed"), "1", fails_if(True))])
    assert triage(run, store)[0].new is None


def test_a_producer_that_was_not_resolved_has_lost_no_package():
    clash = replace(producer("1"), status="conflict", packages={}, tests=(), artifacts=())
    assert moved(pair(producer("1", {"dep": "1"}), "1"), pair(clash, "1"), {}) == []


def test_a_cell_that_stops_before_its_tests_has_not_lost_its_own_project():
    lock = "# A lock.\ndep==1\nlib==1\n"
    green = cell("1", packages={"lib": "1", "dep": "1", "greet": "1"}, lock=lock)
    stopped = cell("1", "error", stage="setup", lock="# A lock.\nlib==1\n")
    assert moved(green, stopped, {}) == ["dep 1 -> absent"]
    assert moved(stopped, green, {}) == ["dep absent -> 1"]
    assert moved(green, cell("1"), {}) == ["dep 1 -> absent", "greet 1 -> absent"]


def test_the_cell_of_a_missing_shard_has_no_stage_age_or_log(tmp_path):
    cells = [cell("1"), cell("2")]
    *_, store = record(tmp_path, cells)
    shard = Shard(1, 2, "", tuple(Planned(one.id, one.matrix, one.axes) for one in cells))
    merged = merge([Part("1.zip", run_of(cells[0], shard=shard, status="passed"))])
    (lead,) = triage(replace(merged, run="9"), store)
    assert (lead.cause.stage, lead.new, lead.common) == (None, None, ())
    assert lead.command == ("run", "m-lib2")


def test_failed_repeats_all_of_a_pair_that_lacked_an_unnamed_artifact():
    maker = producer("1", a="failed", b="passed")
    early = replace(maker, tests=(replace(maker.tests[0], produced=()), maker.tests[1]))
    assert to_repeat([(run_of(), pair(early, "1", fails_if(True)))]) == ()
    assert len(to_repeat([(run_of(), pair(maker, "1", fails_if(True)))])) == 2


def test_diff_has_the_producers_packages_and_keeps_measurements_apart():
    def one(dep, **measurements):
        return run_of(
            pair(producer("1", {"dep": dep}), "1", lambda _: {"measurements": measurements})
        )

    found = diff(one("1", ms=1, same=2, gone=3), one("1", ms=2, same=2))
    (test,) = one("1").cells[0].tests
    place = ("serve-reader1-from-export-writer1", test.id)
    assert found.measurements == [
        MeasurementChange(*place, "ms", 1, 2),
        MeasurementChange(*place, "gone", 3, None),
    ]
    assert (found.cells, found.unchanged) == ([], 1)
    assert diff(one("1"), one("2")).cells[0].packages == {"export.dep": Move("1", "2")}


def test_a_test_that_failed_before_it_measured_has_moved_no_measurement():
    green = cell("1", tests=[result("test_a", measurements={"ms": 1})])
    assert diff(run_of(green), run_of(cell("1", "failed"))).measurements == []


@pytest.mark.parametrize(
    ("condition", "readers"),
    [("export.dep>=5", ["1"]), ("export.writer==latest", ["1", "2"]), ("export.writer==2", ["1"])],
)
def test_where_reads_a_producers_packages_and_labels(condition, readers):
    old = producer("1", {"dep": "1"})
    new = replace(producer("2", {"dep": "5"}), axes={"writer": "latest"})
    never_ran = unfinished(
        Planned("x", "serve", {"reader": "2"}, new.id, {"export.writer": "latest"})
    )
    run = run_of(old, new, pair(old, "1"), pair(new, "1"), never_ran)
    chosen = select_recorded(run, Selection(where=(condition,)))
    assert [(one.producer, one.axes["reader"]) for one in chosen] == [(new.id, r) for r in readers]
