"""The files that `run` and `merge` can write beside the record."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.history.bundled_artifacts import Origin, choose
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.jobs.destinations import check_writable, save
from compatmatrix.plan.cells import Cell, with_producers
from compatmatrix.redaction import Redactor
from compatmatrix.reports.formats import render
from compatmatrix.results.record import Artifact, CellResult, Run

if TYPE_CHECKING:
    from compatmatrix.execute.engine import Engine


class FilesNotWrittenError(NoVerdictError):
    """A run was recorded, but one of the files that were asked for could not be written."""

    def __init__(self, faults: list[str], run: Run) -> None:
        recorded = f"the run is recorded as {run.run}, with the status {run.status}"
        super().__init__("; ".join([*faults, recorded]))
        self.run = run


class RunFiles(msgspec.Struct, frozen=True):
    """Where to write the run. Each name but `bundle` is a format of `reports.formats`."""

    bundle: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    markdown: Path | None = None

    def checked_paths(self) -> list[Path]:
        """Return the resolved paths. A bad one is refused now, and not after an hour of tests."""
        taken: dict[Path, str] = {}
        for kind, path in self._wanted().items():
            check_writable(f"--{kind}", path, may_be_stream=kind != "bundle")
            other = taken.setdefault(path.resolve(), kind)
            if other != kind:
                raise UsageError(f"--{other} and --{kind} both name {path}; give each its own file")
        return list(taken)

    def write(self, run: Run, folder: RunFolder, store: RunStore, artifacts: Origin) -> Run:
        """Write the files, and return the run with a warning for each artifact that is left out.

        A file that cannot be written does not cost the others.
        """
        bundle = str(self.bundle) if self.bundle else None
        faults = []
        for kind, path in self._wanted().items():
            try:
                if kind == "bundle":
                    run = _write_bundle(run, folder, path.resolve(), artifacts)
                else:
                    save(path, render(kind, run, folder, store, bundle))
            except OSError as error:
                faults.append(f"--{kind} {path}: {error.strerror}")
        if faults:
            raise FilesNotWrittenError(faults, run)
        return run

    def _wanted(self) -> dict[str, Path]:
        return {kind: path for kind, path in msgspec.structs.asdict(self).items() if path}


def stored_artifacts(engine: "Engine", cells: Sequence[Cell]) -> Origin:
    """Return the origin of the artifacts that these cells have just made here."""
    by_id = {cell.id: cell for cell in cells}

    def find(artifact: Artifact) -> Path | None:
        store = engine.cell_runner.artifacts
        return store.path(artifact) if store.holds(artifact) else None

    def secrets_of(result: CellResult) -> Redactor:
        variables: dict[str, str] = {}
        addresses: list[str] = []
        for cell in with_producers([by_id[result.id]]):  # A consumer may pass on what it got.
            variables |= cell.env
            addresses += engine.indexes.uv(cell.spec.index_options).index.addresses
        return Redactor(os.environ, addresses, variables)

    return Origin(find, secrets_of)


def _write_bundle(run: Run, folder: RunFolder, path: Path, artifacts: Origin) -> Run:
    from compatmatrix.history.bundle import room_for_artifacts, write_bundle

    carried, warnings = choose(run.cells, artifacts, room_for_artifacts(folder))
    if warnings:
        run = replace(run, warnings=(*run.warnings, *warnings))
        folder.write_header(run, folder.header().planned)
    write_bundle(folder, path, carried)
    return run
