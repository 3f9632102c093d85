"""What a strategy is told about which rows can exist, and how hard it may try."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

Row = tuple[int, ...]
"""The index of one value for each axis. Values are ordered from oldest to newest."""

Partial = Mapping[int, int]
"""A row that may lack axes, as a map from an axis's index to a value's."""

Pair = tuple[tuple[int, int], tuple[int, int]]
"""((axis, value), (axis, value)), the lower axis first."""


class Answer(Enum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Constraints:
    """What makes a row feasible. Neither function is asked the same thing twice."""

    allowed: Callable[[Partial], bool]
    """The cheap check. It is exact on a full row. False means that no completion is allowed."""

    resolves: Callable[[Partial], Answer]
    """The costly check. It is exact on a full row.

    On a partial row only NO counts, and means that no completion resolves.
    """


@dataclass(frozen=True)
class Budget:
    """When to give up. These are counts, never times, so a plan is the same on every machine."""

    tries: int = 10
    """Refused rows that one pair or extreme may cost; also the retries of one UNKNOWN."""

    spare_tries: int = 2000
    """Further refused rows, shared by all searches."""

    retries: int = 100
    """Rows spent in vain on pairs that UNKNOWN answers stand in the way of."""

    steps: int = 20_000
    """Values tried in one search for a row that avoids the known conflicts."""


DEFAULT_BUDGET = Budget()


class OutOfBudget(Exception):
    """A search stopped before it found a row or proved that there is none."""
