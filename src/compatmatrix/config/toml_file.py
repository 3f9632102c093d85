"""One TOML file as a table."""

import os
import tomllib
from pathlib import Path
from typing import Any

from compatmatrix.config.shapes import Problems
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text


def read_toml(path: Path, problems: Problems) -> dict[str, Any]:
    """Also makes this the file that further problems are reported in."""
    problems.file = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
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
