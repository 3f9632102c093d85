"""Which known bugs apply to an environment that is no cell. Pure."""

from collections.abc import Collection, Mapping, Sequence

import msgspec

from compatmatrix.config.models import Bug
from compatmatrix.shared.conditions import holds, parse, with_short_names


class Match(msgspec.Struct, frozen=True):
    versions: dict[str, str]
    """What the bug's conditions name, as found."""
    undecided: tuple[str, ...]
    """The conditions that could not be checked. With any, the bug only may apply."""


def match(
    bug: Bug,
    known: Mapping[str, str],
    unknown: Collection[str],
    aliases: Mapping[str, Sequence[str]],
) -> Match | None:
    """`unknown` are names whose value cannot be seen. Any other that `known` lacks is absent."""
    facts = with_short_names({**dict.fromkeys(unknown, ""), **known}, aliases)
    names = {condition: parse(condition).name for condition in bug.when}
    undecided = tuple(condition for condition in bug.when if facts.get(names[condition]) == "")
    decided = [condition for condition in bug.when if condition not in undecided]
    if not holds(decided, facts):
        return None
    return Match({names[condition]: facts[names[condition]] for condition in decided}, undecided)
