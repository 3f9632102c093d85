"""Lets the map's suites import `compatmatrix.modelcheck`, the code behind `compatmatrix check`.

The map and a user's check thus load a model, and judge its output, in the same way. A cell is
given only `compatmatrix.testing`, so the rest comes from this checkout.
"""

from pathlib import Path

import compatmatrix

compatmatrix.__path__.append(str(Path(__file__).parents[3] / "src" / "compatmatrix"))


def pytest_collection_modifyitems(config, items):
    """Give each runtime only the formats that it reads."""
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def is_wanted(item):
    from compatmatrix.modelcheck.runtimes import RUNTIMES, runtime_of_this_cell

    if "artifact" not in item.fixturenames:
        return True
    runtime = RUNTIMES[runtime_of_this_cell()]
    return item.callspec.params["artifact"].endswith(runtime.READS)
