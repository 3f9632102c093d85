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
    """Raises ValueError for anything but a name with optional specifiers."""
    whole = _CONDITION.match(text)
    parts = whole.group(2).split(",") if whole and whole.group(2).strip() else []
    matches = [_CLAUSE.match(part) for part in parts]
    if not whole or not all(matches):
        raise ValueError(
            "{!r} is not a condition; write a name and specifiers, such as 'numpy>=1.20,<2' "
            "or 'opset==13'".format(text)
        )
    clauses = tuple((match.group(1), match.group(2)) for match in matches if match)
    for operator, wanted in clauses:
        if operator not in ("==", "!=") and not _is_specifier(operator + wanted):
            raise ValueError("{!r}: {!r} is not a version to compare with".format(text, wanted))
    return Condition(normalise(whole.group(1)), clauses)


def holds(conditions: Iterable[str], facts: Mapping[str, str]) -> bool:
    """Whether every condition is true of `facts`, which maps normalised names to values."""
    for text in conditions:
        condition = parse(text)
        value = facts.get(condition.name)
        if value is None or not _value_fits(condition, value):
            return False
    return True


def with_short_names(
    packages: Mapping[str, str], aliases: Mapping[str, Sequence[str]]
) -> Dict[str, str]:
    """Adds each short name, with the version of the first of its distributions that is present."""
    facts = dict(packages)
    for short, dists in aliases.items():
        version = next((packages[dist] for dist in dists if dist in packages), None)
        facts.pop(short, None)
        if version is not None:
            facts[short] = version
    return facts


def prefix_condition(name: str, version: str) -> str:
    """ "2.1" is 2.1.x and never 2.10. PEP 440 has no wildcard after `rc1` or `.post1`."""
    wildcard = ".*" if re.fullmatch(r"\d+(\.\d+)*", version) else ""
    return "{}=={}{}".format(name, version, wildcard)


@functools.lru_cache(maxsize=None)
def _value_fits(condition: Condition, value: str) -> bool:
    for operator, wanted in condition.clauses:
        # People mean every 3.9.x by `python==3.9` and `python<=3.9`.
        coarse = condition.name == "python" and operator != "~=" and "*" not in wanted
        seen = ".".join(value.split(".")[: max(2, wanted.count(".") + 1)]) if coarse else value
        fits = _version_fits(operator + wanted, seen)
        if fits is None:
            fits = operator in ("==", "!=") and (seen.lower() == wanted.lower()) == (
                operator == "=="
            )
        if not fits:
            return False
    return True


def _version_fits(specifier: str, value: str) -> Optional[bool]:
    """None where either side is a word and not a version."""
    from packaging.specifiers import Specifier
    from packaging.version import Version

    try:
        return bool(Specifier(specifier).contains(Version(value), prereleases=True))
    except ValueError:
        return None


def _is_specifier(text: str) -> bool:
    return _version_fits(text, "0") is not None


def alias_table(short: str, dists: Sequence[str], provides: Sequence[str]) -> Dict[str, List[str]]:
    """Each name that a condition may use for a package, with the distributions it stands for."""
    names = [normalise(dist.split(";")[0].split("[")[0].strip()) for dist in dists]
    names += [normalise(name) for name in provides]
    return {normalise(name): names for name in [short, *provides]}
