"""The search for the lowest releases that pass: each alone, then all together. Pure."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec
from packaging.version import Version

from compatmatrix.diagnose.bisect.boundary import Verdict, find_boundary
from compatmatrix.diagnose.bisect.drift import Pins
from compatmatrix.diagnose.bounds.answer import Failing
from compatmatrix.diagnose.bounds.declared import Declared, strictest


class Trial(msgspec.Struct, frozen=True):
    verdict: Verdict
    pins: Pins = {}
    message: str = ""


class Trier(Protocol):
    """One cell, whose tests pass with the `newest` releases."""

    cell_id: str
    python: str
    newest: Pins

    def resolve(self, fixed: Pins) -> Pins | str:
        """Return the newest pins that go with `fixed`, or the reason why there are none."""

    def run(self, pins: Pins) -> Trial: ...

    def confirm(self, failed: Trial) -> None:
        """Raise NoVerdictError unless the tests fail a second time."""


class Raised(msgspec.Struct, frozen=True):
    """A release that passes, and the nearest one below it that was seen to fail."""

    version: str
    failing: Failing


class CellSearch:
    """The search in one cell. Each `run` goes on from what the earlier ones found."""

    def __init__(
        self, trier: Trier, lines: Sequence[Declared], releases: Mapping[str, Mapping[str, str]]
    ) -> None:
        """`lines` are the requirements that hold in the cell.

        `releases` has each package's releases from its bound to the newest. With each stands the
        reason to pass it over, or the empty string.
        """
        self.trier = trier
        self.lines = lines
        self.bounds = {
            package: strictest(line for line in lines if line.package == package)
            for package in releases
        }
        self.obstacles = {package: dict(row) for package, row in releases.items()}
        self.rows = {
            package: [version for version, obstacle in row.items() if not obstacle]
            for package, row in releases.items()
        }
        """The releases that may yet be the lowest to pass, oldest first."""
        self.lowest: dict[str, str] = {}
        """The lowest release of each package that was seen to pass alone."""
        self.together = trier.newest
        """The pins that passed with every package as low as it can go."""

    def run(self, floors: Mapping[Declared, Raised]) -> dict[Declared, Raised]:
        """Search from `floors` upward, and return the bounds that this cell raises further."""
        for line in self.lines:
            if line in floors:
                self._drop_below(line.package, floors[line].version)
        raised = self._each_alone()
        raised |= self._all_together()
        return {self.bounds[package]: found for package, found in raised.items()}

    def _each_alone(self) -> dict[str, Raised]:
        raised = {}
        for package in self.rows:
            passed, failed = self._lowest(package, {}, self.trier.newest)
            self.lowest.setdefault(package, passed[package])
            self._drop_below(package, passed[package])
            if failed:
                raised[package] = self._raised(package, passed, failed, {})
        return raised

    def _all_together(self) -> dict[str, Raised]:
        """If the lowest releases do not pass together, lower one package after another.

        So of two that fail together, the one that the project lists later gives way.
        """
        trial = self._try(self._floors())
        if trial.verdict == "good":
            self.together = trial.pins
            return {}
        raised = {}
        held: dict[str, str] = {}
        passed = self.trier.newest
        for package in self.rows:
            passed, failed = self._lowest(package, held, passed)
            if failed:
                raised[package] = self._raised(package, passed, failed, held)
                self._drop_below(package, passed[package])
            held[package] = passed[package]
        self.together = passed
        return raised

    def _lowest(self, package: str, held: Pins, passed: Pins) -> tuple[Pins, Trial | None]:
        """Return the passing pins with the package at its lowest, and the failure below them.

        `passed` are pins that have `held`, and that are known to pass.
        """
        top = passed[package]
        older = [version for version in self.rows[package] if Version(version) < Version(top)]
        newest_first = [top, *reversed(older)]
        trials = {0: Trial("good", passed)}

        def probe(position: int) -> Verdict:
            version = newest_first[position]
            trial = self._try({**held, package: version})
            trials[position] = trial
            if trial.verdict == "untestable" and not held:
                self.obstacles[package][version] = trial.message
            return trial.verdict

        oldest = len(older)
        if not older or probe(oldest) == "good":
            return trials[oldest].pins, None
        boundary = find_boundary(len(newest_first), probe)
        below = trials[boundary.bad]
        return trials[boundary.good].pins, below if below.verdict == "bad" else None

    def _try(self, fixed: Pins) -> Trial:
        pins = self.trier.resolve(fixed)
        if isinstance(pins, str):
            return Trial("untestable", message=pins)
        for package, floor in self._floors().items():
            # That package's own failure, or its lack of a wheel, must not be blamed on another.
            if Version(pins[package]) < Version(floor):
                reason = f"it needs {package} {pins[package]}, and {floor} is the lowest to pass"
                return Trial("untestable", message=reason)
        return self.trier.run(pins)

    def _raised(self, package: str, passed: Pins, failed: Trial, held: Pins) -> Raised:
        self.trier.confirm(failed)
        version = failed.pins[package]
        failing = Failing(
            version=version,
            cell=self.trier.cell_id,
            error=failed.message,
            together_with=self._accomplices({package: version}, held),
        )
        return Raised(passed[package], failing)

    def _accomplices(self, failing: Pins, held: Pins) -> dict[str, str]:
        """Return those of the held releases without which the failure goes away."""
        needed = dict(held)
        for name in held:
            others = {other: version for other, version in needed.items() if other != name}
            if self._try({**others, **failing}).verdict == "bad":
                needed = others
        return needed

    def _floors(self) -> dict[str, str]:
        return {package: row[0] for package, row in self.rows.items()}

    def _drop_below(self, package: str, floor: str) -> None:
        """Leave out the older releases, unless the cell can install no others."""
        row = self.rows[package]
        self.rows[package] = [one for one in row if Version(one) >= Version(floor)] or row


def find_floors(searches: Sequence[CellSearch]) -> dict[Declared, Raised]:
    """Return the bounds that must be raised for every cell to pass.

    A bound that one cell raises is tried again in the others, until none moves.
    """
    floors: dict[Declared, Raised] = {}
    while True:
        before = dict(floors)
        for search in searches:
            for line, found in search.run(floors).items():
                if line not in floors or Version(found.version) > Version(floors[line].version):
                    floors[line] = found
        if floors == before:
            return floors
