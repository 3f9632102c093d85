"""Rewrite the generated part of docs/compatibility.md from the last audit of the survey.

    compatmatrix bugs audit -m survey --locked
    python matrix/publish_survey.py RUN

`compatmatrix report` makes the table. This file names its columns, and makes it narrow enough to
read: a known bug becomes its number in the list below the table.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from packaging.version import Version

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "compatibility.md"
MARK = "<!-- Written by matrix/publish_survey.py from here on. -->\n"

VERSIONS = ["tf", "api", "numpy", "tf2onnx", "onnx", "ort", "tvm"]
SIMPLE = ["dense", "conv", "pooling", "batchnorm", "embedding"]


def through_onnx(*kinds):
    return [f"*[{kind}-{source}]" for kind in kinds for source in ("functional", "tf_function")]


COLUMNS = {
    "ONNX: feed-forward": through_onnx(*SIMPLE, "attention"),
    "ONNX: LSTM": through_onnx("lstm"),
    "ONNX: GRU": through_onnx("gru"),
    "ONNX: Sequential": ["*-sequential]"],
    "TFLite: feed-forward": ["*test_tflite.py::*"],
    "TVM by ONNX: simple": [f"*[onnx-{kind}]" for kind in SIMPLE],
    "TVM by ONNX: attention": ["*[onnx-attention]"],
    "TVM by ONNX: LSTM, GRU": ["*[onnx-lstm]", "*[onnx-gru]"],
    "TVM by TFLite: feed-forward": ["*[tflite-*]"],
    "Save and load": ["*test_keras_saving.py::*"],
}


def compatmatrix(*words):
    command = [sys.executable, "-m", "compatmatrix", *words, "-m", "survey"]
    return subprocess.check_output(command, cwd=HERE, encoding="utf-8")


def support_table(run):
    columns = [f"--column={name}={glob}" for name, globs in COLUMNS.items() for glob in globs]
    lines = compatmatrix("report", "--format=markdown", f"--run={run}", *columns).splitlines()
    names, _, *body = [line[2:-2].split(" | ") for line in lines if line.startswith("|")]
    rows = [dict(zip(names, row, strict=True)) for row in body]
    rows.sort(key=lambda row: (Version(row["tf"]), row["api"], Version(row["tvm"])))
    bugs = [line[2:] for line in lines if line.startswith("- **")]
    numbers = {re.search(r"[\w-]+", bug)[0]: str(n) for n, bug in enumerate(bugs, 1)}

    def short(entry):
        met = [numbers[word] for word in re.findall(r"[\w-]+", entry) if word in numbers]
        return "&nbsp;".join([entry.split()[0], *met])

    shown = [*VERSIONS, *COLUMNS]
    table = [shown, ["---"] * len(shown)]
    table += [[*(row[n] for n in VERSIONS), *(short(row[n]) for n in COLUMNS)] for row in rows]
    return [
        *(f"| {' | '.join(row)} |" for row in table),
        f"\n{lines[-1]}\n\n## Known bugs\n",
        *(f"{n}. {bug}" for n, bug in enumerate(bugs, 1)),
    ]


def impossible_pairs():
    clashes = defaultdict(list)
    for pair in json.loads(compatmatrix("list", "--json"))["coverage"]["survey"]["impossible"]:
        first, second = (f"{name} {value}" for name, value in pair.items())
        clashes[first].append(second)
    yield "| This | Cannot be installed with |\n| --- | --- |"
    yield from (f"| {first} | {', '.join(others)} |" for first, others in clashes.items())


if __name__ == "__main__":
    (run,) = sys.argv[1:]
    parts = ["\n## The table\n", *support_table(run), "\n## Pairs that cannot exist\n"]
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    generated = "\n".join([*parts, *impossible_pairs()])
    PAGE.write_text(f"{prose}{MARK}{generated}\n", encoding="utf-8", newline="\n")
