"""Which distributions a list of folders holds. importlib.metadata is absent before Python 3.8."""

import os
from email.parser import BytesHeaderParser
from typing import Dict, Iterable

from .conditions import normalise


def installed(folders: Iterable[str]) -> Dict[str, str]:
    """Return each version by its normalised name. The first folder wins, as it does for imports."""
    packages: Dict[str, str] = {}
    for folder in filter(os.path.isdir, folders):
        if _is_standard_library(folder):
            continue
        for entry in sorted(os.listdir(folder)):
            if not entry.endswith((".dist-info", ".egg-info")):
                continue
            path = os.path.join(folder, entry)
            candidates = [os.path.join(path, "METADATA"), os.path.join(path, "PKG-INFO"), path]
            for metadata in filter(os.path.isfile, candidates):
                with open(metadata, "rb") as file:
                    # Name and Version open the file; a licence text of any length may follow.
                    headers = BytesHeaderParser().parsebytes(file.read(2048))
                if headers["Name"] and headers["Version"]:
                    packages.setdefault(normalise(headers["Name"]), headers["Version"])
    return packages


def _is_standard_library(folder: str) -> bool:
    """PyPy's has the metadata of cffi, greenlet and others, which no environment installed."""
    is_of_old_pypy = os.path.basename(folder) == "lib_pypy"
    return is_of_old_pypy or os.path.isfile(os.path.join(folder, "_pypy_interact.py"))
