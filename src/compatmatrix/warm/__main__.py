"""A warm parent. It is started as `python -m compatmatrix.warm`, with a socket for its input."""

import atexit
import gc
import json
import os
import runpy
import socket
import sys
from typing import Any, Dict, List

from . import child, fitness, forking
from .effects import Effects
from .hidden import Hidden
from .importlib_bootstrap import Imports
from .variables import mapped_files


def main() -> None:
    runner = _take_socket()
    with open(sys.argv[1], encoding="utf-8") as file:
        orders = json.load(file)
    sys.argv = orders["argv"]
    effects = Effects(orders["folder"])
    if sys.version_info >= (3, 7):
        atexit.register(_thaw)  # Before the imports' own handlers, so that it runs after them.
    try:
        gc.disable()  # Nearly all that an import makes stays alive.
        _import(["pytest"])
        # `-m` put the project's folder first. A child gets it back, but we preload nothing from it.
        project = [] if getattr(sys.flags, "safe_path", False) else [sys.path.pop(0)]
        hidden = _preload(orders, effects)
    except fitness.UnfitError as error:
        os.write(2, "\n{}\n".format(error).encode("utf-8", "replace"))
        os._exit(1)  # At once, since a thread that an import started may never end.
    report = {"read": sorted(effects.names_read), "read_all": effects.read_all}
    runner.sendall(json.dumps(dict(report, libraries=hidden.libraries)).encode() + b"\n")

    request, output = forking.serve(runner)  # It returns only in a child.
    child.become_cell(request, output, hidden.module("numpy.random"))
    sys.path[:0] = project
    hidden.install(request)
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


def _take_socket() -> socket.socket:
    """Move the runner's socket out of the way, and leave an empty input as any cell has."""
    runner = socket.socket(socket.AF_UNIX, fileno=os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return runner


def _preload(orders: Dict[str, Any], effects: Effects) -> Hidden:
    """Import the modules, and raise UnfitError if a fork would not be safe."""
    open_before = fitness.open_files()
    visible = set(sys.modules)
    imports = Imports(effects.collect)
    with effects.recording(imports.current), imports.recording():
        _import(orders["modules"])
    gc.collect()
    gc.enable()
    fitness.check(orders["own_modules"], open_before)
    hidden = Hidden(imports.graph(visible), effects, mapped_files())
    if sys.version_info >= (3, 7):
        gc.freeze()  # Or each child's collections would walk all of it, and so copy every page.
    return hidden


def _thaw() -> None:
    """Let a child's exit destroy the preloaded objects, since a destructor may crash.

    Python collects once before it unloads the modules, while those objects are all still in use.
    That collection is done here without them, and then turned off. The later ones cannot be.
    """
    if gc.isenabled():
        gc.collect()
    gc.disable()
    gc.unfreeze()


def _import(modules: List[str]) -> None:
    for name in modules:
        try:
            __import__(name)
        except BaseException as error:
            words = str(error).strip().partition("\n")[0]
            reason = "importing {} raised {}: {}".format(name, type(error).__name__, words)
            raise fitness.UnfitError(reason) from None


main()
