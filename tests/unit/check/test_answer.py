"""From cells to verdicts, remedies and the first screen."""

import io

import pytest
from msgspec.structs import replace
from support.onnx_models import settings_for

from compatmatrix.check.answer import Checked, Release
from compatmatrix.check.doubts import doubts
from compatmatrix.check.investigation import Investigated
from compatmatrix.check.known_bugs import matching_bug
from compatmatrix.check.latency import with_slower_marked
from compatmatrix.check.verdicts import release_of, with_other_releases
from compatmatrix.check.view import print_check, ranges
from compatmatrix.config.load import load_config
from compatmatrix.modelcheck.timing import milliseconds
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import CellResult, Failure, TestResult
from compatmatrix.shipped_files import shipped_folder

PRODUCER = CellResult(id="reference", matrix="reference", axes={}, status="passed")
REFUSAL = (
    "Fail: [ONNXRuntimeError] : 1 : FAIL : Load model from /a b/m.onnx failed:/src/model.cc:149 "
    "onnxruntime::Model::Model(const PathString&) Unsupported model IR version: 10, max is 9"
)


def cell(*tests, status="failed", version="1.17.3"):
    versions = {"onnxruntime": version}
    return CellResult(
        id="c", matrix="check", axes=versions, packages=versions, status=status, tests=tests
    )


def red(stage, message="Error: it broke", outcome="failed", **more):
    return TestResult(
        "t", outcome, stage=stage, message=message, failures=(Failure(message),), **more
    )


def release(version, verdict="works", **more):
    return Release(runtime="onnxruntime", version=version, cell=version, verdict=verdict, **more)


@pytest.mark.parametrize(
    ("test", "verdict", "reason"),
    [
        (red("load", REFUSAL), "refused", "Unsupported model IR version: 10, max is 9"),
        (red("run"), "failed", "Error: it broke"),
        (red("compare", "WrongOutputError: y is off"), "wrong", "y is off"),
        (red("load", "died of SIGSEGV", "crashed"), "crashed", "died of SIGSEGV"),
        (red("run", "went over", "timeout"), "hung", "went over"),
        (red(None), "not-tested", "Error: it broke"),
    ],
)
def test_a_red_cells_verdict(test, verdict, reason):
    found = release_of(cell(test), PRODUCER, {"onnxruntime": "onnx"})
    assert (found.verdict, found.reason) == (verdict, reason)


OF_OPENVINO = """\
RuntimeError: Exception from src/core.cpp:84:
Check 'false' failed at src/unconverted_ops_report.cpp:150:
FrontEnd API failed with OpConversionFailure:
Model wasn't fully converted."""
NO_RULE = "\nSummary:\n-- No conversion rule found for operations: Det-17"
BAD_MODE = """ Failed operations detailed log:
-- Resize-17 with a message:
Check '(false)' failed at src/op/resize.cpp:88:
While validating ONNX node '<Node(Resize): y>':
this mode is not supported

Summary:
-- Conversion is failed for: Resize-17"""
OF_TVM = """\
ValueError: the RHS metadata[0]
# Metadata omitted. Use show_meta=True in script() method to show it. has shape R.shape([5, 5])"""


@pytest.mark.parametrize(
    ("runtime", "message", "reason"),
    [
        ("openvino", OF_OPENVINO + NO_RULE, "No conversion rule found for operations: Det-17"),
        ("openvino", OF_OPENVINO + BAD_MODE, "Resize-17: this mode is not supported"),
        ("tvm", OF_TVM, "ValueError: the RHS metadata[0] has shape R.shape([5, 5])"),
    ],
)
def test_the_reason_is_the_line_that_names_the_cause(runtime, message, reason):
    failed = replace(cell(red("load", message)), axes={runtime: "1.0"})
    assert release_of(failed, PRODUCER, {runtime: "onnx"}).reason == reason


@pytest.mark.parametrize(
    ("stage", "verdict"), [("convert", "not-converted"), ("load", "not-tested")]
)
def test_a_fault_of_the_producer_is_not_the_runtimes(stage, verdict):
    producer = replace(PRODUCER, tests=(red(stage, produced=("onnx",)),))
    assert release_of(cell(status="error"), producer, {"onnxruntime": "onnx"}).verdict == verdict


def test_a_known_bug_needs_its_versions_and_its_error():
    shipped = load_config(shipped_folder() / "compatmatrix.toml")

    def named(test, version):
        return matching_bug(shipped, cell(test, version=version), PRODUCER, test, None)

    assert named(red("load", REFUSAL), "1.17.3") == "onnxruntime-ir10"
    assert named(red("load", REFUSAL), "1.20.1") is None
    assert named(red("load"), "1.17.3") is None


