"""What one side made of a suite, and how two such accounts differ."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from packaging.utils import canonicalize_name

_MISSING = "missing"


@dataclass(frozen=True)
class Outcomes:
    """One run of a suite."""

    green: bool
    tests: dict[str, str]
    """Each test's outcome, by its id."""
    packages: dict[str, str]
    """The version of each installed package."""

    def without(self, test_ids: Collection[str]) -> "Outcomes":
        tests = {test: outcome for test, outcome in self.tests.items() if test not in test_ids}
        return Outcomes(self.green, tests, self.packages)


def differences(ours: Outcomes, plain: Outcomes) -> list[str]:
    """Return a line for each way in which compatmatrix and plain pytest disagree."""
    lines = []
    if "passed" not in plain.tests.values():
        lines.append("no test passed under plain pytest, so agreement would show nothing")
    if ours.green != plain.green:
        lines.append(f"the whole run: {_colour(ours)} here, {_colour(plain)} under plain pytest")
    alike = renamed_tests(ours, plain)
    for test in sorted((ours.tests.keys() | plain.tests.keys()) - alike):
        our_outcome = ours.tests.get(test, _MISSING)
        plain_outcome = plain.tests.get(test, _MISSING)
        if our_outcome != plain_outcome:
            lines.append(f"{test}: {our_outcome} here, {plain_outcome} under plain pytest")
    return lines


def renamed_tests(ours: Outcomes, plain: Outcomes) -> set[str]:
    """Return the ids that only one side has, where the other has the same under other parameters.

    A parameter may hold the time of day, or a password that compatmatrix hides. Such ids count
    as the same if their function has as many of each outcome on both sides.
    """
    only_ours = {test: ours.tests[test] for test in ours.tests.keys() - plain.tests.keys()}
    only_plain = {test: plain.tests[test] for test in plain.tests.keys() - ours.tests.keys()}
    our_outcomes = _by_function(only_ours)
    plain_outcomes = _by_function(only_plain)
    return {
        test
        for test in only_ours | only_plain
        if our_outcomes[_function(test)] == plain_outcomes[_function(test)]
    }


def _by_function(tests: dict[str, str]) -> dict[str, Counter[str]]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for test, outcome in tests.items():
        outcomes[_function(test)][outcome] += 1
    return outcomes


def _function(test: str) -> str:
    return test.partition("[")[0]


def package_differences(ours: Outcomes, plain: Outcomes) -> list[str]:
    """Return a line for each package that the two environments do not have in one version."""
    our_versions = {canonicalize_name(name): v for name, v in ours.packages.items()}
    plain_versions = {canonicalize_name(name): v for name, v in plain.packages.items()}
    lines = []
    for name in sorted(our_versions.keys() | plain_versions.keys()):
        our_version = our_versions.get(name, _MISSING)
        plain_version = plain_versions.get(name, _MISSING)
        if our_version != plain_version:
            lines.append(f"package {name}: {our_version} here, {plain_version} under plain uv")
    return lines


def _colour(outcomes: Outcomes) -> str:
    return "green" if outcomes.green else "red"
