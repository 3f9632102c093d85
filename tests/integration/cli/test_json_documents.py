"""Every command's `--json` fits its published schema, and the released one where there was one."""

import json
from pathlib import Path

import jsonschema
from support.backend import write_source_tree

SCHEMAS = Path(__file__).parents[3] / "docs/schemas"
RELEASED = Path(__file__).parents[2] / "fixtures/format-1/372f6ad-results.schema.json"
BUG = 'bugs.old = { title = "Old", unreported = true, when = "lib<2", error = "gone", tests = ["*old*"] }'
TESTS = """
import lib

def test_old():
    assert lib.new, "gone"

def test_new():
    assert not lib.new, "changed"
"""
# In an order in which each has something to say.
COMMANDS = [
    ("list", "list"),
    ("lock", "lock"),
    ("results", "run --shard 1/1 --bundle one.zip -- --cov"),
    ("results", "merge one.zip"),
    ("coverage", "coverage"),
    ("env", "env lib1"),
    ("exec", "exec lib1 -- python -V"),
    ("results", "report"),
    ("report", "report -o report.html"),
    ("show", "show --log"),
    ("diff", "diff"),
    ("repro", "repro"),
    ("bisect", "bisect --package lib --good 1"),
    ("bounds", "bounds --config mine"),
    ("bugs-list", "bugs list"),
    ("bugs-suggest", "bugs suggest"),
    ("bugs-audit", "bugs audit"),
    ("bugs-check", "bugs check freeze.txt"),
    ("downstream", "downstream absent --config ../mine"),
    ("export", "export requirements lib1"),
    ("export-github", "export github"),
    ("cache", "cache prune --keep-runs 1"),
    ("init", "init --template ml --config ../new/compatmatrix.toml"),
    ("error", "run nothing"),
]


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_each_document_fits_its_schema(project, index):
    index.add("lib", "1", "new = False")
    index.add("lib", "2", "new = True")
    project.matrix('deps = ["pytest-cov"]\naxes.lib = ["1", "2"]')
    project.write("known-bugs.toml", BUG)
    project.write("freeze.txt", "lib==1\n")
    project.tests(TESTS)
    write_source_tree(project.root / "mine", project.root.parent / "builds", requires=["lib>=2"])
    project.write("mine/compatmatrix.toml", '[matrix.m]\ntests = ["tests"]\nproject = "."')
    project.write("mine/tests/test_it.py", "def test_it(): pass")
    write_source_tree(project.root.parent / "mine", index.folder / "builds", name="lib")
    documents = {}
    for name, command in COMMANDS:
        document = documents[command] = project.cli("--json", *command.split()).json
        jsonschema.validate(document, read(SCHEMAS / f"{name}.schema.json"))
        if name in ("results", "show"):
            jsonschema.validate(document, read(RELEASED))
    published = {path.name.split(".")[0] for path in SCHEMAS.iterdir()}
    # `check` needs real runtimes, and `watch` a signal, so their own tests use their schemas.
    assert published == {name for name, _ in COMMANDS} | {"matrix", "known-bugs", "check", "watch"}
    assert documents["merge one.zip"]["job"] == "merge"
    for command in ("bugs list", "bugs suggest", "bugs check freeze.txt"):
        assert documents[command]["bugs"][0].keys() >= {"id", "url", "stage", "workaround"}
