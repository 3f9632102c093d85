"""The calls to `uv pip compile` behind one lock."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.indexes.uv import Reply, Uv
from compatmatrix.locking import conflicts
from compatmatrix.locking.lockfile import parse_pins
from compatmatrix.locking.own_packages import OwnPackages, refuse_overrides, write_index_sources
from compatmatrix.once import Once
from compatmatrix.plan.cells import AxisPackage, EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.shared.conditions import normalise

if TYPE_CHECKING:
    from compatmatrix.indexes.releases import Releases

_UNDATED = re.compile(r"`([\w.]+)-([^-`]+)(?:-\S+\.whl|\.tar\.gz)` is missing an upload date")
# Each of these undoes a setting of [tool.uv.pip] that would put more than pins in the output.
PLAIN_COMPILE = [
    "compile",
    "--no-header",
    "--no-annotate",
    "--no-universal",
    "--strip-extras",
    "--strip-markers",
    "--no-emit-index-url",
    "--no-emit-find-links",
    "--no-emit-build-options",
]


class ConflictError(Exception):
    """The requirements cannot all hold. `derivation` is uv's own account of why."""

    def __init__(self, sentence: str, derivation: str) -> None:
        super().__init__(sentence, derivation)
        self.sentence = sentence
        self.derivation = derivation


def left_out(dist: str) -> NoVerdictError:
    return NoVerdictError(
        f"uv's settings leave {dist} out, and the cell's label has it; remove it from "
        "`exclude-dependencies` or `override-dependencies`"
    )