def test_a_known_bug_may_have_a_condition_on_any_shipped_producer():
    shipped = load_config(shipped_folder() / "compatmatrix.toml")
    test = red("compare", "y is float32 [2, 4, 5, 3], not float32 [2, 7, 8, 3]")

    def named(keras):
        facts = {"reference.keras": keras, "reference.platform": "linux"}
        pair = replace(cell(test), producer_facts=facts)
        return matching_bug(shipped, pair, PRODUCER, test, None)

    assert (named("3.16.0"), named("3.7.0")) == ("keras-randomcrop-inference", None)


def test_a_range_claims_no_release_that_was_not_checked():
    versions = ["1.15.1", "1.16.3", "1.17.3", "1.19.2", "1.20.1", "2.21.0"]
    assert ranges(versions) == "1.15.1 to 1.17.3, 1.19.2, 1.20.1, 2.21.0"


def slower(alone, first=(10, 30, 11)):
    releases = [release(f"1.{n}", latency_ms=time) for n, time in enumerate(first)]
    timings = {version: iter(times) for version, times in alone.items()}
    marked, _ = with_slower_marked(releases, lambda timed: next(timings[timed.version]))
    return {found.version: found.slower_than for found in marked if found.slower_than}


def test_slower_only_if_every_run_alone_agrees():
    assert slower({"1.0": [10, 10, 10], "1.1": [20, 19, 21]}) == {"1.1": "1.0"}
    assert slower({"1.0": [10, 10, 10], "1.1": [20, 19, 11]}) == {}
    assert slower({"1.0": [10], "1.1": [10]}) == {}
    assert slower({}, first=(0.01, 0.5)) == {}


def test_a_release_that_is_called_slower_never_has_the_lower_figure():
    bases = iter([10, 10, 10, 50])
    releases = [release("1.0", latency_ms=5), *(release(f"2.{n}", latency_ms=9) for n in range(4))]
    marked, _ = with_slower_marked(releases, lambda r: next(bases) if r.version == "1.0" else 20)
    assert [found.latency_ms for found in marked] == [10, 20, 20, 20, 20]


@pytest.mark.parametrize(("processor", "figure"), [(0.004, 2), (0.1, 20), (0, 20)])
def test_time_spent_waiting_for_a_core_is_no_latency(monkeypatch, processor, figure):
    monkeypatch.setattr("time.perf_counter", iter([0, 0.02, 1, 1.03]).__next__)
    monkeypatch.setattr("time.process_time", iter([0, processor]).__next__)
    found = milliseconds(lambda: None, seconds=0.03, at_least=1)
    monkeypatch.undo()
    assert found == figure


def test_second_timings_start_with_the_slowest_and_end_when_time_is_up(monkeypatch):
    taken = []
    monkeypatch.setattr("time.monotonic", lambda: 10 * len(taken))

    def time_alone(timed):
        taken.append(timed)
        return timed.latency_ms

    releases = [release(f"1.{n}", latency_ms=10 + 10 * n) for n in range(6)]
    marked, left_out = with_slower_marked(releases, time_alone)
    assert [found.version for found in marked if found.slower_than] == ["1.3", "1.4", "1.5"]
    assert [found.version for found in left_out] == ["1.2", "1.1"]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"format": "keras"}, "points to the conversion and not to the runtime"),
        ({"expected": "y.npz"}, "points to --expected and not to the runtime"),
        ({}, "no operator is blamed in onnxruntime 1.1, since the fault did not show again"),
    ],
)
def test_a_fault_that_does_not_recur_is_put_down_only_to_what_the_check_has(options, note):
    found = Investigated("1.1", did_not_recur=True, agrees_with="the evaluator")
    (only,) = doubts([release("1.1", "wrong")], [found], "Keras", settings_for("m", **options))
    assert note in only


def test_the_first_screen():
    wrong = [release(f"1.{n}.0", "wrong", reason=f"off by {n} \x1b[2J") for n in (2, 3, 4)]
    releases = [release("1.1.0", latency_ms=1.234), *wrong, release("1.5.0", latency_ms=1234)]
    checked = Checked(
        run="r",
        model="m.onnx",
        reference="the evaluator",
        releases=with_other_releases(releases),
        notes=["mind this"],
        converted={},
    )
    stream = io.StringIO()
    print_check(Printer(stream), checked)
    assert stream.getvalue().splitlines()[:12] == [
        "m.onnx, against the evaluator",
        "",
        "Works on onnxruntime 1.1.0, 1.5.0",
        "",
        "Gives wrong numbers in onnxruntime 1.2.0 to 1.4.0",
        "  why         off by 4 \\x1b[2J",
        "  remedy      use onnxruntime 1.1.0 or 1.5.0 (verified)",
        "",
        "Milliseconds a run, in one thread",
        "  onnxruntime 1.1.0: 1.2, 1.5.0: 1,234",
        "",
        "note: mind this",
    ]
