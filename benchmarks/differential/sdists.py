"""Fetching and unpacking a project's sdist."""

import os
import tarfile
from pathlib import Path

import pypi_simple
from commands import StepError

_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")


def fetch(name: str, version: str, folder: Path) -> Path:
    """Download a release's sdist into the folder, check its digest, and return its path."""
    configured = [os.environ[key] for key in _INDEX_VARIABLES if os.environ.get(key)]
    index = configured[0] if configured else pypi_simple.PYPI_SIMPLE_ENDPOINT
    try:
        with pypi_simple.PyPISimple(index) as client:
            for file in client.get_project_page(name).packages:
                if file.version == version and file.filename.endswith(".tar.gz"):
                    path = folder / file.filename
                    client.download_package(file, path, verify=bool(file.digests))
                    return path
    except (OSError, pypi_simple.NoSuchProjectError) as error:
        raise StepError(f"could not fetch {name} {version}: {error}") from None
    raise StepError(f"the index has no sdist of {name} {version}")


def unpack(sdist: Path, folder: Path) -> Path:
    """Unpack a fresh copy under the folder, and return the project's root."""
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return folder / sdist.name.removesuffix(".tar.gz")