class PipCompile:
    def __init__(
        self,
        spec: EnvironmentSpec,
        own: OwnPackages,
        *,
        uv: Uv,
        target: Sequence[str],
        releases: Callable[[], "Releases"],
        answers: Once,
        prefer: Mapping[str, str],
        commits: Mapping[str, str],
        refresh: bool,
    ) -> None:
        """`answers` holds the axes that other cells have settled.

        `target` has the options that name the Python and the platform.
        """
        self._spec = spec
        self._own = own
        self._uv = uv
        self._target = target
        self._releases = releases
        self._answers = answers
        self._prefer = prefer
        self._commits = commits
        self._refresh = refresh
        self._undated: set[str] = set()
        self._doubted: set[str] = set()

    def pin_axes(self, as_of: str | None, doubted_by: str = "") -> list[AxisPackage]:
        """Pin each floating axis alone, since the resolver might backtrack it by years.

        That trusts the index's word on which Pythons a release admits, and some give none. The
        metadata itself is read for the packages that the text `doubted_by` mentions.
        """
        packages = self._spec.axis_packages
        self._doubted |= {
            package.dist for package in packages if conflicts.mentions(doubted_by, package.dist)
        }
        return [self._pin(package, as_of) if package.floats else package for package in packages]

    def compile_all(self, packages: list[AxisPackage], as_of: str | None) -> str:
        """Resolve the whole cell around its pinned axes, and return uv's output."""
        spec = self._spec
        own = self._own
        forced = {requirement_name(line) for line in spec.force}
        lines = [package.requirement() for package in packages] + own.requirements()
        # A bare name forces what the cell itself asks for; and no override holds against an axis
        # or a source.
        overridden = forced | self._uv.index.overridden
        overrides = [*spec.force, *own.overrides]
        overrides += [line for line in lines if requirement_name(line) in overridden]
        bare = set(spec.force) - {package.dist for package in packages}
        overrides += [line for line in spec.requirements if requirement_name(line) in bare]
        refuse_overrides(own.indexes, overridden)
        provided = self._provided_versions(packages, forced)
        unlisted = [*provided, *(wheel.name for wheel in own.wheels)]
        options = [f"--no-emit-package={name}" for name in unlisted]
        options += ["--deps", "--generate-hashes" if spec.hashes else "--no-generate-hashes"]
        options += self._choice_options(packages)
        resolution = spec.resolution or self._uv.project.deciding().get("resolution")
        if resolution == "lowest-direct":
            lines += own.direct
        prefer = self._preferences(resolution, as_of)
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
            folder = Path(name)
            lines += [_stand_in(folder, name, version) for name, version in provided.items()]
            # If one of these turns up, the caller tries again with the user's own package.
            overrides += [_stand_in(folder, name, "0") for name in own.unused - overridden]
            return self._compile(
                [*lines, *spec.requirements, *spec.force],
                as_of,
                options,
                prefer,
                overrides=overrides,
                constraints=spec.constraints,
                excludes=[name for name in spec.excludes if name not in provided],
            )

    def _choice_options(self, packages: list[AxisPackage]) -> list[str]:
        """Return the keys `resolution` and `prerelease` as options. Neither moves an axis."""
        spec = self._spec
        options = []
        if spec.resolution:
            options.append(f"--resolution={spec.resolution}")
        if spec.prerelease:
            options.append(f"--prerelease={spec.prerelease}")
            options += [f"--prerelease-package={package.dist}=allow" for package in packages]
        return options

    def _preferences(self, resolution: str | None, as_of: str | None) -> Mapping[str, str]:
        """Return the versions that uv should keep where they fit.

        A package that is to be at its lowest has none, or a lowered bound would go untested. The
        exception is a pytest with no lower bound, whose first releases cannot run a cell.
        """
        if resolution not in ("lowest", "lowest-direct"):
            return self._prefer
        direct = [*self._spec.requirements, *self._spec.force, *self._own.direct]
        prefer = {}
        if resolution == "lowest-direct":
            names = set(map(requirement_name, direct))
            prefer = {name: pin for name, pin in self._prefer.items() if name not in names}
        if pytest := self._pytest_without_floor([*direct, *self._spec.constraints]):
            newest = self._pin(pytest, as_of)
            prefer["pytest"] = newest.specifier.removeprefix("==")
        return prefer

    def _pytest_without_floor(self, lines: list[str]) -> AxisPackage | None:
        """Return what the lines ask of pytest, unless that is nothing or has a lower bound."""
        from packaging.requirements import Requirement

        asked = [Requirement(line) for line in lines if requirement_name(line) == "pytest"]
        clauses = [clause for requirement in asked for clause in requirement.specifier]
        if not asked or any(requirement.url for requirement in asked):
            return None
        if any(clause.operator not in ("<", "<=", "!=") for clause in clauses):
            return None
        return AxisPackage("pytest", ",".join(sorted(map(str, clauses))))

    def _provided_versions(self, packages: list[AxisPackage], forced: set[str]) -> dict[str, str]:
        """Return each name that an axis package provides, with that package's version."""
        versions = {
            package.dist: package.specifier.removeprefix("==")
            for package in packages
            if not package.url and package.dist not in forced
        }
        return {name: versions[dist] for name, dist in self._spec.provided if dist in versions}

    def _pin(self, package: AxisPackage, as_of: str | None) -> AxisPackage:
        spec = self._spec
        find = self._newest_that_fits if package.dist in self._doubted else self._newest
        preferred = self._prefer.get(package.dist)
        key = (
            find.__name__,
            package,
            preferred,
            spec.python,
            spec.index_options,
            as_of,
            self._refresh,
        )
        version = self._answers.get(key, lambda: find(package, as_of))
        return replace(package, specifier=f"=={version}")

    def _newest(self, package: AxisPackage, as_of: str | None) -> str:
        text = self._alone(package, as_of, "--no-deps")
        pins, _, _ = parse_pins(text, "uv's resolution")
        version = pins.get(package.dist)
        if version is None:
            raise left_out(package.dist)
        if package.dist in self._undated:
            # uv passes over a release with no date. This raises if such a release is newer.
            public_version = version.partition("+")[0]
            newer = f"{package.specifier},>{public_version}".lstrip(",")
            cut_off = values.cut_off(as_of) if as_of else None
            self._releases().available(package.dist, newer, cut_off, package.pre)
        return version

    def _newest_that_fits(self, package: AxisPackage, as_of: str | None) -> str:
        """Return the newest release whose metadata admits the Python; else the newest of all."""
        newest = self._newest(package, as_of)
        version = newest
        while self._excludes_python(replace(package, specifier=f"=={version}"), as_of):
            package = replace(package, specifier=f"{package.specifier},!={version}".lstrip(","))
            try:
                version = self._newest(package, as_of)
            except ConflictError:
                return newest
        return version

    def _excludes_python(self, package: AxisPackage, as_of: str | None) -> bool:
        try:
            self._alone(package, as_of, "--deps")
        except ConflictError as conflict:
            return conflicts.excludes_python(conflict.derivation, package.dist)
        except PackageError:
            pass  # One of its dependencies does not build, and the whole cell may not need that.
        return False

    def _alone(self, package: AxisPackage, as_of: str | None, depth: str) -> str:
        """Resolve one package by itself. `depth` is "--deps" or "--no-deps"."""
        line = package.dist + package.specifier
        options = [depth, "--no-generate-hashes"]
        if depth == "--no-deps":
            options.append("--resolution=highest")
        if package.pre:
            options.append(f"--prerelease-package={package.dist}=allow")
        overrides = [line] if package.dist in self._uv.index.overridden else []
        # Its dependencies are of no interest here, and no namesake of the user's may be fetched.
        own = {
            *self._own.unused,
            *self._own.indexes,
            *map(requirement_name, self._own.requirements()),
        }
        excludes = sorted(own - {package.dist})
        return self._compile(
            [line], as_of, options, self._prefer, overrides=overrides, excludes=excludes
        )

    def _compile(
        self,
        lines: list[str],
        as_of: str | None,
        options: list[str],
        prefer: Mapping[str, str],
        **files: Collection[str],
    ) -> str:
        """Return uv's resolution of the lines, or raise ConflictError.

        Under a cut-off, uv drops a preferred version of which some index has an undated copy,
        though another has it dated. As a constraint the same version is found, so each such
        version is held by one, until it stands in the way.
        """
        prefer = dict(prefer)
        held: dict[str, str] = {}
        while True:
            limits = list(files.get("constraints", ()))
            limits += [f"{name}=={version}" for name, version in held.items()]
            reply, text = self._call(lines, as_of, options, prefer, files | {"constraints": limits})
            undated = _undated_in(reply)
            self._undated |= {name for name, _ in undated}
            if dropped := undated & prefer.items():
                for name, _ in dropped:
                    held[name] = prefer.pop(name)
            elif reply.ok:
                return text
            elif held:
                blamed = [name for name in held if f"{name}=={held[name]}" in reply.error]
                for name in blamed or list(held):
                    del held[name]
            else:
                raise ConflictError(*conflicts.explain(reply, as_of))

    def _call(
        self,
        lines: list[str],
        as_of: str | None,
        options: list[str],
        prefer: Mapping[str, str],
        files: Mapping[str, Collection[str]],
    ) -> tuple[Reply, str]:
        """Run uv once. `files` has the lines for each option that takes a file, by its name."""
        options = [*options, *self._target]
        if as_of:
            options.append(f"--exclude-newer={values.cut_off(as_of).isoformat()}")
        if self._refresh:
            options.append("--refresh")
        # uv prefers the versions that it finds in its output file.
        kept = [f"{name}=={version}" for name, version in prefer.items()]
        kept += [f"{name} @ {url}" for name, url in self._commits.items()]
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
            work = Path(name)
            for stem, content in {"in": lines, "out": kept, **files}.items():
                path = work / f"{stem}.txt"
                path.write_text("\n".join(content), encoding="utf-8")
                if stem in files and content:
                    # As an address, because uv splits these options at spaces.
                    options.append(f"--{stem}={path.as_uri()}")
            inputs = [work / "in.txt"]
            if self._own.indexes:
                inputs.append(write_index_sources(self._own.indexes, work))
            reply = self._uv.pip([*PLAIN_COMPILE, *inputs, *options, "-o", work / "out.txt"])
            return reply, (work / "out.txt").read_text(encoding="utf-8")


def _undated_in(reply: Reply) -> set[tuple[str, str]]:
    """Return the name and version of each release that uv found without an upload time."""
    return {(normalise(name), version) for name, version in _UNDATED.findall(reply.output)}


def _stand_in(folder: Path, name: str, version: str) -> str:
    """Write an empty wheel that is never installed, and return the requirement for it.

    What others ask of a provided name is then held against the version of its provider.
    """
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
    return f"{name} @ {path.as_uri()}"
