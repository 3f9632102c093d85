"""Turns what a cell asks for into a lock."""

import datetime
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.config import values
from compatmatrix.config.uv_project import strings_in
from compatmatrix.errors import NoVerdictError
from compatmatrix.indexes.access import Indexes
from compatmatrix.indexes.index_options import IndexOptions, IndexTable
from compatmatrix.locking.conflicts import mentions, unlisted
from compatmatrix.locking.inputs_digest import inputs_digest
from compatmatrix.locking.local_packages import LocalPackages
from compatmatrix.locking.lockfile import Lock, parse_pins
from compatmatrix.locking.own_packages import OwnPackages
from compatmatrix.locking.pip_compile import ConflictError, PipCompile, left_out
from compatmatrix.locking.target import target_options
from compatmatrix.once import Once
from compatmatrix.plan.cells import AxisPackage, EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.pythons import running_python

if TYPE_CHECKING:
    from compatmatrix.indexes.releases import Releases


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
        from compatmatrix.indexes.releases import Releases

        def source_of(dist: str) -> IndexTable | None:
            spec = EnvironmentSpec(
                running_python(), axis_packages=(AxisPackage(dist),), index_options=options
            )
            return self.packages.find(spec).indexes.get(dist)

        return self._once.get(options, lambda: Releases(self.indexes.uv(options), source_of))

    def newest(
        self, spec: EnvironmentSpec, as_of: str | None, refresh: bool, prefer: Mapping[str, str]
    ) -> str | None:
        """Return the release that a cell would get of its only axis package, if there is one."""
        (package,) = spec.axis_packages
        compiler = self._pip_compile(
            spec, self.packages.find(spec), prefer=prefer, commits={}, refresh=refresh
        )
        try:
            (pinned,) = compiler.pin_axes(as_of, doubted_by=package.dist)
        except ConflictError:
            self.releases(spec.index_options).of(package.dist)  # A login page reads as a conflict.
            return None
        return pinned.specifier.removeprefix("==")

    def lock_inputs(self, spec: EnvironmentSpec, lock: Lock | None = None) -> str:
        """Return the digest that a lock must have in its header to be up to date."""
        own = self.packages.in_lock(spec, lock)
        return inputs_digest(spec, own.wheels, self._settings(spec, own))

    def resolve(
        self,
        spec: EnvironmentSpec,
        prefer: Mapping[str, str] | None = None,
        refresh: bool = False,
        commits: Mapping[str, str] | None = None,
    ) -> Lock:
        """Return a lock with pins or with a conflict. Raise NoVerdictError if there is neither.

        Versions in `prefer`, and git addresses in `commits`, are kept wherever they still fit.
        `refresh` asks the index again and not uv's cache of it.
        """
        also: frozenset[str] = frozenset()
        while True:
            own = self.packages.find(spec, also)
            compiler = self._pip_compile(spec, own, prefer or {}, commits or {}, refresh)
            lock = self._resolve_once(spec, own, compiler)
            # If someone else's package requires one of the user's, that one is needed after all.
            needed = own.unused & {*lock.pins, *lock.urls}
            if not needed:
                break
            also |= needed
        return replace(lock, inputs=self.lock_inputs(spec, lock))

    def _resolve_once(self, spec: EnvironmentSpec, own: OwnPackages, compiler: PipCompile) -> Lock:
        lock = Lock(
            python=spec.python,
            platform=self.platform,
            as_of=spec.as_of,
            resolution=spec.resolution,
            prerelease=spec.prerelease,
            excluded=spec.excludes,
            locals=tuple(wheel.local.path for wheel in own.wheels),
        )
        by_release = spec.as_of == values.RELEASE
        axis_cut_off = None if by_release else spec.as_of
        packages = list(spec.axis_packages)
        try:
            packages = compiler.pin_axes(axis_cut_off)
            while True:
                if by_release:
                    lock = replace(lock, as_of=self._week_after_newest(spec, packages))
                try:
                    text = compiler.compile_all(packages, lock.as_of)
                    break
                except ConflictError as conflict:
                    # An axis may have floated to a release that rules this Python out.
                    fitting = compiler.pin_axes(axis_cut_off, doubted_by=conflict.derivation)
                    if fitting == packages:
                        raise
                    packages = fitting
        except ConflictError as conflict:
            self._confirm_listed(spec, lock, conflict.derivation)
            sentence = self._with_context(conflict.sentence, spec, packages)
            return replace(lock, conflict=sentence, derivation=conflict.derivation)
        pins, urls, hashes = parse_pins(without_credentials(text), "uv's resolution")
        for package in packages:
            if package.dist not in pins and package.dist not in urls:
                raise left_out(package.dist)
        names = {requirement_name(line) for line in spec.force}
        names |= self.indexes.uv(spec.index_options).index.overridden
        forced = tuple(f"{name}=={pins[name]}" for name in sorted(names & set(pins)))
        return replace(lock, pins=pins, urls=urls, hashes=hashes, forced=forced)

    def _confirm_listed(self, spec: EnvironmentSpec, lock: Lock, derivation: str) -> None:
        """Raise unless the index really lists each package that is said to lack a version.

        A conflict is locked for good, and a login page reads as an index without releases.
        """
        provided = {name for name, _ in spec.provided}
        local = {wheel.name for wheel in self.packages.wheels(spec, lock)}
        for dist in set(unlisted(derivation)) - provided - local:
            self.releases(spec.index_options).of(dist)

    def _with_context(
        self, sentence: str, spec: EnvironmentSpec, packages: Sequence[AxisPackage]
    ) -> str:
        """Add to a conflict's sentence the providers and the uv settings that bear on it."""
        requirements = {package.dist: package.requirement() for package in packages}
        for name, dist in spec.provided:
            if mentions(sentence, name):
                sentence += f"; here {name} is {requirements.get(dist, dist)}"
        settings = self.indexes.project_settings(spec.index_options).deciding()
        for key in ("override-dependencies", "constraint-dependencies"):
            written = strings_in(settings.get(key))
            lines = [line for line in written if mentions(sentence, requirement_name(line))]
            if lines:
                sentence += f"; uv's {key} has {without_credentials(', '.join(lines))}"
        return sentence

    def _settings(self, spec: EnvironmentSpec, own: OwnPackages) -> dict[str, object]:
        settings = self.indexes.project_settings(spec.index_options).deciding()
        if places := own.places():
            settings["sources"] = places
        return settings

    def _week_after_newest(
        self, spec: EnvironmentSpec, packages: Sequence[AxisPackage]
    ) -> str | None:
        """Return the day that `as-of = "release"` stands for, or None if no axis has a date."""
        releases = self.releases(spec.index_options)
        dates = []
        for package in packages:
            if package.url:
                continue
            # As in uv, `==2.1.0` takes in 2.1.0+cpu, and prefers it.
            wanted = SpecifierSet(package.specifier)
            found = [
                release
                for release in releases.of(package.dist)
                if wanted.contains(release.version, prereleases=True)
            ]
            dated = [release.uploaded for release in found if release.uploaded]
            if found and not dated:
                raise NoVerdictError(
                    f"the index gives no upload time for {package.dist} {found[-1].version}, so "
                    'as-of = "release" cannot be applied; use an index that does, or remove as-of'
                )
            if dated:
                dates.append(dated[-1])
        if not dates:
            return None
        return (max(dates) + datetime.timedelta(weeks=1)).date().isoformat()

    def _pip_compile(
        self,
        spec: EnvironmentSpec,
        own: OwnPackages,
        prefer: Mapping[str, str],
        commits: Mapping[str, str],
        refresh: bool,
    ) -> PipCompile:
        return PipCompile(
            spec,
            own,
            uv=self.indexes.uv(spec.index_options),
            target=target_options(self.interpreters, spec.python, self.platform),
            releases=lambda: self.releases(spec.index_options),
            answers=self._once,
            prefer=prefer,
            commits=commits,
            refresh=refresh,
        )
