"""The simplest conditions that hold in every failing cell and in no passing one. Pure.

Each name gives at most a few clauses that are true of all the failing cells. A clause is known by
the set of passing cells that it rules out, so choosing clauses is a small set cover.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from packaging.version import InvalidVersion, Version

from compatmatrix.shared.conditions import holds

Facts = Mapping[str, str]

_MOST_COMBINATIONS = 200_000
_MOST_FITS = 2000


class Separation(msgspec.Struct, frozen=True):
    failing: tuple[int, ...]
    """Which of the failing cells it is for."""
    fits: tuple[tuple[str, ...], ...]
    """Conditions that the evidence cannot choose between, the likeliest first. None where a cell
    passes that no condition can tell from these."""


class _Clause(msgspec.Struct, frozen=True):
    name: str
    specifier: str
    excludes: int
    """A bit for each passing cell in which it is false."""


def separate(
    failing: Sequence[Facts], passing: Sequence[Facts], preference: Mapping[str, int]
) -> list[Separation]:
    """Return the failing cells in groups, each with the conditions that single it out.

    There is one group if one list of conditions will do. Conditions have no "or", so two separate
    ranges take two groups. Ties go to the names that `preference` scores highest.
    """

    def cells(indexes: Iterable[int]) -> list[Facts]:
        return [failing[index] for index in indexes]

    search = _Search(passing, preference)
    if search.separable(failing):
        return [Separation(tuple(range(len(failing))), search.fits(failing))]
    groups: list[list[int]] = []
    hopeless = []
    for index, facts in enumerate(failing):
        if not search.separable([facts]):
            hopeless.append(index)
            continue
        for group in groups:
            if search.separable([facts, *cells(group)]):
                group.append(index)
                break
        else:
            groups.append([index])
    found = [Separation(tuple(group), search.fits(cells(group))) for group in groups]
    if hopeless:
        found.append(Separation(tuple(hopeless), ()))
    return found


def own_name(name: str) -> str:
    """Return a fact's name in the cell that has it, which for `export.numpy` is `numpy`."""
    return name.rpartition(".")[2]


class _Search:
    """This class searches for conditions. A mask is a set of passing cells, with a bit for each."""

    def __init__(self, passing: Sequence[Facts], preference: Mapping[str, int]) -> None:
        self._everyone = (1 << len(passing)) - 1
        self._preference = preference
        self._cells: dict[str, dict[str, int]] = {}
        """By name and value, the passing cells that have it."""
        for index, facts in enumerate(passing):
            for name, value in facts.items():
                values = self._cells.setdefault(name, {})
                values[value] = values.get(value, 0) | 1 << index
        self._known: dict[tuple[str, frozenset[str]], list[_Clause]] = {}

    def separable(self, failing: Sequence[Facts]) -> bool:
        return _union([c.excludes for c in self._clauses(failing)]) == self._everyone

    def fits(self, failing: Sequence[Facts]) -> tuple[tuple[str, ...], ...]:
        alike: dict[int, list[_Clause]] = {}
        for clause in sorted(self._clauses(failing), key=lambda clause: self._rank([clause])):
            alike.setdefault(clause.excludes, []).append(clause)

        def rank_at_best(cover: tuple[int, ...]) -> tuple[int, int, list[str]]:
            return self._rank([alike[mask][0] for mask in cover])

        covers = sorted(self._covers(list(alike)), key=rank_at_best)
        choices: list[tuple[_Clause, ...]] = []
        for cover in covers:
            ways = itertools.product(*(alike[mask] for mask in cover))
            choices += itertools.islice(ways, _MOST_FITS - len(choices))
        choices.sort(key=self._rank)
        return tuple(dict.fromkeys(map(_conditions, choices)))

    def _rank(self, clauses: Sequence[_Clause]) -> tuple[int, int, list[str]]:
        """Return a sort key that puts the most preferred first, then those with fewest names."""
        preference = sum(self._preference.get(clause.name, 0) for clause in clauses)
        names = sorted({clause.name for clause in clauses})
        return -preference, len(names), names

    def _covers(self, masks: list[int]) -> list[tuple[int, ...]]:
        """Return all the smallest sets of masks that rule out every passing cell.

        Where there are too many sets to try, return one that is chosen greedily.
        """
        for size in range(len(masks) + 1):
            if math.comb(len(masks), size) > _MOST_COMBINATIONS:
                break
            combinations = itertools.combinations(masks, size)
            if found := [cover for cover in combinations if _union(cover) == self._everyone]:
                return found
        cover: list[int] = []
        while left := self._everyone & ~_union(cover):
            cover.append(max(masks, key=lambda mask: (mask & left).bit_count()))
        return [tuple(cover)]

    def _clauses(self, failing: Sequence[Facts]) -> list[_Clause]:
        found = []
        for name in failing[0]:
            if all(name in facts for facts in failing):
                key = name, frozenset(facts[name] for facts in failing)
                if key not in self._known:
                    self._known[key] = self._clauses_on(*key)
                found += self._known[key]
        return found

    def _clauses_on(self, name: str, values: frozenset[str]) -> list[_Clause]:
        others = self._cells.get(name, {})
        clauses: dict[int, _Clause] = {}
        for specifier in ("", *_specifiers(name, values, set(others))):
            if all(_fits(name, specifier, value) for value in values):
                kept = _union([m for value, m in others.items() if _fits(name, specifier, value)])
                excludes = self._everyone & ~kept
                clauses.setdefault(excludes, _Clause(name, specifier, excludes))
        return [clause for excludes, clause in clauses.items() if excludes]


def _specifiers(name: str, values: frozenset[str], others: set[str]) -> Iterator[str]:
    """Yield the specifiers that may tell the failing `values` from the passing `others`.

    Bounds lie at the first failing release and at the first one that passes again.
    """
    versions = [version for value in values if (version := _version(value))]
    if len(versions) == len(values):
        known = [version for value in others if (version := _version(value))]
        low = min(versions)
        high = max(versions)
        below = [version for version in known if version < low]
        above = [version for version in known if version > high]
        if below:
            yield from _shortest(name, ">=", low, inside=low, outside=max(below))
        if above:
            bound = list(_shortest(name, "<", min(above), inside=high, outside=min(above)))
            yield from bound or [f"<={high.public}"]  # 2.0rc1 is not "<2.0".
    else:
        yield from (f"=={value}" for value in values)
        yield from (f"!={value}" for value in sorted(others - values))


def _shortest(
    name: str, sign: str, at: Version, inside: Version, outside: Version
) -> Iterator[str]:
    """Yield the shortest spelling of a bound that admits `inside` and not `outside`, if any."""
    minor = ".".join(map(str, at.release[:2]))
    for bound in (minor.removesuffix(".0"), minor, at.base_version, at.public):
        if _fits(name, sign + bound, str(inside)) and not _fits(name, sign + bound, str(outside)):
            yield sign + bound
            return


def _fits(name: str, specifier: str, value: str) -> bool:
    name = own_name(name)
    try:
        return holds([name + specifier], {name: value})
    except ValueError:  # A value with a space or a comma, which no condition can spell.
        return False


def _version(value: str) -> Version | None:
    try:
        return Version(value)
    except InvalidVersion:
        return None


def _union(masks: Sequence[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)


def _conditions(clauses: Sequence[_Clause]) -> tuple[str, ...]:
    by_name: dict[str, list[str]] = {}
    for clause in sorted(clauses, key=lambda c: (c.name, c.specifier.startswith("<"))):
        by_name.setdefault(clause.name, []).append(clause.specifier)
    return tuple(name + ",".join(filter(None, parts)) for name, parts in by_name.items())
