"""The decisions behind `init --from-tox`, without uv or tox."""

import itertools
import random
import tomllib

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.scaffold.draft import MATRIX_NAME, matrix_text
from compatmatrix.scaffold.from_tox import matrix_of
from compatmatrix.scaffold.tox_config import ToxConfig
from compatmatrix.scaffold.tox_envs import ToxEnv, Translation


@pytest.mark.parametrize("seed", range(40))
def test_cells_are_exactly_the_tox_environments(tmp_path, seed):
    chance = random.Random(seed)
    pins = [("lib==1.0.0",), ("lib==1.2",), ("lib==2.*", "extra[x]"), ()]
    rows = list(itertools.product(["3.9", "3.10"], chance.sample(pins, 2), ["a", "b"]))
    rows = chance.sample(rows, chance.choice([1, 5, 8, 8]))
    envs = [
        ToxEnv(f"e{n}", python, deps=("pytest", *deps), env={"MODE": mode})
        for n, (python, deps, mode) in enumerate(rows)
    ]
    path = tmp_path / "compatmatrix.toml"
    path.write_text(matrix_text(matrix_of(envs), {}))
    planner = Planner(load_config(path), MATRIX_NAME, Host("3.11", "linux"), lambda _: ())
    cells = planner.cells(planner.product() if planner.has_product else [])

    def installs(spec):
        return sorted([*spec.requirements, *(want.requirement() for want in spec.axis_packages)])

    assert sorted((c.spec.python, installs(c.spec), c.env["MODE"]) for c in cells) == sorted(
        (env.python, sorted(env.deps), env.env["MODE"]) for env in envs
    )


def test_a_tox_environment_and_what_is_lost(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "qa").mkdir()
    given = {
        "base_python": ["py310"],
        "deps": ["lib @ https://me:hunter2@example.org/lib.whl", "--pre"],
        "set_env": {"TOX_ENV_NAME": "e", "A": f"{tmp_path}/src", "B": "/w/e/tmp", "MY_TOKEN": "x"},
        "pass_env": ["CC", "HF_*"],
        "change_dir": str(tmp_path),
        "commands_pre": ["/w/e/bin/python make.py", "pip install x"],
        "commands": ["pytest --cov src -m 'not slow' qa"],
    }
    tox = ToxConfig("tox.ini", "A B MY_TOKEN HF_*", "", "/w", {"e": given}, [], str(tmp_path), [])
    translation = Translation(tox, "e", tmp_path)
    assert translation.result() == ToxEnv(
        "e",
        "3.10",
        deps=("lib @ https://example.org/lib.whl",),
        env={"A": "src", "PYTEST_ADDOPTS": "-m 'not slow'"},
        pass_env=("HF_*", "MY_TOKEN"),
        tests=("qa",),
        setup=(("python", "make.py"),),
    )
    lost = "\n".join(translation.lost)
    for named in ("--cov src", "set_env B", "MY_TOKEN", "--pre", "credentials", "pip install x"):
        assert named in lost


def test_users_text_stays_a_value():
    env = {"A.B": 'x"\n[matrix.other]\\'}
    assert tomllib.loads(matrix_text({"env": env}, {})) == {"matrix": {MATRIX_NAME: {"env": env}}}
