"""The `cache` jobs: show what the cache holds, and free disk space."""

from collections import Counter
from collections.abc import Collection

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from compatmatrix.cache import cache_folder
from compatmatrix.environments.pruning import KINDS, Usage
from compatmatrix.history.pruning import prune_runs
from compatmatrix.jobs.invocation import Invocation


class Held(msgspec.Struct, frozen=True):
    count: int
    bytes: int
    description: str


class CacheState(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    path: str
    bytes: int
    shared_bytes: int
    """The part that is hard-linked with uv's cache, and that pruning cannot free."""
    kinds: dict[str, Held]
    removed: int | UnsetType = UNSET
    """How many entries `prune` or `clean` removed."""
    freed_bytes: int | UnsetType = UNSET
    in_use: int | UnsetType = UNSET
    """How many were kept because a run is using them."""
    removed_runs: list[str] | UnsetType = UNSET


def info() -> CacheState:
    return _state(Usage(cache_folder()))


def prune(invocation: Invocation, budget: int, keep_runs: int | None = None) -> CacheState:
    """Make the cache fit `budget` bytes. With `keep_runs`, remove the project's old runs too."""
    removed_runs = UNSET if keep_runs is None else prune_runs(invocation.runs(), keep_runs)
    return replace(_remove(budget, KINDS), removed_runs=removed_runs)


def clean(only_environments: bool) -> CacheState:
    return _remove(0, ["envs"] if only_environments else KINDS)


def _remove(budget: int, kinds: Collection[str]) -> CacheState:
    usage = Usage(cache_folder())
    size_before = usage.size()
    removed, spared = usage.prune(budget, kinds)
    state = _state(usage)
    return replace(
        state, removed=len(removed), freed_bytes=size_before - state.bytes, in_use=len(spared)
    )


def _state(usage: Usage) -> CacheState:
    counts = Counter(entry.kind for entry in usage.entries)
    kinds = {kind: Held(counts[kind], usage.size([kind]), text) for kind, text in KINDS.items()}
    return CacheState(
        path=str(cache_folder()), bytes=usage.size(), shared_bytes=usage.shared(), kinds=kinds
    )
