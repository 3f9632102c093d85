"""Needs to a lock."""

import datetime
from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.config.requirements import CHOICE_OPTIONS, PLACE_OPTIONS
from compatmatrix.config.uv_project import strings_in
from compatmatrix.envs.builds import Wheel
from compatmatrix.envs.compiler import Compiler, ConflictError, left_out
from compatmatrix.envs.conflicts import mentions, unlisted
from compatmatrix.envs.lockfile import Lock, parse_pins
from compatmatrix.envs.own_packages import OwnPackages
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import NoVerdictError
from compatmatrix.files import digest
from compatmatrix.plan.cells import Needs, Want
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials


def lock_inputs(tools: Tools, needs: Needs, lock: Lock | None = None) -> str:
    """Return the digest that a lock must have in its header to be up to date."""
    own = tools.locked_packages(needs, lock)
    return inputs_digest(needs, own.wheels, _settings(tools, needs, own))


def inputs_digest(
    needs: Needs, wheels: Sequence[Wheel], settings: Mapping[str, object] | None = None
) -> str:
    """A lock is up to date while this is unchanged, so it must stay the same in later releases.

    Of a local package only the requirements count: an edit to its code keeps the lock.
    """
    options = [(f, v) for f, v in needs.index_options if f in (*PLACE_OPTIONS, *CHOICE_OPTIONS)]
    parts = {
        "python": needs.python,
        "wants": [(without_credentials(want.requirement()), want.pre) for want in needs.wants],
        "requirements": [without_credentials(line) for line in needs.requirements],
        "constraints": needs.constraints,
        "force": needs.force,
        "excludes": needs.excludes,
        "locals": [(wheel.name, wheel.extras, wheel.requires) for wheel in wheels],
        "as-of": needs.as_of,
        "hashes": needs.hashes,
        "index": [(flag, without_credentials(value)) for flag, value in options],
        "uv": settings,
    }
    return digest({key: value for key, value in parts.items() if value})


def resolve(
    tools: Tools,
    needs: Needs,
    prefer: Mapping[str, str] | None = None,
    refresh: bool = False,
    commits: Mapping[str, str] | None = None,
) -> Lock:
    """A lock, or a lock that holds a conflict. Raises NoVerdictError where there is neither.

    Versions in `prefer`, and git addresses in `commits`, are kept wherever they still fit.
    `refresh` asks the index again and not uv's cache of it.
    """
    also: frozenset[str] = frozenset()
    while True:
        own = tools.own_packages(needs, also)
        compiler = Compiler(tools, needs, own, prefer or {}, commits or {}, refresh)
        lock = _resolve_once(tools, needs, own, compiler)
        # Someone else's package requires one of the user's, so that one is needed after all.
        if not (met := own.unused & {*lock.pins, *lock.urls}):
            break
        also |= met
    return replace(lock, inputs=lock_inputs(tools, needs, lock))


def _resolve_once(tools: Tools, needs: Needs, own: OwnPackages, compiler: Compiler) -> Lock:
    lock = Lock(
        python=needs.python,
        platform=tools.platform,
        as_of=needs.as_of,
        excluded=needs.excludes,
        locals=tuple(wheel.local.path for wheel in own.wheels),
    )
    by_release = needs.as_of == values.RELEASE
    axis_cut_off = None if by_release else needs.as_of
    wants = list(needs.wants)
    try:
        wants = compiler.pin_wants(axis_cut_off)
        while True:
            if by_release:
                lock = replace(lock, as_of=_week_after_newest(tools, needs, wants))
            try:
                text = compiler.compile_all(wants, lock.as_of)
                break
            except ConflictError as conflict:
                fitting = compiler.pin_wants(axis_cut_off, doubted_by=conflict.args[1])
                if fitting == wants:
                    raise
                wants = fitting
    except ConflictError as conflict:
        return _conflict(tools, needs, wants, lock, *conflict.args)
    pins, urls, hashes = parse_pins(without_credentials(text), "uv's resolution")
    for want in wants:
        if want.dist not in pins and want.dist not in urls:
            raise left_out(want.dist)
    names = {requirement_name(line) for line in needs.force}
    names |= tools.uv(needs.index_options).index.overridden
    forced = tuple(f"{name}=={pins[name]}" for name in sorted(names & set(pins)))
    return replace(lock, pins=pins, urls=urls, hashes=hashes, forced=forced)


def _conflict(
    tools: Tools, needs: Needs, wants: Sequence[Want], lock: Lock, sentence: str, derivation: str
) -> Lock:
    # A conflict is locked for good, so make sure that the index really has a list of these.
    not_from_an_index = {*dict(needs.provided), *(w.name for w in tools.wheels(needs, lock))}
    for dist in set(unlisted(derivation)) - not_from_an_index:
        tools.releases(needs.index_options).of(dist)
    for name, dist in needs.provided:
        if mentions(sentence, name):
            provider = next((w.requirement() for w in wants if w.dist == dist), dist)
            sentence += f"; here {name} is {provider}"
    settings = tools.project_settings(needs.index_options).deciding()
    for key in ("override-dependencies", "constraint-dependencies"):
        lines = [
            s for s in strings_in(settings.get(key)) if mentions(sentence, requirement_name(s))
        ]
        if lines:
            sentence += f"; uv's {key} has {without_credentials(', '.join(lines))}"
    return replace(lock, conflict=sentence, derivation=derivation)


def _settings(tools: Tools, needs: Needs, own: OwnPackages) -> dict[str, object]:
    settings = tools.project_settings(needs.index_options).deciding()
    if places := own.places():
        settings["sources"] = places
    return settings


def _week_after_newest(tools: Tools, needs: Needs, wants: Sequence[Want]) -> str | None:
    releases = tools.releases(needs.index_options)
    dates = []
    for want in (want for want in wants if not want.url):
        # As in uv, `==2.1.0` takes in 2.1.0+cpu, and prefers it.
        found = [
            r
            for r in releases.of(want.dist)
            if SpecifierSet(want.specifier).contains(r.version, True)
        ]
        dated = [release.uploaded for release in found if release.uploaded]
        if found and not dated:
            raise NoVerdictError(
                f"the index gives no upload time for {want.dist} {found[-1].version}, so as-of = "
                '"release" cannot be applied; use an index that does, or remove as-of'
            )
        dates += dated[-1:]
    return (max(dates) + datetime.timedelta(weeks=1)).date().isoformat() if dates else None
