"""The files that one index has of a package."""

import datetime
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
import pypi_simple

from compatmatrix.indexes.index_client import IndexClient
from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.release_files import File


class ForbiddenError(OSError):
    """The index answered 403, which some do for a package that they lack."""


def files_of(dist: str, index: Index, client: IndexClient) -> list[File] | None:
    """Return the files that an index has of a package, or None if it has no page for it.

    A flat index gives all of its files, whatever their package.
    """
    if index.path:
        return _files_on_disk(dist, index, index.path)
    if index.flat:
        response = client.get(index)
    else:
        response = client.get(index, f"{dist}/")
        if response.status_code in (404, *index.ignored_codes):
            return None
        if response.status_code == 403:
            raise ForbiddenError("403 Forbidden")
    response.raise_for_status()
    if "json" not in response.headers.get("Content-Type", ""):
        return _from_html(response.content, index)
    listed = pypi_simple.ProjectPage.from_json_data(response.json()).packages
    return [File(p.filename, p.upload_time, p.is_yanked, p.requires_python) for p in listed]


def _files_on_disk(dist: str, index: Index, path: Path) -> list[File] | None:
    if index.flat and path.is_dir():
        return [File(name, flat=True) for name in os.listdir(path)]
    if index.flat:
        return _from_html(path.read_bytes(), index)
    page = path / dist / "index.html"
    return _from_html(page.read_bytes(), index) if page.is_file() else None


def _from_html(html: bytes, index: Index) -> list[File]:
    return [
        File(
            name=unquote(urlsplit(link.url).path.rsplit("/", 1)[-1]),
            uploaded=_time(link.get_str_attrib("data-upload-time")),
            yanked="data-yanked" in link.attrs,
            requires_python=link.get_str_attrib("data-requires-python"),
            flat=index.flat,
        )
        for link in pypi_simple.RepositoryPage.from_html(html).links
    ]


def _time(text: str | None) -> datetime.datetime | None:
    try:
        moment = msgspec.convert(text, datetime.datetime)
    except msgspec.ValidationError:
        return None
    return moment if moment.tzinfo else None
