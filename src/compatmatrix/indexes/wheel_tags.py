"""Whether a wheel's name lets it run on this machine under a given CPython."""

import functools

from packaging import tags
from packaging.utils import parse_wheel_filename


def fits_python(wheel_name: str, python: str) -> bool:
    major, minor = map(int, python.split(".")[:2])
    *_, wheel_tags = parse_wheel_filename(wheel_name)
    return not _supported(major, minor).isdisjoint(wheel_tags)


@functools.cache
def _supported(major: int, minor: int) -> frozenset[tags.Tag]:
    name = f"cp{major}{minor}"
    abi = f"{name}m" if (major, minor) < (3, 8) else name
    version = (major, minor)
    return frozenset([*tags.cpython_tags(version, [abi]), *tags.compatible_tags(version, name)])
