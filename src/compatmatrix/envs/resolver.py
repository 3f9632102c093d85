"""Needs to a lock, by uv."""

import datetime
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.envs import conflicts
from compatmatrix.envs.builds import Wheel
from compatmatrix.envs.lockfile import Lock, parse_pins
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import NoVerdictError
from compatmatrix.files import digest
from compatmatrix.plan.cells import Needs, Want
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials


class _ConflictError(Exception):
    pass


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
    kept = [f"{name}=={version}" for name, version in (prefer or {}).items()]
    kept += [f"{name} @ {url}" for name, url in (commits or {}).items()]
    compiler = _Compiler(tools, needs, kept, refresh)
    try:
        wants = compiler.pin_wants(None if needs.as_of == values.RELEASE else needs.as_of)
        if needs.as_of == values.RELEASE:
            lock = replace(lock, as_of=_week_after_newest(tools, needs, wants))
        text = compiler.compile_all(wants, wheels, lock.as_of)
    except _ConflictError as conflict:
        return replace(lock, conflict=conflict.args[0], derivation=conflict.args[1])
    pins, urls, hashes = parse_pins(without_credentials(text), "uv's resolution")
    names = {requirement_name(line) for line in needs.force}
    forced = tuple(f"{name}=={pins[name]}" for name in sorted(names & set(pins)))
    return replace(lock, pins=pins, urls=urls, hashes=hashes, forced=forced)


class _Compiler:
    def __init__(self, tools: Tools, needs: Needs, kept: list[str], refresh: bool) -> None:
        self._tools, self._needs, self._kept, self._refresh = tools, needs, kept, refresh

    def pin_wants(self, as_of: str | None) -> list[Want]:
        """Settles each floating axis alone, or the resolver might backtrack it by years."""
        floating = [want for want in self._needs.wants if want.floats]
        if not floating:
            return list(self._needs.wants)
        options = [f"--prerelease-package={want.dist}=allow" for want in floating if want.pre]
        lines = [want.dist + want.specifier for want in floating]
        pins = parse_pins(self._compile(lines, as_of, ["--no-deps", *options]), "uv")[0]
        return [
            replace(want, specifier=f"=={pins[want.dist]}") if want.floats else want
            for want in self._needs.wants
        ]

    def compile_all(self, wants: list[Want], wheels: Sequence[Wheel], as_of: str | None) -> str:
        needs = self._needs
        forced = {requirement_name(line) for line in needs.force}
        # A bare name forces what the cell itself asks for; and no force overrides an axis.
        overrides = [*needs.force, *(want.requirement() for want in wants if want.dist in forced)]
        overrides += [line for line in needs.requirements if requirement_name(line) in needs.force]
        lines = [want.requirement() for want in wants] + [wheel.requirement() for wheel in wheels]
        options = [f"--no-emit-package={wheel.name}" for wheel in wheels]
        return self._compile(
            [*lines, *needs.requirements, *needs.force],
            as_of,
            options + ["--generate-hashes"] * needs.hashes,
            overrides=overrides,
            constraints=needs.constraints,
            excludes=needs.excludes,
        )

    def _compile(
        self, lines: list[str], as_of: str | None, options: list[str], **files: Collection[str]
    ) -> str:
        python = self._tools.interpreters.find(self._needs.python)
        options = [
            *options,
            "--no-header",
            "--no-annotate",
            "--no-sources",
            "--output-file=out.txt",
        ]
        options += [f"--python={(python or self._tools.interpreters.host()).path}"]
        options += [] if python else [f"--python-version={self._needs.python}"]
        options += [f"--exclude-newer={values.cut_off(as_of).isoformat()}"] if as_of else []
        options += ["--refresh"] * self._refresh
        options += [f"--{name}={name}.txt" for name, content in files.items() if content]
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
            work = Path(name)
            # uv prefers the versions that it finds in its output file.
            for stem, content in {"in": lines, "out": self._kept, **files}.items():
                (work / f"{stem}.txt").write_text("\n".join(content), encoding="utf-8")
            uv = self._tools.uv(self._needs.index_options)
            reply = uv.with_index(["pip", "compile", "in.txt", *options], work)
            if not reply.ok:
                raise _ConflictError(*conflicts.explain(reply, as_of))
            return (work / "out.txt").read_text(encoding="utf-8")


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
