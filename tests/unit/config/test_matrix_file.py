"""Mistakes in matrix files and registries, and the ways in which people save good ones."""

import re

import pytest

from compatmatrix.config.load import find_config, load_config
from compatmatrix.errors import UsageError


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_load(text, **others):
        for name, content in {"compatmatrix.toml": text, **others}.items():
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).write_bytes(data)
        return load_config(find_config(None))

    return write_and_load


def refusal(load, text, **others):
    with pytest.raises(UsageError) as caught:
        load(text, **others)
    return str(caught.value)


# The lines under [matrix.m], the key that is blamed, and a part of the advice.
MISTAKES = [
    ('timout = "5m"', "timout", "did you mean 'timeout'"),
    ('test_timeout = "5m"', "test_timeout", "did you mean 'test-timeout'"),
    ('strategy = "pairwize"', "strategy", "did you mean 'pairwise'"),
    ('timeout = "soon"', "timeout", '"15m"'),
    ("timeout = inf", "timeout", "not a duration"),
    ('memory = "4"', "memory", '"4GiB"'),
    ('memory = "0GB"', "memory", "not a size"),
    ('as-of = "01/02/2024"', "as-of", '"2024-06-01"'),
    ('as-of = "0001-01-01T00:00+05:00"', "as-of", "not a date"),
    ('hashes = "yes"', "hashes", "true or false"),
    ("env.LEVEL = 3", "env.LEVEL", 'as "3"'),
    ('pass-env = "HF_*, TZ"', "pass-env", '["HF_*", "TZ"]'),
    ('setup = ["npm", "ci"]', "setup", '[["npm", "ci"]]'),
    ('setup = "npm ci"', "setup", '[["npm", "ci"]]'),
    ('inputs = ["compatmatrix.tml"]', "inputs", "did you mean 'compatmatrix.toml'"),
    ('deps = ["numpy=1.26"]', "deps", "not a requirement"),
    ('deps = ["a @ https://example.com/a\\n--pre"]', "deps", "not a requirement"),
    ('deps = ["-r absent.txt"]', "deps", "No such file"),
    ('deps = ["-r https://example.com/r.txt"]', "deps", "save the file"),
    ('project = "."', "project", "no pyproject.toml"),
    ("axes.python = [3.10]", "axes.python[0]", "TOML reads 3.10 as 3.1"),
    ('axes.python = ["2.7"]', "axes.python[0]", "from 3.6 on"),
    ('axes.pyhton = ["3.11"]', "axes.pyhton", "did you mean 'python'"),
    ('axes.lib = ["lastest"]', "axes.lib[0]", "did you mean 'latest'"),
    ('axes.lib = ["2.x"]', "axes.lib[0]", "did you mean '2'"),
    ('axes.lib = ["v2.1"]', "axes.lib[0]", "did you mean '2.1'"),
    ('axes.lib = ["2.1 "]', "axes.lib[0]", "did you mean '2.1'"),
    ('axes.lib = [2.1, "newest one"]', "axes.lib[1]", "not a version"),
    ("axes.lib = []", "axes.lib", "has no values"),
    ('axes.lib = { range = "1.26+" }', "axes.lib.range", "not a specifier"),
    ('axes.lib = { range = ">=1", pick = "each_minor" }', "axes.lib.pick", "'each-minor'"),
    ('axes.lib = { values = ["1"] }', "axes.lib", "needs env"),
    ('axes.a_b = ["1"]\naxes.A-B = ["2"]', "axes.A-B", "another spelling"),
    ('axes.platform = ["linux"]', "axes.platform[0]", "use it in rules"),
    ('axes.n = { values = [], env = "N" }', "axes.n", "has no values"),
    ('axes = { a = { values = "1", env = "N" }, b = { values = "2", env = "N" } }', "axes.b.env", "'a'"),
    ('axes = { tf = "1", big = "none" }\n[packages.tf]\ndist = "big"', "axes.big", "'tf' installs"),
    ('[matrix.m.axes]\nlib = ["1"]\ntimeout = "300"', "axes.timeout", "belongs in [matrix.m]"),
    ('cells = [{ lib = "1", timeout = "300" }]', "cells[0].timeout", "belongs in [matrix.m]"),
    ('cells = [{ lib = "1", allow_failure = true }]', "cells[0].allow_failure", "'allow-failure'"),
    ('axes.numpy = "1"\ncells = [{ nmupy = "2" }]', "cells[0].nmupy", "did you mean 'numpy'"),
    ('axes.numpy = "1"\nrules = [{ when = "nunpy<2" }]', "rules[0].when", "did you mean 'numpy'"),
    ('rules = [{ exclude = true }, { when = "gone" }]', "rules[1].when", "not an axis"),
    ('rules = [{ when = "python=3.9" }]', "rules[0].when", "not a condition"),
    ('rules = [{ when = "python<3.9 or python>3.11" }]', "rules[0].when", "not a condition"),
    ('rules = [{ when = "python!=3.x" }]', "rules[0].when", "did you mean 3.*"),
    ('rules = [{ when = "platform!=windows" }]', "rules[0].when", "did you mean 'win32'"),
    ('rules = [{ when = "platform==linx" }]', "rules[0].when", "did you mean 'linux'"),
    ("rules = [{ when = \"platform != 'linux'\" }]", "rules[0].when", "quotes"),
]  # fmt: skip


