"""Every conflict that the installed uv reports is understood, and no other wording is one."""

import random
import subprocess
import sys

import pytest
from support.index import write_wheel
from uv import find_uv_bin

from compatmatrix.errors import NoVerdictError
from compatmatrix.indexes.uv import Reply
from compatmatrix.locking.conflicts import explain

HEAD = "error: No solution found when resolving dependencies\n  cause: "
END = " and you require lib==1.0, we can conclude that your requirements are unsatisfiable."
TAGS = ["py3-none-any"] * 9 + ["cp27-none-any", "py3-none-win32", "cp36-cp36m-linux_x86_64"]


@pytest.mark.parametrize(
    "output",
    [
        f"{HEAD}Because lib==1.0 could not be reached{END}",
        f"{HEAD}Because lib==1.0 vanished{END}",
        f"{HEAD}Because the index of lib depends on a login{END}",
        f"{HEAD}Because lib==1.0 has no wheels that the proxy lets through{END}",
        f"{HEAD}lib==1.0",
        "error: No solution found when resolving dependencies",
        f"error: Nothing fits\n  cause: Because there is no version of lib==1.0{END}",
    ],
)
def test_unknown_wording_is_no_verdict(output):
    with pytest.raises(NoVerdictError):
        explain(Reply(False, output), None)


def random_requirement(generator, names):
    operators = generator.sample(["<", ">=", "==", "!="], generator.choice([0, 1, 1, 1, 2]))
    specifier = ",".join(f"{operator}{generator.randint(1, 7)}" for operator in operators)
    extra = generator.choice(["", "", "", "[more]"])
    marker = generator.choice(["", "", "", " ; python_version >= '3' and os_name != 'java'"])
    return generator.choice(names) + extra + specifier + marker


def test_uvs_conflicts_among_generated_packages_are_all_understood(project, index):
    generator = random.Random(11)
    names = [f"lib-{letter}" for letter in "abcdef"]
    for position, name in enumerate(names):
        later = names[position + 1 :]
        for version in range(1, 7):
            requires = [random_requirement(generator, later) for _ in later[:2]]
            python = generator.choice([None] * 7 + [">=3.99"])
            tag = generator.choice(TAGS)
            wheel = write_wheel(index.folder, name, str(version), {}, requires, python, tag)
            yanked = generator.choice([False] * 8 + [True, "Oops (sorry), it is broken."])
            uploaded = generator.choice(["2020-01-01"] * 7 + ["2024-01-01"])
            index.publish(wheel, uploaded, yanked, generator.choice([python, None]))

    conflicts = 0
    for _ in range(60):
        lines = [random_requirement(generator, names) for _ in range(generator.randint(1, 3))]
        options = generator.choice([[], ["--exclude-newer=2021-01-01"], ["--python-version=3.8"]])
        done = subprocess.run(
            [find_uv_bin(), "pip", "compile", "-", f"--python={sys.executable}", *options],
            input="\n".join(lines),
            env=project.env | {"UV_NO_WRAP": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sentence, _ = explain(Reply(False, done.stderr), None)
            assert "lib-" in sentence
            conflicts += 1
    assert conflicts > 20
