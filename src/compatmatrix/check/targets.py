"""The releases that `--on` stands for."""

from collections.abc import Sequence

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compatmatrix.errors import UsageError, suggestion
from compatmatrix.indexes.releases import Releases
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.plan.axes import pick
from compatmatrix.shared.conditions import normalise
from compatmatrix.words import abbreviate


class Target(msgspec.Struct, frozen=True):
    runtime: str
    specifier: str
    """It is empty for the newest release."""
    served_as: str
    """The format in which the runtime gets the model."""


def parse_targets(given: Sequence[str], model_format: str) -> list[Target]:
    if not given:
        runtime = FORMATS[model_format].OWN_RUNTIME
        given = [f"{runtime}>={RUNTIMES[runtime].OLDEST}"]
    return [_target(text, model_format) for text in given]


def releases_of(targets: Sequence[Target], releases: Releases) -> dict[str, list[Version]]:
    """Return the releases to check, oldest first, by runtime."""
    found: dict[str, set[Version]] = {}
    for target in targets:
        found.setdefault(target.runtime, set()).update(_releases(target, releases))
    return {runtime: sorted(versions) for runtime, versions in found.items()}


def _target(text: str, model_format: str) -> Target:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if requirement is None or requirement.url or requirement.marker or requirement.extras:
        raise UsageError(f"--on {text!r}: write a runtime and any versions, as 'onnxruntime>=1.16'")
    by_dist = {module.DIST: name for name, module in RUNTIMES.items()}
    runtime = by_dist.get(normalise(requirement.name), normalise(requirement.name))
    if runtime not in RUNTIMES:
        raise UsageError(f"--on {text!r}: {suggestion(runtime, RUNTIMES, 'runtimes')}")
    served_as = _served_as(runtime, model_format)
    if served_as is None:
        able = [name for name in RUNTIMES if _served_as(name, model_format)]
        raise UsageError(
            f"--on {text!r}: {runtime} cannot read a model of the format {model_format}; "
            f"those that can are {', '.join(able)}"
        )
    return Target(runtime, str(requirement.specifier), served_as)


def _served_as(runtime: str, model_format: str) -> str | None:
    offered = (model_format, *FORMATS[model_format].CONVERTS_TO)
    return next((name for name in offered if name in RUNTIMES[runtime].READS), None)


def _releases(target: Target, releases: Releases) -> list[Version]:
    runtime = RUNTIMES[target.runtime]
    versions = [r.version for r in releases.available(runtime.DIST, target.specifier, None)]
    if not versions:
        everything = [release.version for release in releases.available(runtime.DIST, "", None)]
        newest = abbreviate(map(str, reversed(pick(everything, "each-minor", None))), limit=8)
        raise UsageError(f"no release matches {target.runtime}{target.specifier}; try {newest}")
    if not target.specifier:
        return versions[-1:]
    if all(part.operator in ("<", "<=", "!=") for part in SpecifierSet(target.specifier)):
        versions = [v for v in versions if v >= Version(runtime.OLDEST)] or versions
    return pick(versions, "each-minor", None)
