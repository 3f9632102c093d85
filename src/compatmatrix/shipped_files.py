"""Where the shipped matrix, registry and suites are."""

from pathlib import Path


def shipped_folder() -> Path:
    """Inside the package in a wheel; `matrix/` in a checkout."""
    package = Path(__file__).parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1] / "matrix"
