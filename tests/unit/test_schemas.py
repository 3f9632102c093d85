"""docs/schemas/ is what the models give, and agrees with the reader."""

import copy
import json
import random
import runpy
import tomllib
from pathlib import Path

import jsonschema
import pytest

from compatmatrix.config import shapes
from compatmatrix.config.models import MatrixFile, RegistryFile

ROOT = Path(__file__).parents[2]
EVERY_SHAPE = """
default = "m"
packages.tf = { dist = "tensorflow-cpu", provides = ["tensorflow"] }
[matrix.m]
timeout = 90
strategy = "pairwise"
setup = [["npm", "ci"], "make"]
cells = [{ label = "x", lib = "1", other = { label = "main", requirement = "other" } }]
rules = { when = "lib<2", exclude = true, env = { A = "b" } }
axes = { lib = ["1", "2"], tf = { range = ">=2", last = 2 }, n = { values = "1", env = "N" } }
"""
A_BUG = 'bugs.b = { title = "B", unreported = true, when = "a<2", tests = ["*"], action = "skip" }'


def validator(name):
    schema = json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text(encoding="utf-8"))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_published_schemas_are_those_of_the_models():
    expected = runpy.run_path(str(ROOT / "scripts/schemas.py"))["documents"]()
    published = {p.name: p.read_text(encoding="utf-8") for p in ROOT.glob("docs/schemas/*.json")}
    assert published == expected, "run `python scripts/schemas.py` and commit the result"


@pytest.mark.parametrize(
    ("name", "glob"), [("matrix", "compatmatrix.toml"), ("known-bugs", "known-bugs/*.toml")]
)
def test_the_shipped_files_are_valid(name, glob):
    paths = list((ROOT / "matrix").glob(glob))
    assert paths
    for path in paths:
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        validator(name).validate(json.loads(json.dumps(table, default=str)))


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize(
    ("name", "model", "text"),
    [("matrix", MatrixFile, EVERY_SHAPE), ("known-bugs", RegistryFile, A_BUG)],
)
def test_a_schema_takes_what_the_reader_takes_and_refuses_wrong_shapes(name, model, text):
    rng, schema, seen = random.Random(0), validator(name), set()
    for _ in range(400):
        table = tomllib.loads(text)
        holder, key = rng.choice(list(places(table)))
        old = holder[key]
        first = old[0] if isinstance(old, list) else "full"
        holder[key] = copy.deepcopy(rng.choice([[old], first, {"odd": old}, {}, [], 3, 1.5, True]))
        problems = shapes.Problems()
        shapes.read(model, table, problems)
        valid, said = schema.is_valid(table), " ".join(problems.lines)
        if not said:
            assert valid, table
        if any(
            words in said for words in ("unknown key", " here, not ", "in quotes", "not allowed")
        ):
            assert not valid, table
        seen.add(valid)
    assert seen == {True, False}
