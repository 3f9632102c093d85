"""A cell's coverage data and report files. The other end is `testing._report_files`.

Each cell keeps its own in its folder of the run. A copy of each report then goes to the place
that pytest was asked to write it to.
"""

import json
import os
import threading
from pathlib import Path

import msgspec

from compatmatrix.builds import sources
from compatmatrix.builds.scanner import Scanner
from compatmatrix.execute.launch import Launch
from compatmatrix.files import relative_path, write_whole
from compatmatrix.history.store import COVERAGE_DATA, COVERAGE_NOTE, REPORTS_FOLDER
from compatmatrix.shared.protocol import SETTINGS_VARIABLE


class ReportFiles(msgspec.Struct, frozen=True):
    contents: dict[str, bytes] = {}
    """By path in the cell's folder."""
    copies: dict[str, bytes] = {}
    """For those that are reports, the path at which the user asked for them."""


def redirect_reports(launch: Launch) -> None:
    """Have pytest write its reports in the cell's folder."""
    orders = {
        "folder": str(launch.folder / REPORTS_FOLDER),
        "index": str(_index(launch)),
        "measuring": str(_measuring(launch)),
    }
    launch.env["COMPATMATRIX_REPORTS"] = json.dumps(orders)
    launch.plugins.append("compatmatrix.testing._report_files")


def collect_reports(launch: Launch) -> ReportFiles:
    """Return what the cell's tests left in its folder."""
    index = _index(launch)
    asked_for = json.loads(index.read_bytes()) if index.exists() else {}
    files = list(launch.folder.glob(f"{COVERAGE_DATA}*"))
    if files or _measuring(launch).exists():
        files.append(_note_on_coverage(launch))
    copies = {}
    for name, place in asked_for.items():
        report = launch.folder / REPORTS_FOLDER / name
        for path in filter(Path.is_file, [report, *report.rglob("*")]):
            files.append(path)
            copies[_name(path, launch)] = bytes(Path(place, path.relative_to(report)))
    return ReportFiles({_name(path, launch): path.read_bytes() for path in files}, copies)


def _note_on_coverage(launch: Launch) -> Path:
    from compatmatrix.execute.coverage_note import write_note  # Most runs need no SQLite.

    if _measuring(launch).exists():
        settings = os.fsdecode(_measuring(launch).read_bytes())
        write_note(launch, settings or None, _measuring(launch).stat().st_mtime_ns)
    else:  # A command measured. The cell's settings were written as it started.
        write_note(launch, None, os.stat(launch.env[SETTINGS_VARIABLE]).st_mtime_ns)
    return launch.folder / COVERAGE_NOTE


def remove_secret_reports(reports: ReportFiles, launch: Launch) -> tuple[str, ...]:
    """Remove from the cell's folder the files that hold a secret, and return warnings."""
    names = [name for name, data in reports.contents.items() if launch.redact.finds_any(data)]
    for name in names:
        (launch.folder / name).unlink()
    return tuple(f"{name} holds a secret, so it is not kept with the run" for name in names)


def restore_reports(reports: ReportFiles, folder: Path) -> None:
    """Put the files of a cached pass in the cell's folder."""
    for name, content in reports.contents.items():
        write_whole(folder / name, content)


class ReportCopier:
    """Copies reports for all the cells of one command."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._deliveries: list[set[Path]] = []
        self._lock = threading.Lock()

    def deliver(self, reports: ReportFiles) -> tuple[str, ...]:
        """Copy the reports to where the user asked for them, and return warnings."""
        places = {name: Path(os.fsdecode(place)) for name, place in reports.copies.items()}
        if not places:
            return ()
        with self._lock:
            # The copies are not edits, also to the cells that are still running.
            self._scanner.not_sources.extend(set(places.values()).difference(*self._deliveries))
            overwritten = [earlier & set(places.values()) for earlier in self._deliveries]
            self._deliveries.append(set(places.values()))
            try:
                for name, place in places.items():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.write_bytes(reports.contents[name])
                sources.remember_reports(self._scanner.root, places.values())
            except OSError as error:
                return (f"a report could not be copied to {error.filename}: {error.strerror}",)
        if sum(map(bool, overwritten)) != 1:  # Once is enough to say so.
            return ()
        shown = relative_path(min(set().union(*overwritten)), self._scanner.root)
        return (
            f"{shown} is only the last cell's report; `compatmatrix show CELL` names each one's",
        )


def _index(launch: Launch) -> Path:
    return launch.temp / "reports.json"


def _measuring(launch: Launch) -> Path:
    """Return the file that is written once pytest-cov has started. It names `--cov-config`."""
    return launch.temp / "measuring"


def _name(path: Path, launch: Launch) -> str:
    return path.relative_to(launch.folder).as_posix()
