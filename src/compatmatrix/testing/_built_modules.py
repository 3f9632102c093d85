"""Gives a test's Python subprocesses the modules that only the project's build has.

Where the checkout is tested, each Python process finds a copy of this as `sitecustomize`. It does
for them what `_shadowing.CheckoutFirst` does for pytest. It must also compile on Python 2.
"""

import os
import sys


class BuiltModules:
    """Finds a submodule in the installed copy. Python asks only if the checkout lacks it."""

    def __init__(self, site, names):  # type: ignore[no-untyped-def]
        self._site = site
        self._names = names

    def find_spec(self, name, path=None, target=None):  # type: ignore[no-untyped-def]
        parents = name.split(".")[:-1]
        if not parents or parents[0] not in self._names:
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [os.path.join(self._site, *parents)])


if __name__ == "sitecustomize":
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    site, _, names = os.environ.get("COMPATMATRIX_BUILT", "").partition("\n")
    if site in sys.path:  # A test may also start the Python of another environment.
        sys.meta_path.append(BuiltModules(site, names.split()))  # type: ignore[no-untyped-call]
    # The user's own comes next. If there is none, Python ignores the ImportError.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")
