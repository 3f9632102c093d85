"""Needs to a lock."""

import datetime
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.envs.builds import Wheel
from compatmatrix.envs.compiler import Compiler, ConflictError
from compatmatrix.envs.conflicts import unlisted
from compatmatrix.envs.lockfile import Lock, parse_pins
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import NoVerdictError
from compatmatrix.files import digest
from compatmatrix.plan.cells import Needs, Want
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials


def inputs_digest(needs: Needs, wheels: Sequence[Wheel]) -> str:
    """A lock is up to date while this is unchanged, so it must stay the same in later releases.

    Of a local package only the requirements count: an edit to its code keeps the lock.
    """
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
        "index": [(flag, without_credentials(value)) for flag, value in needs.index_options],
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
    wheels = tools.wheels(needs)
    lock = Lock(
        python=needs.python,
        platform=tools.platform,
        inputs=inputs_digest(needs, wheels),
        as_of=needs.as_of,
        excluded=needs.excludes,
        locals=tuple(local.path for local in needs.locals),
    )
    compiler = Compiler(tools, needs, prefer or {}, commits or {}, refresh)
    wants = list(needs.wants)
    try:
        wants = compiler.pin_wants(None if needs.as_of == values.RELEASE else needs.as_of)
        if needs.as_of == values.RELEASE:
            lock = replace(lock, as_of=_week_after_newest(tools, needs, wants))
        text = compiler.compile_all(wants, wheels, lock.as_of)
    except ConflictError as conflict:
        sentence, derivation = conflict.args
        # A conflict is locked for good, so make sure that the index really has a list of these.
        for dist in set(unlisted(derivation)) - dict(needs.provided).keys():
            tools.releases(needs.index_options).of(dist)
        for name, dist in needs.provided:
            if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", sentence):
                provider = next((w.requirement() for w in wants if w.dist == dist), dist)
                sentence += f"; here {name} is {provider}"
        return replace(lock, conflict=sentence, derivation=derivation)
    pins, urls, hashes = parse_pins(without_credentials(text), "uv's resolution")
    names = {requirement_name(line) for line in needs.force}
    forced = tuple(f"{name}=={pins[name]}" for name in sorted(names & set(pins)))
    return replace(lock, pins=pins, urls=urls, hashes=hashes, forced=forced)


def _week_after_newest(tools: Tools, needs: Needs, wants: Sequence[Want]) -> str | None:
    releases = tools.releases(needs.index_options)
    dates = []
    for want in (want for want in wants if not want.url):
        named = want.specifier.removeprefix("==")
        found = [r for r in releases.of(want.dist) if r.version == type(r.version)(named)]
        if found and found[0].uploaded is None:
            raise NoVerdictError(
                f'the index gives no upload time for {want.dist} {named}, so as-of = "release" '
                "cannot be applied; use an index that does, or remove as-of"
            )
        dates += [release.uploaded for release in found if release.uploaded]
    return (max(dates) + datetime.timedelta(weeks=1)).date().isoformat() if dates else None
