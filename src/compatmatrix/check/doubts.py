"""Notes on what may be at fault in place of a runtime, and on what was not finished. Pure."""

from collections.abc import Iterable, Sequence

from compatmatrix.check.answer import Release
from compatmatrix.check.investigation import Investigated
from compatmatrix.modelcheck.settings import Settings
from compatmatrix.words import abbreviate


def doubts(
    releases: Sequence[Release],
    investigated: Sequence[Investigated],
    reference: str,
    settings: Settings,
) -> list[str]:
    notes = []
    suspects = _other_suspects(settings)
    cleared = [found for found in investigated if found.agrees_with and suspects]
    if cleared:
        notes.append(
            f"{cleared[0].agrees_with} gives the same numbers as {_named(cleared, releases)}, "
            f"which points to {' or '.join(suspects)} and not to the runtime"
        )
    elif _all_disagree(releases):
        notes.append(
            f"every release that ran disagrees with {reference}, which may itself be wrong"
            + ("" if settings.expected else "; --expected would settle it")
        )
    if lost := [found for found in investigated if found.did_not_recur and found not in cleared]:
        notes.append(
            f"no operator is blamed in {_named(lost, releases)}, "
            "since the fault did not show again when the search began"
        )
    if late := [found for found in investigated if found.ran_out_of_time]:
        notes.append(f"time ran out before every remedy had been tried on {_named(late, releases)}")
    return notes


def _other_suspects(settings: Settings) -> list[str]:
    """Return what stands between the ONNX graph and the expected outputs."""
    suspects = []
    if settings.format != "onnx":
        suspects.append("the conversion")
    if settings.expected:
        suspects.append("--expected")
    return suspects


def _all_disagree(releases: Sequence[Release]) -> bool:
    ran = [release for release in releases if release.verdict in ("works", "wrong")]
    return len(ran) > 1 and all(r.verdict == "wrong" and not r.remedies for r in ran)


def _named(investigated: Iterable[Investigated], releases: Sequence[Release]) -> str:
    cells = {found.cell for found in investigated}
    return abbreviate([f"{r.runtime} {r.version}" for r in releases if r.cell in cells], limit=3)
