"""The files that `run` and `merge` can write beside the record."""

from pathlib import Path

import msgspec

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.jobs.destinations import check_writable, save
from compatmatrix.reports.formats import render
from compatmatrix.results.record import Run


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

    def write(self, run: Run, folder: RunFolder, store: RunStore) -> None:
        """Write the files. One that cannot be written does not cost the others."""
        bundle = str(self.bundle) if self.bundle else None
        faults = []
        for kind, path in self._wanted().items():
            try:
                if kind == "bundle":
                    from compatmatrix.history.bundle import write_bundle

                    write_bundle(folder, path.resolve())
                else:
                    save(path, render(kind, run, folder, store, bundle))
            except OSError as error:
                faults.append(f"--{kind} {path}: {error.strerror}")
        if faults:
            raise FilesNotWrittenError(faults, run)

    def _wanted(self) -> dict[str, Path]:
        return {kind: path for kind, path in msgspec.structs.asdict(self).items() if path}
