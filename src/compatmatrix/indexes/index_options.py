"""What a matrix and its project say of indexes, in the form in which a cell carries it."""

from collections.abc import Iterable
from typing import Any

from compatmatrix.config.requirements import Local
from compatmatrix.indexes.index_settings import Index

IndexOptions = tuple[tuple[str, str], ...]
"""Flags of uv with their values, such as `("--index-url", address)`."""
IndexTable = dict[str, Any]
SOURCES_OF = "--sources-of"
"""Among a cell's index options, names a folder whose sources count though its wheel is built."""
OPTIONS_ON_SOURCES = ("--project", "--group", SOURCES_OF)


def named_project(options: Iterable[tuple[str, str]]) -> Local | None:
    """Return the matrix's project, from a cell's index options."""
    if spelt := dict(options).get("--project"):
        path, _, extras = spelt.removesuffix("]").rpartition("[")
        return Local(path, tuple(filter(None, extras.split(","))))
    return None


def index_in(table: IndexTable) -> Index:
    """Return the index of a [[tool.uv.index]] table that is not among uv's settings."""
    return Index(
        address=table["url"],
        name=table["name"],
        flat=table.get("format") == "flat",
        authenticate=table.get("authenticate", "auto"),
    )
