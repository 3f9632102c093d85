"""The cell that this process runs in, or the plain environment outside one."""

import json
import os
import sys
from typing import Any, Dict, Optional

from ..shared.conditions import holds, name_among, normalise, with_short_names
from ..shared.protocol import SETTINGS_VARIABLE
from ..shared.pythons import parse_python, running_python


class Cell:
    """This class tells a test about its environment. Use the instance `cell`."""

    def __init__(self) -> None:
        self._loaded: Optional[Dict[str, Any]] = None
        self._packages: Optional[Dict[str, str]] = None
        self._search_from = [os.getcwd()]

    @property
    def id(self) -> Optional[str]:
        """The cell's id, or None under plain pytest."""
        return self._settings.get("id")

    @property
    def axes(self) -> Dict[str, str]:
        """The cell's axis values. Under plain pytest, those that are set as variables."""
        return dict(self._settings["axes"])

    @property
    def packages(self) -> Dict[str, str]:
        """Every installed distribution, by normalised name, with its version."""
        if self._packages is None:
            from ..shared.installed import installed

            # A stale egg-info in the checkout says nothing of what is installed.
            self._packages = installed(p for p in sys.path if p != os.getcwd())
        return dict(self._packages)

    def version(self, name: str) -> Optional[str]:
        """Return the version of a package or of `python`, or an axis's value. None means absent."""
        facts = self._facts()
        key = name_among(name, facts) if "." in name else normalise(name)
        if key in facts and key.rpartition(".")[2] == "python":
            return parse_python(facts[key]).version
        return facts.get(key)

    def matches(self, *conditions: str) -> bool:
        """Return whether all the conditions hold here."""
        return holds(conditions, self._facts())

    def _facts(self) -> Dict[str, str]:
        facts = with_short_names(self.packages, self._settings["aliases"])
        facts.update(self._settings["variables"])
        facts.update(self._settings.get("producer_facts", {}))
        facts.update(python=running_python(), platform=sys.platform)
        return facts

    @property
    def _settings(self) -> Dict[str, Any]:
        if self._loaded is None:
            if SETTINGS_VARIABLE in os.environ:
                with open(os.environ[SETTINGS_VARIABLE], encoding="utf-8") as file:
                    settings = json.load(file)
                # An exported cell gives a relative root, and a test may change folder.
                self._loaded = dict(settings, root=os.path.abspath(settings["root"]))
            else:
                from ._file_settings import settings_from_files

                self._loaded = settings_from_files(self._search_from)
        return self._loaded


cell = Cell()
