"""The one condition language, shared by rules, known bugs, `--where` and decorators."""

import functools
import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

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
        condition = parse(text)
        value = facts.get(condition.name)
        if value is None or not _value_fits(condition, value):
            return False
    return True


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
def _value_fits(condition: Condition, value: str) -> bool:
    for operator, wanted in condition.clauses:
        seen = value
        # People mean every 3.9.x by `python==3.9` and `python<=3.9`.
        if condition.name == "python" and operator != "~=" and "*" not in wanted:
            precision = max(2, len(wanted.split(".")))
            seen = ".".join(value.split(".")[:precision])
        fits = _version_fits(operator + wanted, seen)
        if fits is None:
            fits = _word_fits(operator, wanted, seen)
        if not fits:
            return False
    return True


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
