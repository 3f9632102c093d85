"""Confirms both ends of a search, and learns from them which failure is being traced."""

from collections.abc import Callable
from typing import NoReturn

import msgspec
from msgspec.structs import replace

from compatmatrix.diagnose.bisect.confirmation import Confirmer
from compatmatrix.diagnose.bisect.drift import Explanation, Pins
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.symptom import Symptom, hidden_tests, symptom_of
from compatmatrix.errors import NoVerdictError
from compatmatrix.results.record import CellResult


class End(msgspec.Struct, frozen=True):
    name: str
    """Such as "numpy 1.20.0"."""
    pins: Pins


class Ends(msgspec.Struct, frozen=True):
    good: End
    bad: End
    if_both_pass: str
    if_both_fail: str
    if_swapped: str
    """What to advise in each case."""


def between_ends(prober: CellProber, ends: Ends, search: Callable[[], Explanation]) -> Explanation:
    """Return the confirmed answer of a search.

    Raises NoVerdictError unless the good end passes and the bad end fails.
    """
    confirmer = Confirmer(prober, [ends.good.pins, ends.bad.pins])
    bad = _run_bad_end(prober, ends)
    ran = prober.select
    prober.run_only(prober.symptom.select)
    _confirm_good_end(prober, ends, bad, confirmer)
    prober.run_only(prober.symptom.select)
    # Where every test failed there is nothing to leave out, and no need to run the end again.
    nothing_left_out = {test.id for test in bad.tests} <= set(prober.symptom.tests)

    def with_enough_tests() -> Explanation:
        found = search()
        if nothing_left_out or prober.select == ran or prober.has_failed_alone(bad):
            return found
        if prober.probe(ends.bad.pins, ends.bad.pins) == "bad":
            return found
        prober.observer.note("the failing tests pass on their own; searching again with the others")
        prober.select = ran
        prober.run(ends.bad.pins)
        _confirm_good_end(prober, ends, bad, confirmer)
        return search()

    explanation = confirmer.confirmed(lambda: _without_yanked(prober, ends, with_enough_tests()))
    if confirmer.note:
        prober.caveats.append(confirmer.note)
    return explanation


def _without_yanked(prober: CellProber, ends: Ends, explanation: Explanation) -> Explanation:
    """Move each pin of the workaround that is yanked to the next release, if that passes too."""
    for package, version in explanation.held.items():
        catalogue = prober.catalogue(package)
        if explanation.cured is None or not catalogue.is_yanked(version):
            continue
        end = ends.good.pins.get(package, version)
        row = [*catalogue.between(version, end), end]
        if offered := next((one for one in row if not catalogue.is_yanked(one)), None):
            pins = prober.move(package, offered, explanation.cured, ends.good.pins)
            if pins is not None and prober.probe(pins, ends.bad.pins) == "good":
                held = {**explanation.held, package: offered}
                explanation = replace(explanation, held=held, cured=pins)
    return explanation


def _run_bad_end(prober: CellProber, ends: Ends) -> CellResult:
    pins = ends.bad.pins
    result = prober.run(pins)
    if prober.select != prober.job.select and not symptom_of(result) and result.stage == "test":
        # The recorded tests may have been renamed, or may fail only after others.
        prober.report(pins, result, "untestable" if result.status == "error" else "good")
        prober.select = prober.job.select
        result = prober.run(pins)
    if not symptom_of(result) and (hidden := hidden_tests(result)):
        prober.report(pins, result, "untestable")
        prober.observer.note("running the tests that known bugs skip")
        prober.cell.job = replace(prober.job, audit=True)
        prober.select = hidden
        result = prober.run(pins)
    if symptom := symptom_of(result):
        prober.symptom = symptom
        prober.report(pins, result, "bad")
        return result
    if result.status != "passed":
        prober.report(pins, result, "untestable")
        raise NoVerdictError(f"the bad end, {ends.bad.name}, could not be tested: {result.message}")
    prober.report(pins, result, "good")
    _refuse_passing_bad_end(prober, ends)


def _refuse_passing_bad_end(prober: CellProber, ends: Ends) -> NoReturn:
    """Run the good end too, to say whether the two may have been swapped."""
    result = prober.run(ends.good.pins)
    if result.status == "passed":
        prober.report(ends.good.pins, result, "good")
        raise NoVerdictError(
            f"both ends pass, {ends.good.name} and {ends.bad.name}, so there is no boundary to "
            f"find. {ends.if_both_pass}"
        )
    opening = f"the bad end, {ends.bad.name}, passes, and the good end, {ends.good.name},"
    if symptom_of(result) is None:
        prober.report(ends.good.pins, result, "untestable")
        raise NoVerdictError(f"{opening} could not be tested: {prober.message(result)}")
    prober.report(ends.good.pins, result, "bad")
    raise NoVerdictError(f"{opening} fails: {prober.message(result)}\n{ends.if_swapped}")


def _confirm_good_end(
    prober: CellProber, ends: Ends, bad: CellResult, confirmer: Confirmer
) -> None:
    result = prober.run(ends.good.pins)
    symptom: Symptom | None = prober.symptom.against(result, bad)
    verdict = "good" if symptom else prober.symptom.verdict(result, bad)
    prober.report(ends.good.pins, result, verdict)
    if verdict in ("bad", "different-error") and confirmer.failed_by_chance(ends.good.pins):
        symptom = prober.symptom.against(prober.result(ends.good.pins), bad)
    if symptom is None:
        opening = f"the good end, {ends.good.name},"
        error = prober.message(result)
        if verdict not in ("bad", "different-error"):
            raise NoVerdictError(f"{opening} could not be tested: {error}")
        how = "too" if verdict == "bad" else "with a different error"
        raise NoVerdictError(f"{opening} fails {how}: {error}\n{ends.if_both_fail}")
    if dropped := [test for test in prober.symptom.tests if test not in symptom.tests]:
        prober.observer.note(
            f"left out, as not passing at the good end either: {', '.join(dropped)}"
        )
    prober.symptom = symptom
