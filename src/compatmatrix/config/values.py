"""The small languages inside a matrix file. Each parser raises ValueError with advice."""

import datetime
import math
import re

from packaging.version import InvalidVersion, Version

from compatmatrix.errors import suggestion
from compatmatrix.shared import conditions
from compatmatrix.shared.pythons import FREE_THREADED, parse_python

NONE = "none"
AUTO = "auto"
LATEST = "latest"
PRE = "pre"
RELEASE = "release"

_PLATFORMS = ("linux", "darwin", "win32")
_EVERYDAY_PLATFORMS = {"windows": "win32", "macos": "darwin", "mac": "darwin", "osx": "darwin"}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "": 1}
_BYTES = {
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "tb": 10**12,
    **dict.fromkeys(["k", "ki", "kib"], 2**10),
    **dict.fromkeys(["m", "mi", "mib"], 2**20),
    **dict.fromkeys(["g", "gi", "gib"], 2**30),
    **dict.fromkeys(["t", "ti", "tib"], 2**40),
}
# Short, so that not even a pattern that backtracks badly takes long over them.
_UNRELATED_ERRORS = ("OSError: a b", "KeyError: 'x'", "TypeError: 1")


def seconds(text: str | float) -> float:
    """Return the seconds of a duration such as "1h30m"."""
    written = str(text).lower()
    parts = re.findall(r"(\d+(?:\.\d+)?)\s*([a-z]*)", written)
    understood = "".join(number + unit for number, unit in parts)
    if understood == re.sub(r"\s", "", written) and all(unit in _SECONDS for _, unit in parts):
        total = sum(float(number) * _SECONDS[unit] for number, unit in parts)
        if 0 < total < math.inf:
            return total
    raise ValueError(f'{text!r} is not a duration; write it like "90s", "15m" or "1h30m"')


def size(text: str) -> int:
    """Return the bytes of a size such as "4GiB"."""
    match = re.fullmatch(r"\s*(?P<number>\d+(?:\.\d+)?)\s*(?P<unit>[a-z]+)\s*", text.lower())
    if match and match["unit"] in _BYTES:
        total = float(match["number"]) * _BYTES[match["unit"]]
        if 1 <= total < 2**63:
            return int(total)
    raise ValueError(f'{text!r} is not a size; write it like "500MB" or "4GiB"')


def cut_off(text: str) -> datetime.datetime:
    """Return the last instant that counts. A date includes its whole day, in UTC everywhere."""
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.datetime.min
    if not 1970 <= moment.year < 9999:
        raise ValueError(f'{text!r} is not a date; write it like "2024-06-01"')
    if len(text) <= len("2024-06-01"):
        moment += datetime.timedelta(days=1, microseconds=-1)
    return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def as_of(text: str) -> None:
    if text != RELEASE:
        cut_off(text)


def specifier(text: str) -> None:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(f'{text!r} is not a specifier; write it like ">=1.26,<3"') from None


def axis_specifier(text: str) -> str | None:
    """Return the specifier that an axis value stands for, or None for "none"."""
    if text in (NONE, LATEST, PRE):
        return {NONE: None, LATEST: "", PRE: ">=0.dev0"}[text]
    if text[:1] in tuple("<>=!~"):
        specifier(text)
        return text.replace(" ", "")
    if text != text.strip() or re.fullmatch(r"[vV]\d+(\.\d+)?", text):
        # PEP 440 would read " 2.1" and "v2.1" as exactly 2.1.0, and "2.1" is every 2.1.x.
        raise ValueError(f"{text!r} is not a version; did you mean {text.strip().lstrip('vV')!r}?")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return f"=={text}.*"
    if re.fullmatch(r"[0-9]+(\.[0-9]+)*\.\*", text):
        return f"=={text}"
    try:
        return f"=={Version(text)}"
    except InvalidVersion:
        words = suggestion(text.lower(), (NONE, LATEST, PRE), "words allowed")
        if series := re.fullmatch(r"([0-9]+(\.[0-9]+)?)\.[xX]", text):
            words = f"did you mean {series[1]!r}?"
        raise ValueError(f"{text!r} is not a version or a specifier; {words}") from None


def python_version(text: str) -> None:
    version, kind = parse_python(text)
    found = re.fullmatch(r"3\.([6-9]|[1-9][0-9])(\.[0-9]+)?", version)
    if not found:
        raise ValueError(
            f"{text!r} is not a Python from 3.6 on; "
            'write it like "3.11", "3.11.7", "3.13t" or "pypy3.11"'
        )
    if kind == FREE_THREADED and int(found[1]) < 13:
        raise ValueError(f"{text!r} does not exist; free-threaded builds begin with 3.13t")


def condition(text: str) -> None:
    """Check a condition, and refuse one that parses but would silently hold never or always."""
    import difflib

    parsed = conditions.parse(text)
    for _, written in parsed.clauses:
        wanted = written.lower()
        if series := re.fullmatch(r"([0-9]+(\.[0-9]+)*)\.x", wanted):
            raise ValueError(f"{text!r} has no wildcard; did you mean {series[1]}.*?")
        if wanted.strip("'\"") != wanted:
            raise ValueError(f"{text!r} has quotes in its value; remove them")
        if parsed.name == "python" and re.fullmatch(r"pypy\d+", wanted):
            raise ValueError(f"{text!r} names no version; write python==pypy or python==pypy3.11")
        if parsed.name == "platform" and wanted not in _PLATFORMS:
            close = difflib.get_close_matches(wanted, _PLATFORMS, n=1)
            if meant := _EVERYDAY_PLATFORMS.get(wanted) or next(iter(close), None):
                raise ValueError(f"{text!r}: platform is sys.platform; did you mean {meant!r}?")


def name(text: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", text):
        raise ValueError(f"{text!r} is not a name; use letters and digits, with . _ - inside")


def variable_name(text: str) -> None:
    if not re.fullmatch(r"[^=\0\s]+", text):
        raise ValueError(f"{text!r} is not a variable name; write it like ONNX_OPSET")


def module_name(text: str) -> None:
    if not all(part.isidentifier() for part in text.split(".")):
        raise ValueError(
            f"{text!r} is not a module's name; write it as an import does, like sklearn"
        )


def variable_glob(text: str) -> None:
    if not re.fullmatch(r"[^=,$\s]+", text):
        raise ValueError(f'{text!r} is not a name or a glob; write them like ["HF_*", "TZ"]')


def requirement(text: str) -> None:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        Requirement(text.replace("\n", " "))  # Or an address could carry a second line.
    except (InvalidRequirement, RecursionError):
        raise ValueError(f'{text!r} is not a requirement; write it like "numpy==1.26.4"') from None


def pattern(text: str) -> None:
    try:
        compiled = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{text!r} is not a regular expression ({error}); put a backslash before ( [ * + ?"
        ) from None
    if compiled.search("") or all(map(compiled.search, _UNRELATED_ERRORS)):
        raise ValueError(f"{text!r} matches every error; quote a part of the real message")


def link(text: str) -> None:
    if not re.fullmatch(r"https?://\S+", text):
        raise ValueError(f"{text!r} is not a link; give the report's whole https:// address")
