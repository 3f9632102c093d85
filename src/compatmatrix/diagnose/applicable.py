"""Which known bugs apply to an environment that is no cell. Pure."""

from collections.abc import Collection, Mapping, Sequence

import msgspec

from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.shared.conditions import (
    holds,
    is_of_producer,
    name_among,
    producer_name,
    with_short_names,
)


class Match(msgspec.Struct, frozen=True):
    versions: dict[str, str]
    """What the bug's conditions name, as found."""
    undecided: tuple[str, ...]
    """The conditions that could not be checked. With any, the bug only may apply."""


def producer_names(config: Config) -> frozenset[str]:
    """Return a fact's name for each producer, so that `name_among` knows its conditions."""
    consumed = [matrix.consumes for matrix in config.matrices.values() if matrix.consumes]
    return frozenset(producer_name(matrix, "platform") for matrix in consumed)


def match(
    bug: Bug,
    known: Mapping[str, str],
    unknown: Collection[str],
    aliases: Mapping[str, Sequence[str]],
) -> Match | None:
    """Return how the bug fits an environment, or None if it cannot apply there.

    `unknown` are the names whose value cannot be seen. Any other that `known` lacks is absent.
    With `producer_names` among them, every condition on those producers is undecided.
    """
    facts = with_short_names({**dict.fromkeys(unknown, ""), **known}, aliases)
    versions = {}
    undecided = []
    for condition in bug.when:
        name = name_among(condition, facts)
        if facts.get(name) == "" or is_of_producer(name):
            undecided.append(condition)
        elif holds([condition], facts):
            versions[name] = facts[name]
        else:
            return None
    return Match(versions, tuple(undecided))
