"""Runs the locks that an answer rests on again, since a test may pass or fail by chance. Pure."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.diagnose.bisect.drift import Explanation, Pins
from compatmatrix.errors import NoVerdictError

RUNS = 2
RUNS_AFTER_A_FLUKE = 4


class Repeater(Protocol):
    def verdicts(self, pins: Pins, runs: int) -> list[Verdict]:
        """Return the verdict of each run of a probed lock, which is run until there are `runs`."""

    def overrule(self, pins: Pins, verdict: Verdict) -> None:
        """From now on, answer for this lock with a run that had this verdict."""

    def describe(self, pins: Pins) -> str:
        """Name a lock for the user."""


class Confirmer:
    """This class tolerates one fluke: a run that three others of the same lock contradict."""

    def __init__(self, repeater: Repeater, ends: Iterable[Pins]) -> None:
        self._repeater = repeater
        self._ends = list(ends)
        self._fluke: Pins | None = None
        self.note = ""
        """What the user should be told of the fluke."""

    def confirmed(self, search: Callable[[], Explanation]) -> Explanation:
        """Return an answer whose locks all repeat their verdicts, or raise NoVerdictError."""
        while True:
            fluke = self._fluke
            explanation = search()
            holds = all(self._holds(pins, verdict) for pins, verdict in _claims(explanation))
            # After a fluke, what was confirmed before it needs more runs too.
            if holds and fluke == self._fluke:
                return explanation

    def failed_by_chance(self, pins: Pins) -> bool:
        """Tell whether a lock that failed passes as a rule. Its verdict is then good."""
        return "good" in self._repeater.verdicts(pins, RUNS) and self._holds(pins, "good")

    def _holds(self, pins: Pins, claimed: Verdict) -> bool:
        runs = RUNS if self._fluke is None else RUNS_AFTER_A_FLUKE
        if set(self._repeater.verdicts(pins, runs)) == {claimed}:
            return True
        verdicts = self._repeater.verdicts(pins, RUNS_AFTER_A_FLUKE)
        usual, count = Counter(verdicts).most_common(1)[0]
        account = f"the runs of {self._repeater.describe(pins)} were {', '.join(verdicts)}"
        if pins == self._fluke and usual == claimed:
            return True
        loses_an_end = usual != claimed and pins in self._ends
        if self._fluke is not None or count < len(verdicts) - 1 or loses_an_end:
            raise NoVerdictError(
                f"the tests are flaky, so no release can be blamed: {account}. Make them steady, "
                "or name steady ones after --"
            )
        self._fluke = pins
        self.note = f"the tests may be flaky: {account}, and it was taken as {usual}"
        self._repeater.overrule(pins, usual)
        return usual == claimed


def _claims(explanation: Explanation) -> list[tuple[Pins, Verdict]]:
    claims: list[tuple[Pins, Verdict]] = []
    for suspect in explanation.suspects:
        claims += [(suspect.bad, "bad"), (suspect.good, "good")]
    if explanation.cured is not None:
        claims.append((explanation.cured, "good"))
    return claims
