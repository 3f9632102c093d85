"""What a check found. docs/results.md has the fields."""

from typing import Literal

import msgspec

from compatmatrix.results.record import Blame, Run

Verdict = Literal[
    "works", "refused", "failed", "crashed", "hung", "wrong", "not-converted", "not-tested"
]
FAULTS = frozenset({"refused", "failed", "crashed", "hung", "wrong"})


class Remedy(msgspec.Struct, frozen=True):
    """Something with which a run has shown the whole model to work."""

    kind: Literal["release", "optimisations-off", "ir-version", "opset"]
    text: str


class Release(msgspec.Struct, frozen=True, kw_only=True):
    """How the model does in one release of one runtime."""

    runtime: str
    version: str
    cell: str
    verdict: Verdict
    reason: str = ""
    bug: str | None = None
    """The entry of the shipped registry that matches. The run's `bugs` has it."""
    blame: Blame | None = None
    remedies: tuple[Remedy, ...] = ()
    latency_ms: float | None = None
    slower_than: str | None = None
    """The fastest release of its runtime, if repeated runs showed this one to be slower."""
    rounding_error: float | None = None
    """The largest error, if it passes only because a quantised model may round otherwise."""


class Checked(Run, frozen=True, kw_only=True):
    model: str
    reference: str
    """What computed the expected outputs. It is empty if the model could not be loaded."""
    releases: list[Release]
    notes: list[str]
    converted: dict[str, str]
    """By format, the file that the model was converted to."""
