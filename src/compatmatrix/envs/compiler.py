"""The calls to `uv pip compile` behind one lock."""

import re
import tempfile
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.envs import conflicts
from compatmatrix.envs.builds import Wheel
from compatmatrix.envs.lockfile import parse_pins
from compatmatrix.envs.tools import Tools
from compatmatrix.envs.uv import Reply
from compatmatrix.plan.cells import Needs, Want
from compatmatrix.plan.naming import requirement_name
from compatmatrix.testing._conditions import normalise

_UNDATED = re.compile(r"`([\w.]+)-([^-`]+)(?:-\S+\.whl|\.tar\.gz)` is missing an upload date")


class ConflictError(Exception):
    """Its arguments are the sentence and the derivation."""


class Compiler:
    def __init__(
        self,
        tools: Tools,
        needs: Needs,
        prefer: Mapping[str, str],
        commits: Mapping[str, str],
        refresh: bool,
    ) -> None:
        self._tools, self._needs, self._refresh = tools, needs, refresh
        self._prefer, self._commits = prefer, commits
        self._undated: set[str] = set()

    def pin_wants(self, as_of: str | None) -> list[Want]:
        """Settles each floating axis alone, or the resolver might backtrack it by years."""
        return [self._pin(want, as_of) if want.floats else want for want in self._needs.wants]

    def compile_all(self, wants: list[Want], wheels: Sequence[Wheel], as_of: str | None) -> str:
        needs = self._needs
        forced = {requirement_name(line) for line in needs.force}
        # A bare name forces what the cell itself asks for; and no force overrides an axis.
        overrides = [*needs.force, *(want.requirement() for want in wants if want.dist in forced)]
        bare = set(needs.force) - {want.dist for want in wants}
        overrides += [line for line in needs.requirements if requirement_name(line) in bare]
        versions = {w.dist: w.specifier[2:] for w in wants if not w.url and w.dist not in forced}
        twins = {name: versions[dist] for name, dist in needs.provided if dist in versions}
        lines = [want.requirement() for want in wants] + [wheel.requirement() for wheel in wheels]
        options = [f"--no-emit-package={name}" for name in (*twins, *(w.name for w in wheels))]
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as folder:
            lines += [_stand_in(Path(folder), name, version) for name, version in twins.items()]
            return self._compile(
                [*lines, *needs.requirements, *needs.force],
                as_of,
                options + ["--generate-hashes"] * needs.hashes,
                overrides=overrides,
                constraints=needs.constraints,
                excludes=[name for name in needs.excludes if name not in twins],
            )

    def _pin(self, want: Want, as_of: str | None) -> Want:
        def newest() -> str:
            options = ["--no-deps", *[f"--prerelease-package={want.dist}=allow"] * want.pre]
            text = self._compile([want.dist + want.specifier], as_of, options)
            version = parse_pins(text, "uv's resolution")[0][want.dist]
            if as_of and want.dist in self._undated:
                # uv passes over a release with no date, and this refuses one that is newer.
                newer = f"{want.specifier},>{version.partition('+')[0]}".lstrip(",")
                releases = self._tools.releases(self._needs.index_options)
                releases.available(want.dist, newer, values.cut_off(as_of), want.pre)
            return version

        needs, preferred = self._needs, self._prefer.get(want.dist)
        key = ("newest", want, preferred, needs.python, needs.index_options, as_of, self._refresh)
        return replace(want, specifier=f"=={self._tools.once.get(key, newest)}")

    def _compile(
        self, lines: list[str], as_of: str | None, options: list[str], **files: Collection[str]
    ) -> str:
        """Under a cut-off, uv drops a preferred version of which some index has an undated copy,
        though another has it dated. As a constraint the same version is found, so each that shows
        up becomes one, until it stands in the way."""
        prefer, held = dict(self._prefer), dict[str, str]()
        while True:
            limits = [*files.get("constraints", ()), *(f"{n}=={v}" for n, v in held.items())]
            reply, text = self._call(lines, as_of, options, prefer, files | {"constraints": limits})
            undated = {(normalise(n), version) for n, version in _UNDATED.findall(reply.output)}
            self._undated |= {name for name, _ in undated}
            if lost := dict(undated & prefer.items()):
                prefer, held = {n: v for n, v in prefer.items() if n not in lost}, held | lost
            elif reply.ok:
                return text
            elif held:
                blamed = [name for name, v in held.items() if f"{name}=={v}" in reply.error] or held
                held = {name: version for name, version in held.items() if name not in blamed}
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
        # uv prefers the versions that it finds in its output file.
        kept = [f"{name}=={version}" for name, version in prefer.items()]
        kept += [f"{name} @ {url}" for name, url in self._commits.items()]
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
            work = Path(name)
            for stem, content in {"in": lines, "out": kept, **files}.items():
                (work / f"{stem}.txt").write_text("\n".join(content), encoding="utf-8")
            uv = self._tools.uv(self._needs.index_options)
            reply = uv.with_index(["pip", "compile", "in.txt", *options], work)
            return reply, (work / "out.txt").read_text(encoding="utf-8")


def _stand_in(folder: Path, name: str, version: str) -> str:
    """An empty wheel under a provided name, so that what others ask of that name is held against
    the version of the distribution that provides it. It is never installed."""
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
    return f"{name} @ {path.as_uri()}"
