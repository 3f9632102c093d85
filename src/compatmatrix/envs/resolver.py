"""Turns what a cell asks for into a lock."""

import datetime
from collections.abc import Mapping, Sequence
from platform import python_version
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.config.uv_project import strings_in
from compatmatrix.envs.compiler import Compiler, ConflictError, left_out
from compatmatrix.envs.conflicts import mentions, unlisted
from compatmatrix.envs.index_options import IndexOptions, IndexTable
from compatmatrix.envs.indexes import Indexes
from compatmatrix.envs.inputs_digest import inputs_digest
from compatmatrix.envs.interpreters import Interpreters
from compatmatrix.envs.local_packages import LocalPackages
from compatmatrix.envs.lockfile import Lock, parse_pins
from compatmatrix.envs.own_packages import OwnPackages
from compatmatrix.errors import NoVerdictError
from compatmatrix.once import Once
from compatmatrix.plan.cells import Needs, Want
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials

if TYPE_CHECKING:
    from compatmatrix.envs.releases import Releases


class Resolver:
    """Answers what only an index can: which releases exist, and which of them fit together."""

    def __init__(
        self, indexes: Indexes, interpreters: Interpreters, packages: LocalPackages, platform: str
    ) -> None:
        self.indexes = indexes
        self.interpreters = interpreters
        self.packages = packages
        self.platform = platform
        self._once = Once()

    def releases(self, options: IndexOptions = ()) -> "Releases":
        """Return the release lists of a matrix's indexes."""
        from compatmatrix.envs.releases import Releases

        def source_of(dist: str) -> IndexTable | None:
            needs = Needs(python_version(), wants=(Want(dist),), index_options=options)
            return self.packages.find(needs).indexes.get(dist)

        return self._once.get(options, lambda: Releases(self.indexes.uv(options), source_of))

    def newest(self, needs: Needs, as_of: str | None, refresh: bool) -> str | None:
        """Return the release that a cell would get of its only axis package, if there is one."""
        (want,) = needs.wants
        compiler = self._compiler(needs, self.packages.find(needs), {}, {}, refresh)
        try:
            (pinned,) = compiler.pin_wants(as_of, doubted_by=want.dist)
        except ConflictError:
            self.releases(needs.index_options).of(want.dist)  # A login page reads as a conflict.
            return None
        return pinned.specifier.removeprefix("==")

    def lock_inputs(self, needs: Needs, lock: Lock | None = None) -> str:
        """Return the digest that a lock must have in its header to be up to date."""
        own = self.packages.in_lock(needs, lock)
        return inputs_digest(needs, own.wheels, self._settings(needs, own))

    def resolve(
        self,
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
            own = self.packages.find(needs, also)
            compiler = self._compiler(needs, own, prefer or {}, commits or {}, refresh)
            lock = self._resolve_once(needs, own, compiler)
            # Someone else's package requires one of the user's, so that one is needed after all.
            if not (met := own.unused & {*lock.pins, *lock.urls}):
                break
            also |= met
        return replace(lock, inputs=self.lock_inputs(needs, lock))

    def _resolve_once(self, needs: Needs, own: OwnPackages, compiler: Compiler) -> Lock:
        lock = Lock(
            python=needs.python,
            platform=self.platform,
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
                    lock = replace(lock, as_of=self._week_after_newest(needs, wants))
                try:
                    text = compiler.compile_all(wants, lock.as_of)
                    break
                except ConflictError as conflict:
                    fitting = compiler.pin_wants(axis_cut_off, doubted_by=conflict.args[1])
                    if fitting == wants:
                        raise
                    wants = fitting
        except ConflictError as conflict:
            return self._conflict(needs, wants, lock, *conflict.args)
        pins, urls, hashes = parse_pins(without_credentials(text), "uv's resolution")
        for want in wants:
            if want.dist not in pins and want.dist not in urls:
                raise left_out(want.dist)
        names = {requirement_name(line) for line in needs.force}
        names |= self.indexes.uv(needs.index_options).index.overridden
        forced = tuple(f"{name}=={pins[name]}" for name in sorted(names & set(pins)))
        return replace(lock, pins=pins, urls=urls, hashes=hashes, forced=forced)

    def _conflict(
        self, needs: Needs, wants: Sequence[Want], lock: Lock, sentence: str, derivation: str
    ) -> Lock:
        # A conflict is locked for good, so make sure that the index really has a list of these.
        not_from_an_index = {
            *dict(needs.provided),
            *(w.name for w in self.packages.wheels(needs, lock)),
        }
        for dist in set(unlisted(derivation)) - not_from_an_index:
            self.releases(needs.index_options).of(dist)
        for name, dist in needs.provided:
            if mentions(sentence, name):
                provider = next((w.requirement() for w in wants if w.dist == dist), dist)
                sentence += f"; here {name} is {provider}"
        settings = self.indexes.project_settings(needs.index_options).deciding()
        for key in ("override-dependencies", "constraint-dependencies"):
            lines = [
                s for s in strings_in(settings.get(key)) if mentions(sentence, requirement_name(s))
            ]
            if lines:
                sentence += f"; uv's {key} has {without_credentials(', '.join(lines))}"
        return replace(lock, conflict=sentence, derivation=derivation)

    def _settings(self, needs: Needs, own: OwnPackages) -> dict[str, object]:
        settings = self.indexes.project_settings(needs.index_options).deciding()
        if places := own.places():
            settings["sources"] = places
        return settings

    def _week_after_newest(self, needs: Needs, wants: Sequence[Want]) -> str | None:
        releases = self.releases(needs.index_options)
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
                    f"the index gives no upload time for {want.dist} {found[-1].version}, so "
                    'as-of = "release" cannot be applied; use an index that does, or remove as-of'
                )
            dates += dated[-1:]
        return (max(dates) + datetime.timedelta(weeks=1)).date().isoformat() if dates else None

    def _compiler(
        self,
        needs: Needs,
        own: OwnPackages,
        prefer: Mapping[str, str],
        commits: Mapping[str, str],
        refresh: bool,
    ) -> Compiler:
        return Compiler(
            needs,
            own,
            uv=self.indexes.uv(needs.index_options),
            interpreters=self.interpreters,
            releases=lambda: self.releases(needs.index_options),
            answers=self._once,
            prefer=prefer,
            commits=commits,
            refresh=refresh,
        )
