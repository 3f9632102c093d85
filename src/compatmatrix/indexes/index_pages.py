"""The files that one index has of a package."""

import datetime
import os
from pathlib import Path
from urllib.parse import parse_qs, unquote, urldefrag, urlsplit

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
        return _from_html(response.content, response.url, index)
    page = pypi_simple.ProjectPage.from_json_data(response.json(), response.url)
    return [
        File(
            name=listed.filename,
            uploaded=listed.upload_time,
            yanked=listed.is_yanked,
            requires_python=listed.requires_python,
            address=listed.url,
            sha256=listed.digests.get("sha256", ""),
            index=index,
        )
        for listed in page.packages
    ]


def _files_on_disk(dist: str, index: Index, path: Path) -> list[File] | None:
    if index.flat and path.is_dir():
        return [
            File(name, flat=True, address=(path / name).as_uri(), index=index)
            for name in os.listdir(path)
        ]
    if index.flat:
        return _from_html(path.read_bytes(), path.as_uri(), index)
    page = path / dist / "index.html"
    return _from_html(page.read_bytes(), page.as_uri(), index) if page.is_file() else None


def _from_html(html: bytes, page_address: str, index: Index) -> list[File]:
    return [
        File(
            name=unquote(urlsplit(link.url).path.rsplit("/", 1)[-1]),
            uploaded=_time(link.get_str_attrib("data-upload-time")),
            yanked="data-yanked" in link.attrs,
            requires_python=link.get_str_attrib("data-requires-python"),
            flat=index.flat,
            address=urldefrag(link.url).url,
            sha256=parse_qs(urldefrag(link.url).fragment).get("sha256", [""])[0],
            index=index,
        )
        for link in pypi_simple.RepositoryPage.from_html(html, page_address).links
    ]


def _time(text: str | None) -> datetime.datetime | None:
    try:
        moment = msgspec.convert(text, datetime.datetime)
    except msgspec.ValidationError:
        return None
    return moment if moment.tzinfo else None
