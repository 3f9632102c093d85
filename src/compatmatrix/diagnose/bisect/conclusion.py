"""From suspects to the answer: dates, what blurs a boundary, the pins, and draft entries."""

from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.diagnose.bisect.answer import Answer, Culprit
from compatmatrix.diagnose.bisect.drafts import draft_text
from compatmatrix.diagnose.bisect.drift import ABSENT, Explanation, Suspect, changed, installed
from compatmatrix.diagnose.bisect.prober import FORBIDDEN, CellProber
from compatmatrix.results.causes import short_headline


def unanswered(prober: CellProber, message: str) -> Answer:
    return Answer(
        status="inconclusive",
        message=message,
        cell=prober.job.cell.id,
        as_of=prober.as_of,
        tests=prober.symptom.tests,
        probes=tuple(prober.probes),
        confirmations=tuple(prober.confirmations),
    )


def conclude(prober: CellProber, explanation: Explanation, over_drift: bool = False) -> Answer:
    """Return the answer to a search.

    A search over drift has succeeded once the packages are named. A search over one package's
    releases needs an exact boundary.
    """
    suspects = explanation.suspects
    cured = explanation.cured
    culprits = tuple(_culprit(prober, found, over_drift) for found in suspects)
    cure = {}
    if cured is not None:
        names = [*explanation.held, *changed(prober.pins, cured)]
        cure = {name: cured[name] for name in names if name in cured}
    pins = [f"{name}=={version}" for name, version in cure.items() if version != ABSENT]
    gaps = [
        f"the boundary of {culprit.package} is not exact: {', '.join(culprit.undecided)} could be "
        "called neither good nor bad"
        for culprit in culprits
        if culprit.undecided
    ]
    answered = cured is not None and (over_drift or not gaps)
    for culprit in culprits:
        if forbidden := _forbidden(culprit.passed_over):
            gaps.append(
                f"{culprit.package} {', '.join(forbidden)} cannot be tested in this cell, and the "
                "change itself may lie there"
            )
    if cured is None:
        gaps.append("the tests were not seen to pass with these held back, so there may be more")
    else:
        for name, python in prober.other_pythons(cured).items():
            gaps.append(f"the workaround was run with {name} {python}, for its wheels")
    return replace(
        unanswered(prober, "; ".join([*gaps, *prober.caveats])),
        status="found" if answered else "inconclusive",
        culprits=culprits,
        workaround=tuple(pins),
        uninstall=tuple(name for name, version in cure.items() if version == ABSENT),
        draft=draft_text(prober, suspects, pins),
    )


def _forbidden(reasons: dict[str, str]) -> dict[str, str]:
    """Return the releases that the cell's other requirements rule out, with the reasons."""
    return {version: why for version, why in reasons.items() if why.startswith(FORBIDDEN)}


def _moved(prober: CellProber, found: Suspect) -> dict[str, tuple[str | None, str | None]]:
    """Return the other packages that differ, with their versions on the good side and the bad."""
    good = installed(found.good) | prober.pythons(found.good)
    bad = installed(found.bad) | prober.pythons(found.bad)
    others = sorted({*good, *bad} - {found.package})
    differing = [name for name in others if good.get(name) != bad.get(name)]
    return {name: (good.get(name), bad.get(name)) for name in differing}


def _culprit(prober: CellProber, found: Suspect, over_drift: bool) -> Culprit:
    package = found.package
    catalogue = prober.catalogue(package)
    good = found.good[package]
    bad = found.bad[package]
    reasons = {
        version: prober.reasons.get((package, version), "not tried") for version in found.undecided
    }
    # A release that the cell can never get does not blur its boundary.
    forbidden = _forbidden(reasons)
    failure = prober.symptom.failures(prober.result(found.bad))[0]
    culprit = Culprit(
        package=package,
        dates={version: catalogue.date(version) for version in (good, bad)},
        yanked=tuple(filter(catalogue.is_yanked, (good, bad))),
        error=short_headline(failure),
        undecided={v: reason for v, reason in reasons.items() if v not in forbidden},
        passed_over=catalogue.passed_over(good, bad) | forbidden,
        moved=_moved(prober, found),
        together_with=found.partners,
        known_bug=failure.bug,
    )
    if not over_drift and Version(good) > Version(bad):
        return replace(culprit, last_bad=bad, first_good=good)
    return replace(culprit, last_good=good, first_bad=bad)
