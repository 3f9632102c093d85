"""Starts `_reads` in each Python process of a cell, which finds a copy of this as `sitecustomize`.

A test may start any Python, so this must also compile on Python 2.
"""

import os
import sys

if __name__ == "sitecustomize":
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # PyPy has audit hooks, but raises too few of the events: none when a folder is listed.
    can_watch = hasattr(sys, "addaudithook") and not hasattr(sys, "pypy_version_info")
    if can_watch and os.path.exists(os.environ.get("COMPATMATRIX_READS", "")):
        # Under a name in angle brackets, coverage.py does not measure it.
        with open(os.path.join(folder, "reads.py"), "rb") as file:
            code = compile(file.read(), "<compatmatrix>", "exec")
        exec(code, {"__name__": "__compatmatrix__"})
    # The user's own comes next. If there is none, Python ignores the ImportError.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")
