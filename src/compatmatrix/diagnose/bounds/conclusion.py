"""What a finished search says of each requirement. Pure."""

from collections.abc import Sequence

from packaging.version import Version

from compatmatrix.diagnose.bounds.answer import Bound, BoundStatus
from compatmatrix.diagnose.bounds.declared import Declared
from compatmatrix.diagnose.bounds.rewrite import with_floor
from compatmatrix.diagnose.bounds.search import CellSearch, Raised
from compatmatrix.redaction import without_credentials

YANKED = "yanked"


def skipped(line: Declared, reason: str) -> Bound:
    return Bound(
        package=line.package,
        declared=_declared(line),
        status="skipped",
        requirement=without_credentials(line.text),
        extra=line.extra,
        message=reason,
    )


def conclude(line: Declared, raised: Raised | None, searches: Sequence[CellSearch]) -> Bound:
    """Return the finding on a requirement. `searches` are those in which it set the bound."""
    package = line.package
    if raised:
        lowest = raised.version
        deciding = next(one for one in searches if one.trier.cell_id == raised.failing.cell)
    else:
        deciding = min(searches, key=lambda search: Version(search.lowest[package]))
        lowest = deciding.lowest[package]
    passed_over = _passed_over(deciding, package, lowest, raised)
    status = _status(line, raised, passed_over)

    corrected = with_floor(line, lowest) if status in ("false", "missing") else None
    message = ""
    if stranded := _stranded(package, lowest, searches):
        corrected = None
        message = (
            f"{stranded.trier.cell_id} (Python {stranded.trier.python}) cannot install {lowest} or "
            f"later, and passes with {stranded.rows[package][0]}; split the requirement by markers"
        )
    elif raised and not raised.failing.together_with:
        message = _on_other_pythons(package, lowest, deciding, searches)
    return Bound(
        package=package,
        declared=_declared(line),
        lowest_passing=lowest,
        status=status,
        requirement=line.text,
        extra=line.extra,
        message=message,
        failing=raised.failing if raised else None,
        passed_over=passed_over,
        corrected=corrected,
    )


def _status(line: Declared, raised: Raised | None, passed_over: dict[str, str]) -> BoundStatus:
    if line.floor is None:
        return "missing"
    if raised:
        return "false"
    # No installer picks a yanked release for a range, so the bound promises nothing of it.
    return "holds" if set(passed_over.values()) <= {YANKED} else "unproven"


def _passed_over(
    search: CellSearch, package: str, lowest: str, raised: Raised | None
) -> dict[str, str]:
    found = {}
    for version, obstacle in search.obstacles[package].items():
        is_above_failure = raised is None or Version(version) > Version(raised.failing.version)
        if is_above_failure and Version(version) < Version(lowest):
            found[version] = obstacle or "not tried, as no release near it could be installed"
    return found


def _on_other_pythons(
    package: str, lowest: str, deciding: CellSearch, searches: Sequence[CellSearch]
) -> str:
    """Return a note if another Python passes with an older release, or else the empty string."""
    for search in searches:
        older = search.lowest[package]
        if search.trier.python != deciding.trier.python and Version(older) < Version(lowest):
            return f"{older} passes on Python {search.trier.python}, which a marker could allow"
    return ""


def _stranded(package: str, floor: str, searches: Sequence[CellSearch]) -> CellSearch | None:
    """Return the search of a cell that the floor would leave with no release, if there is one."""
    for search in searches:
        if Version(search.trier.newest[package]) < Version(floor):
            return search
    return None


def _declared(line: Declared) -> str | None:
    clause = line.floor_clause
    return clause.version.removesuffix(".*") if clause else None
