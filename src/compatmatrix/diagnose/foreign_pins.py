"""Sorts the pins of another machine by whether this machine can install them."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
from packaging import tags
from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.utils import parse_wheel_filename

from compatmatrix.errors import NoVerdictError, UnknownPackageError
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.releases import File, Release
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name

_REQUESTS_AT_ONCE = 8


class SortedPins(msgspec.Struct):
    pins: dict[str, str] = {}
    """The versions to install."""
    constraints: list[str] = []
    """Releases that may not install here. If something needs one, no other version may stand in."""
    excludes: list[str] = []
    """Packages for other systems, which stay out even where something asks for them."""
    notes: list[str] = []
    """One sentence for each way in which this differs from the pins that were given."""


def sort_pins(engine: Engine, spec: EnvironmentSpec, pins: Mapping[str, str]) -> SortedPins:
    """Decide what to do with each pin. A package that `spec` names is never left out."""
    named = {package.dist for package in spec.axis_packages}
    named.update(requirement_name(line) for line in spec.requirements)
    named.update(name for name, _ in spec.provided)
    platforms = {"any", *tags.platform_tags()}
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
        listings = list(threads.map(lambda name: _listing(engine, spec, name), pins))

    result = SortedPins()
    foreign = []
    for (name, version), releases in zip(pins.items(), listings, strict=True):
        if releases is None:
            result.pins[name] = version
            continue
        public = version.partition("+")[0]
        if not _files(releases, version) and _files(releases, public):
            result.notes.append(f"the index lacks {name}=={version}, so {public} is used")
            version = public
        files = _files(releases, version)
        has_source = any(map(_is_source, files))
        has_wheel = any(_is_wheel_for(file, platforms) for file in files)
        is_foreign = _is_for_other_systems(releases, platforms)
        if name in named or has_wheel or (has_source and not is_foreign):
            result.pins[name] = version
        elif is_foreign and not has_source:
            result.excludes.append(name)
            foreign.append(f"{name}=={version}")
        else:
            # With wheels for Windows alone, psycopg2 builds anywhere and pywinpty does not.
            result.constraints.append(f"{name}=={version}")
    if foreign:
        result.notes.append(f"left out, as built only for other systems: {', '.join(foreign)}")
    if result.constraints:
        missing = ", ".join(result.constraints)
        result.notes.append(
            f"left out unless needed, as the index has no wheel for {engine.platform}: {missing}"
        )
    return result


def _listing(engine: Engine, spec: EnvironmentSpec, name: str) -> list[Release] | None:
    """Return None if the index gives no answer. The pin then stays, and uv has the last word."""
    try:
        return engine.resolver.releases(spec.index_options).of(name)
    except UnknownPackageError:
        return []
    except NoVerdictError:
        return None


def _files(releases: Iterable[Release], version: str) -> list[File]:
    try:
        wanted = Specifier(f"=={version}", prereleases=True)
    except InvalidSpecifier:  # `===` admits any text, but a listing has only standard versions.
        return []
    return [file for release in releases if release.version in wanted for file in release.files]


def _is_for_other_systems(releases: Sequence[Release], platforms: set[str]) -> bool:
    wheels = [file for release in releases for file in release.files if not _is_source(file)]
    return bool(wheels) and not any(_is_wheel_for(wheel, platforms) for wheel in wheels)


def _is_source(file: File) -> bool:
    return not file.name.endswith(".whl")


def _is_wheel_for(file: File, platforms: set[str]) -> bool:
    if _is_source(file):
        return False
    *_, wheel_tags = parse_wheel_filename(file.name)
    return any(tag.platform in platforms for tag in wheel_tags)
