"""Runs one model after another in a runtime. It needs only that runtime and numpy.

Each line of its input is an order, and it answers each with a line.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, Dict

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


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a runtime prints must not pass for a reply.
    for line in sys.stdin:
        print(json.dumps(_carry_out(json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
