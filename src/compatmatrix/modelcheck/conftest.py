"""A runtime gets the model in one format, though the reference may have made several."""

from typing import Any, List

from .runtimes import runtime_of_this_cell
from .settings import read_settings


def pytest_collection_modifyitems(config: Any, items: List[Any]) -> None:
    served_as = read_settings().served_as
    for item in list(items):
        artifact = getattr(getattr(item, "callspec", None), "params", {}).get("artifact")
        if artifact and artifact != served_as[runtime_of_this_cell()]:
            items.remove(item)
            config.hook.pytest_deselected(items=[item])
