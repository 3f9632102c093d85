"""`compatmatrix merge`."""

import argparse
import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.cli import outputs, shared
from compatmatrix.errors import ExitCode, NoVerdictError
from compatmatrix.history.bundle import open_bundle
from compatmatrix.history.merge import Part, merge
from compatmatrix.history.store import STATE_FOLDER, RunFolder, RunStore
from compatmatrix.reports.terminal import print_run
from compatmatrix.results.record import Planned, Run
from compatmatrix.results.verdicts import EXIT_CODES

EXAMPLES = """
  compatmatrix merge shard-1.zip shard-2.zip shard-3.zip
  compatmatrix merge bundles --bundle run.zip  # every .zip in a folder, into one bundle
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundles",
        nargs="+",
        type=Path,
        metavar="BUNDLE",
        help="what `run --shard I/N --bundle` wrote, or a folder of those",
    )
    outputs.add_arguments(parser)
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    store = RunStore(shared.root(arguments))
    paths = _bundles(arguments.bundles, outputs.paths(arguments))
    with contextlib.ExitStack() as stack:
        shards = [stack.enter_context(open_bundle(path)) for path in paths]
        run = merge([Part(str(p), shard.load()) for p, shard in zip(paths, shards, strict=True)])
        folder = store.create()
        run = replace(run, run=folder.path.name)
        _record(run, shards, folder)
    outputs.write(arguments, run, folder, store)
    print_run(shared.printer(arguments), run, store)
    if arguments.json:
        shared.print_json(run)
    return EXIT_CODES[run.status]


def _bundles(places: Sequence[Path], written: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for place in places:
        if place.is_dir():
            # A recorded run may hold a zip that a failing test left.
            inside = (
                p for p in place.rglob("*.zip") if STATE_FOLDER not in p.parts and p.is_file()
            )
            found += sorted(path for path in inside if path.resolve() not in written)
        else:
            found.append(place)
    if not found:
        folders = ", ".join(map(str, places))
        raise NoVerdictError(
            f"every shard is missing: there is no .zip in {folders}; "
            "write bundles with `run --shard I/N --bundle FILE.zip`"
        )
    return found


def _record(run: Run, shards: Sequence[RunFolder], folder: RunFolder) -> None:
    homes = {cell.id: shard for shard in shards for cell in shard.header().planned}
    for cell in run.cells:
        if cell.id in homes and (source := homes[cell.id].cell_folder(cell.id)).is_dir():
            shutil.copytree(source, folder.cell_folder(cell.id))
        folder.write_cell(cell)
    folder.write_header(run, [Planned(cell.id, cell.matrix, cell.axes) for cell in run.cells])
