"""The decisions behind `init --from-tox`, without uv or tox."""

import itertools
import random
import tomllib

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.scaffold.draft import MATRIX_NAME, matrix_text
from compatmatrix.scaffold.tox_import.matrix import ToxEnv, matrix_of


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
    path.write_text(matrix_text(matrix_of(envs, tmp_path), {}))
    planner = Planner(load_config(path), MATRIX_NAME, Host("3.11", "linux"), lambda _: ())
    cells = planner.cells(planner.product() if planner.has_product else [])

    def installs(spec):
        return sorted([*spec.requirements, *(want.requirement() for want in spec.axis_packages)])

    assert sorted((c.spec.python, installs(c.spec), c.env["MODE"]) for c in cells) == sorted(
        (env.python, sorted(env.deps), env.env["MODE"]) for env in envs
    )


def test_users_text_stays_a_value():
    env = {"A.B": 'x"\n[matrix.other]\\'}
    assert tomllib.loads(matrix_text({"env": env}, {})) == {"matrix": {MATRIX_NAME: {"env": env}}}
