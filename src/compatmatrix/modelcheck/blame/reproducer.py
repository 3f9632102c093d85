"""The folder that shows a fault to someone who has only the runtime and numpy."""

import hashlib
import inspect
import pprint
import shlex
import shutil
from pathlib import Path
from typing import List, NamedTuple

from ..arrays import save_arrays
from ..comparison import tolerances
from ..runtimes import RUNTIMES
from .case import Case
from .trials import Trials

_SCRIPT = '''\
"""Runs model.onnx, and compares its outputs with the reference's. It fails if the fault shows."""

from pathlib import Path
from typing import Any, Callable, Dict, List

import numpy as np

HERE = Path(__file__).absolute().parent
# The rtol and atol of each output. One that depends on random numbers has none.
TOLERANCES = {tolerances}


{load}

inputs = dict(np.load(str(HERE / "inputs.npz")))
outputs = load(str(HERE / "model.onnx"), inputs, optimise=True)()
for actual, (name, expected) in zip(outputs, np.load(str(HERE / "expected.npz")).items()):
    actual = np.asarray(actual, dtype=str if expected.dtype.kind == "U" else None)
    assert actual.dtype.kind == "U" or actual.dtype == expected.dtype, (name, actual.dtype)
    if name not in TOLERANCES:
        continue
    assert actual.shape == expected.shape, (name, actual.shape, expected.shape)
    if any(TOLERANCES[name]):
        np.testing.assert_allclose(actual, expected, *TOLERANCES[name], err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)
print("It works here.")
'''

_README = """\
# {operators} in {runtime}

{what} This was seen on {seen_on}.

```console
pip install {requirements}
python reproduce.py
```

| File | Holds |
|---|---|
| `model.onnx` | {nodes} cut from a larger model. {weights} |
| `inputs.npz` | {inputs} |
| `expected.npz` | {expected} |

The names, shapes and single constants are the larger model's.
"""

_WHAT_HAPPENS = {
    "refused": "The model does not load.",
    "failed": "The model loads, and fails when it is run.",
    "crashed": "The process crashes, or runs out of memory.",
    "hung": "The model had not finished after {seconds:g} seconds.",
    "wrong": "The model runs, and its output is wrong.",
}


class Reproducer(NamedTuple):
    case: Case
    """Its model is alone in a folder, with any external data."""
    operators: List[str]
    reference: str
    holds_weights: bool
    holds_data: bool


def write_reproducer(reproducer: Reproducer, trials: Trials, parent: Path) -> Path:
    """Write the folder, under a name that depends on its content, and return its model."""
    case = reproducer.case
    draft = Path(case.path).parent
    save_arrays(draft / "inputs.npz", case.inputs)
    save_arrays(draft / "expected.npz", case.expected)
    (draft / "reproduce.py").write_text(_script(case, trials.runtime), encoding="utf-8")
    (draft / "README.md").write_text(_readme(reproducer, trials), encoding="utf-8")
    content = hashlib.sha256()
    for name in ("model.onnx", "inputs.npz", "README.md"):
        content.update((draft / name).read_bytes())
    operator = "".join(filter(str.isalnum, reproducer.operators[-1]))
    folder = parent / "{}-{}".format(operator, content.hexdigest()[:6])
    shutil.rmtree(str(folder), ignore_errors=True)
    shutil.copytree(str(draft), str(folder))
    return folder / "model.onnx"


def _script(case: Case, runtime: str) -> str:
    by_output = {
        name: tolerances(values, case.rules)
        for name, values in case.expected.items()
        if name not in case.rules.random
    }
    load = inspect.getsource(RUNTIMES[runtime].load)
    return _SCRIPT.format(tolerances=pprint.pformat(by_output), load=load)


def _readme(reproducer: Reproducer, trials: Trials) -> str:
    weights = "It has none of that model's weights"
    if reproducer.holds_weights:
        weights = "**It has some of that model's weights**"
    inputs = "Seeded random numbers, and none of the user's data"
    if reproducer.holds_data:
        inputs = "**What that model computed from its inputs and weights**"
    expected = "Nothing, since no reference can run these operators"
    if reproducer.case.expected:
        expected = "The outputs of " + reproducer.reference
    count = len(reproducer.operators)
    return _README.format(
        operators=", ".join(reproducer.operators[-3:]),
        runtime=trials.runtime,
        what=_WHAT_HAPPENS[trials.symptom.kind].format(seconds=trials.patience),
        seen_on=trials.seen_on,
        requirements=" ".join(map(shlex.quote, trials.requirements)),
        nodes="1 node" if count == 1 else "{} nodes".format(count),
        weights=weights,
        inputs=inputs,
        expected=expected,
    )
