"""GitHub's limit on one annotation, for the texts that nothing else shortens."""

from compatmatrix.history.store import RunStore
from compatmatrix.reports import github
from compatmatrix.results.record import Run


def test_a_long_warning_fits_in_one_annotation(tmp_path):
    run = Run(run="r", status="passed", warnings=("é%\n" * 5000 + "the end",))
    (line,) = github.annotations(run, RunStore(tmp_path), tmp_path)
    assert 2000 < len(line.encode()) <= 4096 and line.endswith("the end")
