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
    """Return how the bug fits an environment, or None if it cannot apply there.

    `unknown` are the names whose value cannot be seen. Any other that `known` lacks is absent.
    """
    facts = with_short_names({**dict.fromkeys(unknown, ""), **known}, aliases)
    versions = {}
    undecided = []
    for condition in bug.when:
        name = parse(condition).name
        if facts.get(name) == "":
            undecided.append(condition)
        elif holds([condition], facts):
            versions[name] = facts[name]
        else:
            return None
    return Match(versions, tuple(undecided))
