"""What the `test` recipe of a Justfile or Makefile installs."""

import re
import shlex
from pathlib import Path

from compatmatrix.files import read_text
from compatmatrix.scaffold.installers import add_installed
from compatmatrix.scaffold.suite import Offered, Suite

_FILES = ("justfile", ".justfile", "makefile")
_RECIPE = re.compile(r"(?m)^@?tests?(?:[ \t][^\n]*)?:(?!=)[^\n]*\n((?:[ \t]+[^\n]*\n?)+)")
_VARIABLE = re.compile(r"\{\{.*?\}\}|\$\(.*?\)|\$\{.*?\}")


def suite_of_recipes(root: Path, offered: Offered) -> Suite | None:
    """Return the extras and groups of the recipe, or None if there is none that installs any.

    A recipe is a script with variables of its own, so its other words are not taken.
    """
    for path in sorted(root.iterdir()):
        if path.name.lower() not in _FILES or not path.is_file():
            continue
        recipe = _RECIPE.search(read_text(path))
        script = recipe[1].replace("\\\n", " ") if recipe else ""
        suite = Suite(source=f"the test recipe of {path.name}", may_need_more=True)
        for line in _VARIABLE.sub("", script).splitlines():
            add_installed(suite, _words(line), offered)
        if suite.extras or suite.groups or suite.deps:
            return suite
    return None


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line.strip().lstrip("@-"), comments=True)
    except ValueError:  # A quoted text that goes on in the next line.
        return []
