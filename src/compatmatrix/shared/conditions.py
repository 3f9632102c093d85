"""The one condition language, shared by rules, known bugs, `--where` and decorators."""

import functools
import re
from typing import Container, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from .pythons import FREE_THREADED, PYPY, STANDARD, parse_python, spell_python

_CONDITION = re.compile(r"\s*([A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)\s*\(?([^()]*)\)?\s*\Z")
_CLAUSE = re.compile(r"\s*(===|==|!=|<=|>=|~=|<|>)\s*([^\s,;<>=!~][^\s,;<>=~]*)\s*\Z")


class Condition(NamedTuple):
    name: str
    clauses: Tuple[Tuple[str, str], ...]


@functools.lru_cache(maxsize=None)
def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@functools.lru_cache(maxsize=None)
def parse(text: str) -> Condition:
    """Return a condition's name and clauses. Raise ValueError if the text is not a condition."""
    whole = _CONDITION.match(text)
    if not whole:
        raise _not_a_condition(text)
    name, specifiers = whole.groups()
    parts = specifiers.split(",") if specifiers.strip() else []
    clauses = []
    for part in parts:
        clause = _CLAUSE.match(part)
        if not clause:
            raise _not_a_condition(text)
        clauses.append((clause.group(1), clause.group(2)))
    for operator, wanted in clauses:
        if operator not in ("==", "!=") and not _is_specifier(operator + wanted):
            raise ValueError("{!r}: {!r} is not a version to compare with".format(text, wanted))
    return Condition(normalise(name), tuple(clauses))


def _not_a_condition(text: str) -> ValueError:
    return ValueError(
        "{!r} is not a condition; write a name and specifiers, such as 'numpy>=1.20,<2' "
        "or 'opset==13'".format(text)
    )


def holds(conditions: Iterable[str], facts: Mapping[str, str]) -> bool:
    """Return whether every condition is true of `facts`, which maps normalised names to values."""
    for text in conditions:
        name = name_among(text, facts)
        value = facts.get(name)
        if value is None or not _value_fits(parse(text).clauses, value, _is_python(name)):
            return False
    return True


def name_among(text: str, names: Container[str]) -> str:
    """Return the name of the fact that a condition speaks of.

    `export.numpy` means the numpy of a producer, if `names` has a producer called `export`.
    Otherwise it is a package's name, as `zope.interface` is.
    """
    for matrix, name in _producer_readings(text):
        if producer_name(matrix, "platform") in names:  # Every producer has this fact.
            return producer_name(matrix, name)
    return parse(text).name


def producer_name(matrix: str, name: str) -> str:
    """Return the name by which a consumer knows a fact of its producer, such as `export.numpy`.

    No other fact has a dot in its name. One of the producer's own producer stays as it is.
    """
    return name if is_of_producer(name) else "{}.{}".format(normalise(matrix), name)


def is_of_producer(name: str) -> bool:
    return "." in name


def seen_by_consumer(matrix: str, facts: Mapping[str, str]) -> Dict[str, str]:
    """Return a producer's facts or axes under the names that its consumers use."""
    return {producer_name(matrix, name): value for name, value in facts.items()}


@functools.lru_cache(maxsize=None)
def _producer_readings(text: str) -> Tuple[Tuple[str, str], ...]:
    """Return each way to read a condition's name as MATRIX.NAME. Either part may have dots."""
    whole = _CONDITION.match(text)
    written = whole.group(1) if whole else ""
    dots = [position for position, character in enumerate(written) if character == "."]
    return tuple((written[:dot], normalise(written[dot + 1 :])) for dot in dots)


def _is_python(name: str) -> bool:
    return name.rpartition(".")[2] == "python"


def with_short_names(
    packages: Mapping[str, str], aliases: Mapping[str, Sequence[str]]
) -> Dict[str, str]:
    """Add each short name, with the version of the first of its distributions that is present."""
    facts = dict(packages)
    for short, dists in aliases.items():
        version = next((packages[dist] for dist in dists if dist in packages), None)
        facts.pop(short, None)
        if version is not None:
            facts[short] = version
    return facts


def prefix_condition(name: str, version: str) -> str:
    """Return the condition under which "2.1" means every 2.1.x, and never 2.10.

    PEP 440 has no wildcard after `rc1` or `.post1`, so such a version must be equal.
    """
    wildcard = ".*" if re.fullmatch(r"\d+(\.\d+)*", version) else ""
    return "{}=={}{}".format(name, version, wildcard)


@functools.lru_cache(maxsize=None)
def _value_fits(clauses: Tuple[Tuple[str, str], ...], value: str, is_python: bool) -> bool:
    for operator, wanted in clauses:
        seen = _python_as_seen(value, operator, wanted) if is_python else value
        fits = _version_fits(operator + wanted, seen)
        if fits is None:
            fits = _word_fits(operator, wanted, seen)
        if not fits:
            return False
    return True


def _python_as_seen(name: str, operator: str, wanted: str) -> str:
    """Return as much of a Python's name as a clause speaks of: its kind, its version or both."""
    version, kind = parse_python(name)
    if wanted.lower() in (FREE_THREADED, PYPY):
        return kind
    # People mean every 3.9.x by `python==3.9` and `python<=3.9`.
    if operator != "~=" and "*" not in wanted:
        precision = max(2, len(wanted.split(".")))
        version = ".".join(version.split(".")[:precision])
    names_a_kind = parse_python(wanted.lower()).kind != STANDARD
    return spell_python(version, kind) if names_a_kind else version


def _word_fits(operator: str, wanted: str, word: str) -> bool:
    if operator == "==":
        return word.lower() == wanted.lower()
    if operator == "!=":
        return word.lower() != wanted.lower()
    return False


def _version_fits(specifier: str, value: str) -> Optional[bool]:
    """Return whether the version fits, or None where either side is a word and not a version."""
    from packaging.specifiers import Specifier
    from packaging.version import Version

    try:
        return bool(Specifier(specifier).contains(Version(value), prereleases=True))
    except ValueError:
        return None


def _is_specifier(text: str) -> bool:
    return _version_fits(text, "0") is not None


def alias_table(short: str, dists: Sequence[str], provides: Sequence[str]) -> Dict[str, List[str]]:
    """Return each name by which a condition may call a package, with its distributions."""
    without_markers_and_extras = [re.split(r"[;\[]", dist)[0] for dist in dists]
    names = [normalise(dist.strip()) for dist in without_markers_and_extras]
    names += [normalise(name) for name in provides]
    return {normalise(name): names for name in [short, *provides]}
