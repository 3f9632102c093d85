"""One TOML file as a table."""

import tomllib
from pathlib import Path
from typing import Any

from compatmatrix.config.shapes import Problems
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text, relative_path


def read_toml(path: Path, problems: Problems) -> dict[str, Any]:
    """Return a file's table, and make it the file in which further problems are reported."""
    problems.file = relative_path(path) if path.is_relative_to(Path.cwd()) else str(path)
    problems.prefix = ""
    try:
        return tomllib.loads(read_text(path))
    except UsageError as error:
        problems.lines.append(str(error))
    except ValueError as error:  # tomllib's own, or Python's for an absurdly long number.
        problems.lines.append(f"{problems.file}: not valid TOML: {error}")
    except RecursionError:
        problems.lines.append(f"{problems.file}: not valid TOML: nested too deeply")
    return {}


def parse_toml(path: Path) -> dict[str, Any]:
    """Return the table of a file that is not ours, such as a pyproject.toml."""
    problems = Problems()
    table = read_toml(path, problems)
    if problems.lines:
        raise UsageError(problems.lines[0])
    return table


def table_at(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return a nested table, or an empty one where there is none."""
    for key in keys:
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table
