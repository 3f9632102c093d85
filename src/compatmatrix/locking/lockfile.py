"""A lock, and its text: a requirements file that pip can install, under a header of comments."""

import re

import msgspec

from compatmatrix.config import values
from compatmatrix.config.requirements import logical_lines
from compatmatrix.errors import UsageError
from compatmatrix.shared.conditions import normalise

FORMAT = 1
_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)(?:==([\w.!+]+)| @ ([a-z+]+://\S+))")


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    python: str
    platform: str
    inputs: str = ""
    """A digest of all that it was resolved from."""
    as_of: str | None = None
    resolution: str | None = None
    prerelease: str | None = None
    forced: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    locals: tuple[str, ...] = ()
    pins: dict[str, str] = {}
    """Normalised name to version."""
    urls: dict[str, str] = {}
    """Packages from git or a direct address, whose version is known only once installed."""
    hashes: dict[str, tuple[str, ...]] = {}
    conflict: str = ""
    """Set where there is no resolution."""
    derivation: str = ""
    """The resolver's own account of the conflict."""

    def lines(self) -> list[str]:
        """Return one requirement a package, in the order of their names, with its hashes."""
        named = {name: f"{name}=={version}" for name, version in self.pins.items()}
        named |= {name: f"{name} @ {url}" for name, url in self.urls.items()}
        return [
            " \\\n    --hash=".join([named[name], *self.hashes.get(name, ())])
            for name in sorted(named)
        ]

    def text(self) -> str:
        header = [
            ("format", str(FORMAT)),
            ("python", self.python),
            ("platform", self.platform),
            ("as-of", self.as_of or "none"),
            ("resolution", self.resolution),
            ("prerelease", self.prerelease),
            *(("forced", pin) for pin in self.forced),
            *(("excluded", name) for name in self.excluded),
            *(("local", path) for path in self.locals),
            ("inputs", self.inputs),
            ("conflict", self.conflict),
            ("derivation", self.derivation),
        ]
        usage = "" if self.conflict else " Install it with `pip install --no-deps -r`."
        comments = [f"# {key}: {value}" for key, value in header if value]
        return "\n".join([f"# A compatmatrix lock.{usage}", *comments, *self.lines(), ""])


def parse_lock(text: str, where: str) -> Lock:
    """Read a lock. Only pins are accepted, so that it cannot pass options to an installer."""
    header: dict[str, list[str]] = {}
    for key, value in re.findall(r"^# ([a-z-]+): (.*)", text, re.MULTILINE):
        header.setdefault(key, []).append(value.rstrip())

    def one(key: str) -> str:
        return header.get(key, [""])[0]

    if not re.fullmatch(r"[0-9]{1,9}", one("format")):
        raise UsageError(f"{where}: not a compatmatrix lock; delete it and run `compatmatrix lock`")
    if int(one("format")) > FORMAT:
        raise UsageError(
            f"{where}: a lock of format {one('format')}, and this compatmatrix reads up to format "
            f"{FORMAT}; upgrade compatmatrix"
        )
    pins, urls, hashes = parse_pins(text, where)
    as_of = None if one("as-of") in ("", "none") else one("as-of")
    try:
        # Both end up on uv's command line.
        values.python_version(one("python"))
        if as_of:
            values.as_of(as_of)
    except ValueError as error:
        raise UsageError(f"{where}: in its header, {error}") from None
    return Lock(
        python=one("python"),
        platform=one("platform"),
        inputs=one("inputs"),
        as_of=as_of,
        resolution=one("resolution") or None,
        prerelease=one("prerelease") or None,
        forced=tuple(header.get("forced", ())),
        excluded=tuple(header.get("excluded", ())),
        locals=tuple(header.get("local", ())),
        pins=pins,
        urls=urls,
        hashes=hashes,
        conflict=one("conflict"),
        derivation=one("derivation"),
    )


def parse_pins(
    text: str, where: str
) -> tuple[dict[str, str], dict[str, str], dict[str, tuple[str, ...]]]:
    """Return the versions, the direct addresses and the hashes in a text, each by package."""
    pins: dict[str, str] = {}
    urls: dict[str, str] = {}
    for number, line in logical_lines(text):
        if not (match := _PIN.fullmatch(line)):
            raise UsageError(
                f"{where}, line {number}: {line[:80]!r} is not a name==version pin; "
                "delete the lock and run `compatmatrix lock`"
            )
        written_name, version, url = match.groups()
        name = normalise(written_name)
        if name in pins or name in urls:
            raise UsageError(
                f"{where}, line {number}: {name} is pinned twice, as after a merge; "
                "delete the lock and run `compatmatrix lock`"
            )
        if version:
            pins[name] = version
        else:
            urls[name] = url
    return pins, urls, _hashes_in(text)


def _hashes_in(text: str) -> dict[str, tuple[str, ...]]:
    hashes = {}
    # An entry is a line that starts with a name, and the indented lines after it.
    for name, rest in re.findall(r"^([\w.-]+)(.*(?:\n[ \t].*)*)", text, re.MULTILINE):
        if found := re.findall(r"--hash=(\w+:\w+)", rest):
            hashes[normalise(name)] = tuple(found)
    return hashes


def pin_changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [
        f"{name} {old.get(name, 'absent')} -> {new.get(name, 'absent')}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
