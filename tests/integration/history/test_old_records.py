"""Commands on records that are damaged, or that were made with another registry."""

import pytest
from support.sample_runs import cell, record

from compatmatrix.history.bundle import write_bundle


def test_one_damaged_old_run_blocks_nothing(project):
    project.matrix()
    project.tests("def test_red(): assert False\ndef test_green(): pass")
    runs = [project.run(code=1).json["run"] for _ in range(2)]
    project.write(f".compatmatrix/runs/{runs[1]}/run.json", '{"format": 1, "reco')
    again = project.run("--failed", code=1)
    assert again.outcomes == {"test_red": "failed"}
    (warning,) = again.json["warnings"]
    assert runs[1] in warning

    compared = project.cli("diff", "--json", code=0)
    assert compared.json["old"] == runs[0]
    assert compared.err.count(f"warning: {warning}") == 1
    assert "not a readable run record" in project.cli("show", "--run", runs[1], code=2).err


@pytest.mark.parametrize("recorded", [{}, {"bugs": {}}])
def test_a_bundle_is_shown_with_a_bug_that_the_registry_lacks(project, tmp_path, recorded):
    project.matrix()
    cells = [cell("1", "known-bug"), cell("2", "known-bug", [], bug="loops", stage="resolve")]
    _, folder, _ = record(tmp_path / "elsewhere", cells, **recorded)
    write_bundle(folder, project.root / "theirs.zip")
    assert "loops in 2 cells" in project.cli("show", "--run", "theirs.zip", code=0).out
    assert "loops" in project.cli("show", "m-lib1", "--run", "theirs.zip", code=0).out
