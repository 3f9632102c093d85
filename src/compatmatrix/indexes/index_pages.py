"""The files that one index has of a package."""

import datetime
import os
from urllib.parse import unquote, urlsplit

import msgspec
import pypi_simple

from compatmatrix.indexes.index_client import IndexClient
from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.release_files import File


class ForbiddenError(OSError):
    """The index answered 403, which some do for a package that they lack."""


def files_of(dist: str, index: Index, client: IndexClient) -> list[File] | None:
    """Return None if the index has no page for the package. A flat one gives all of its files."""
    if path := index.path:
        if index.flat and path.is_dir():
            return [File(name, flat=True) for name in os.listdir(path)]
        page = path if index.flat else path / dist / "index.html"
        return _from_html(page.read_bytes(), index) if index.flat or page.is_file() else None
    response = client.get(index, "" if index.flat else f"{dist}/")
    if not index.flat and response.status_code in (404, *index.ignored_codes):
        return None
    if not index.flat and response.status_code == 403:
        raise ForbiddenError("403 Forbidden")
    response.raise_for_status()
    if "json" not in response.headers.get("Content-Type", ""):
        return _from_html(response.content, index)
    listed = pypi_simple.ProjectPage.from_json_data(response.json()).packages
    return [File(p.filename, p.upload_time, p.is_yanked, p.requires_python) for p in listed]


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