@pytest.mark.parametrize(("lines", "key", "advice"), MISTAKES, ids=[m[0][:40] for m in MISTAKES])
def test_a_mistake_is_named_with_its_file_key_and_remedy(load, lines, key, advice):
    message = refusal(load, f"[matrix.m]\n{lines}")
    assert re.search(
        rf"compatmatrix.toml: matrix.m.{re.escape(key)}: .*{re.escape(advice)}", message
    )


BUG = {"title": '"T"', "unreported": "true", "error": '"boom"'}


@pytest.mark.parametrize(
    ("changes", "key", "advice"),
    [
        ({"title": None}, "title", "is missing"),
        ({"unreported": None}, "url", "unreported = true"),
        ({"url": '"https://example.com/1"'}, "unreported", "contradicts"),
        ({"unreported": None, "url": '"javascript:x()"'}, "url", "not a link"),
        ({"error": None}, "error", 'action = "skip"'),
        ({"error": '"boom("'}, "error", "backslash"),
        ({"error": '"a{99999999999}"'}, "error", "not a regular expression"),
        *(
            ({"error": f"'{p}'"}, "error", "every error")
            for p in (".*", ".+", "a|", "Error", r"\w")
        ),
        ({"action": '"xfail"'}, "action", "expect, skip"),
        ({"whne": '"lib<2"'}, "whne", "did you mean 'when'"),
        ({"when": '["lib<two"]'}, "when[0]", "not a version"),
        ({"stage": '"install"', "tests": '"*a*"'}, "stage", "whole cell"),
    ],
)
def test_a_mistake_in_the_registry(load, changes, key, advice):
    entry = "".join(f"{name} = {value}\n" for name, value in (BUG | changes).items() if value)
    message = refusal(load, "[matrix.m]", **{"known-bugs.toml": f"[bugs.b]\n{entry}"})
    assert message.startswith(f"known-bugs.toml: bugs.b.{key}: ") and advice in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "add a [matrix.NAME] table"),
        ("[matrix.m]\ntests = [", "not valid TOML"),
        ("[matrix.m]".encode("utf-16"), "save it as UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("#" * (17 << 20), "limit of 16 MiB"),
        ('default = "n"\n[matrix.nn]', "did you mean 'nn'"),
        ('known-bugs = "bugs.toml"\n[matrix.m]', "bugs.toml: No such file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_used(load, content, cause):
    assert cause in refusal(load, content)


def test_a_mistake_in_a_nested_requirements_file_has_its_line(load):
    files = {"a.txt": "six\n-r b.txt", "b.txt": "# first\n\n-r a.txt"}
    message = refusal(load, '[matrix.m]\ndeps = "-r a.txt"', **files)
    assert "a.txt, line 2: b.txt, line 3: a.txt includes itself" in message


def test_keys_in_pyproject_have_their_whole_path(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.compatmatrix.matrix.m]\ntest = []")
    with pytest.raises(UsageError, match=r"tool\.compatmatrix\.matrix\.m\.test: .*'tests'"):
        load_config(find_config(str(tmp_path)))


CLEAN = {
    "compatmatrix.toml": """[matrix.m]
deps = ["-r r.txt"]
as-of = "2024-06-01"
axes.tensorflow = ["2.19"]
axes.ml-dtypes = ["0.5"]
""",
    "r.txt": "six==1.16.0\nidna\n",
    "known-bugs.toml": '[bugs.b]\ntitle = "é"\nunreported = true\nwhen = ["a<2"]\nerror = """\nx\ny"""\n',
}
HABITS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: "# mine\n\n" + text.replace("0\n", "0  # why\n").rstrip(),
    "spelling": lambda text: text.replace("tensorflow", "TensorFlow").replace("ml-", "ml_"),
    "bare date": lambda text: text.replace('"2024-06-01"', "2024-06-01"),
    "list of one": lambda text: re.sub(r'\[("[^"]*")\]', r"\1", text),
    "hashes": lambda text: text.replace("1.16.0", "1.16.0 \\\n  --hash=sha256:00"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_of_saving_changes_nothing(load, habit):
    changed = {name: HABITS[habit](text) for name, text in CLEAN.items()}
    assert changed != CLEAN
    assert load("", **changed) == load("", **CLEAN)
