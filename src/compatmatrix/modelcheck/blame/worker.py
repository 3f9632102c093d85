"""Runs one model after another in a runtime. It needs only that runtime and numpy.

Its argument names the runtime. Each line of its input is an order, and it answers each with a line.
"""

import importlib
import json
import os
import sys
from pathlib import Path
from typing import IO, Any, Dict, Tuple

from compatmatrix.warm.fitness import has_threads

from ..arrays import as_array, load_arrays, save_arrays
from ..errors import described
from ..runtimes import RUNTIMES


def _carry_out(order: Dict[str, Any]) -> Dict[str, str]:
    folder = Path(order["folder"])
    inputs = load_arrays(folder / "inputs.npz")
    kind = "refused"
    try:
        run = RUNTIMES[order["runtime"]].load(order["model"], inputs, order["optimise"])
        kind = "failed"
        outputs = run()
    except Exception as error:
        return {"kind": kind, "error": described(error)}
    save_arrays(folder / "outputs.npz", {str(n): as_array(x) for n, x in enumerate(outputs)})
    return {}


def _can_fork_after(modules: Tuple[str, ...]) -> bool:
    """Import the modules, and return whether a forked child can use them."""
    try:
        for name in modules:
            importlib.import_module(name)
    except Exception:  # Each order then meets the error, and answers with it.
        return False
    return sys.platform == "linux" and not has_threads()


def _fork_after_each_crash(replies: IO[str]) -> None:
    """Return in a child. When that dies, answer its order for it, and fork the next."""
    while os.fork():
        _, status = os.wait()
        if status == 0:
            os._exit(0)
        print(json.dumps({"kind": "crashed"}), file=replies, flush=True)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a runtime prints must not pass for a reply.
    if _can_fork_after(RUNTIMES[sys.argv[1]].PRELOAD):
        _fork_after_each_crash(replies)
    for line in sys.stdin:
        print(json.dumps(_carry_out(json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
