"""A pair is rebuilt from its record as the planner made it."""

import sys

import pytest
from msgspec.structs import replace

from compatmatrix.config.load import load_config
from compatmatrix.diagnose.bisect.names import axes_of, package_meant
from compatmatrix.diagnose.recorded import cell_from_record, with_recorded_producers
from compatmatrix.errors import UsageError
from compatmatrix.history.store import RunStore
from compatmatrix.plan.axes import PythonQuestion
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.results.record import CellResult, Run, planned

MATRIX = """
[packages]
writer = { dist = ["writer-cpu; os_name != ''", "writer"] }

[matrix.export]
axes.writer = ["latest"]

[matrix.convert]
consumes = "export"

[matrix.serve]
consumes = "convert"
axes.python = ["auto"]
cells = [{ reader = "1", env = { EXPLICIT = "yes" } }]

[[matrix.serve.rules]]
when = ["export.writer>=2", "python==3.10"]
env = { RULE = "yes" }
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "compatmatrix.toml").write_text(MATRIX)
    return load_config(tmp_path / "compatmatrix.toml")


@pytest.fixture
def chain(config):
    def ask(question):
        return ("3.10",) if isinstance(question, PythonQuestion) else ("2",)

    cells = []
    for name in ("export", "convert", "serve"):
        planner = Planner(config, name, Host("3.11", sys.platform), ask, cells[-1:])
        cells.append(planner.cells(planner.product())[-1])
    return cells


def result_of(cell):
    return CellResult(
        id=cell.id,
        matrix=cell.matrix,
        axes=cell.axes,
        producer=planned(cell).producer,
        packages={"writer-cpu": "2"} if cell.matrix == "export" else {},
        status="passed",
    )


def test_a_chain_keeps_its_rules_its_explicit_cell_and_its_python(config, chain):
    rebuilt = None
    for cell in chain:
        rebuilt = cell_from_record(config, result_of(cell), cell.spec.python, rebuilt)
    assert rebuilt.env == {"RULE": "yes", "EXPLICIT": "yes"}
    assert rebuilt == chain[-1]


def test_a_record_whose_producer_is_missing_or_of_another_matrix_is_refused(config, chain):
    export, _, serve = map(result_of, chain)
    folder = RunStore(config.root).create()
    folder.write_header(Run(run="r"), [planned(chain[0]), planned(chain[2])])
    for cell in chain:
        folder.write_cell(result_of(cell))
    with pytest.raises(UsageError, match="that run has no result of convert"):
        with_recorded_producers(config, folder, serve)
    with pytest.raises(UsageError, match=r"consumed export in that run, and .* consumes convert"):
        with_recorded_producers(config, folder, replace(serve, producer=export.id))


def test_a_dot_names_a_producer_only_if_the_pair_has_one_of_that_name(config, chain):
    pair = chain[-1]
    assert package_meant("Export.Writer_CPU", pair) == "export.writer-cpu"
    assert package_meant("zope.interface", pair) == "zope-interface"
    assert package_meant("export.zope.interface", pair) == "export.zope-interface"
    assert axes_of("export.writer-cpu", pair, config.aliases) == {"export.writer"}
    assert axes_of("writer-cpu", pair, config.aliases) == set()
