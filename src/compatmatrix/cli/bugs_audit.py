"""`compatmatrix bugs audit`."""

import argparse
import functools
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from compatmatrix.cli import bugs_shared, shared
from compatmatrix.cli.bugs_shared import counted, print_field
from compatmatrix.errors import ExitCode
from compatmatrix.reports.text import STYLES, Printer, command
from compatmatrix.results.record import Run, RunStatus
from compatmatrix.results.verdicts import EXIT_CODES, count_text

if TYPE_CHECKING:
    from compatmatrix.diagnose.audit import Audit, Sighting

EXAMPLES = """
  compatmatrix bugs audit
  compatmatrix bugs audit -m incidents --locked --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    jobs = functools.partial(shared.at_least, 1)
    parser.add_argument("-j", "--jobs", type=jobs, metavar="N", help="as for `run`")
    parser.add_argument("--locked", action="store_true", help="as for `run`")
    parser.add_argument("--no-cache", action="store_true", help="as for `run`")


def execute(arguments: argparse.Namespace) -> ExitCode:
    from compatmatrix.diagnose.audit import audit, has_verdict
    from compatmatrix.execute.engine import Engine
    from compatmatrix.execute.pools import LocalPool
    from compatmatrix.execute.runner import Options, run_cells
    from compatmatrix.locking.planning import make_plan
    from compatmatrix.reports.progress import Progress

    config, out = shared.config(arguments), shared.printer(arguments)
    engine = Engine(config.root)
    plan = make_plan(
        config, engine.resolver, engine.locks, shared.selection(arguments), locked=arguments.locked
    )
    if not arguments.locked:
        plan.save()
    # Before the run, so that a matrix which cannot be planned does not waste it.
    places = bugs_shared.places(config, engine)
    options = Options(audit=True, locked=arguments.locked, warnings=tuple(plan.warnings))
    pool = LocalPool(engine.runner, arguments.jobs, not arguments.no_cache)
    with Progress(out, len(plan.cells)) as progress:
        run, folder = run_cells(config, engine, engine.locks, plan.cells, pool, options, progress)
    result = audit(run, places, {c.id: folder.log(c.id) for c in run.cells if not c.tests})
    undecided = [cell.id for cell in run.cells if not has_verdict(cell)]
    status: RunStatus = "error" if undecided else "failed" if result.findings else "passed"
    status = "cancelled" if run.status == "cancelled" else status
    _print_hidden(out, result)
    _print_findings(out, result)
    _print_gaps(out, run, result, undecided)
    _print_summary(out, run, result, status)
    if arguments.json:
        head = {"format": 1, "run": run.run, "status": status}
        shared.print_json(head | msgspec.structs.asdict(result) | {"no_verdict": undecided})
    return EXIT_CODES[status]


def _print_hidden(out: Printer, result: "Audit") -> None:
    """Say which skip is behind each red line of the progress, since a run never shows these."""
    for hidden in result.hidden:
        out.line()
        subject = " at ".join(filter(None, [hidden.bug, hidden.guard]))
        what = f": {hidden.outcome}, {hidden.error[:300]}"
        out.line(("hidden by", "bold blue"), "  ", (subject, "bold"), what)
        print_field(out, "see", _lines(hidden.evidence))


def _print_findings(out: Printer, result: "Audit") -> None:
    for finding in result.findings:
        out.line()
        subject = finding.bug or finding.guard or ""
        kind = finding.kind.replace("-", " ")
        out.line((kind, "bold red"), "  ", (subject, "bold"), f": {finding.message}")
        print_field(out, "see", _lines(finding.evidence))
        if finding.fits:
            print_field(out, "would fit", [" and ".join(finding.fits)])


def _print_gaps(out: Printer, run: Run, result: "Audit", undecided: Sequence[str]) -> None:
    if result.unexplained:
        out.line()
        out.warning("these failures have no entry, and may hide what an entry is for")
        print_field(out, "see", _lines(result.unexplained))
        print_field(out, "next", [command(run.config, "bugs", "suggest", "--run", run.run)])
    for cell in run.cells:
        if cell.id in undecided:
            out.line()
            out.line(("no verdict", "bold yellow"), f"  {cell.id}: {cell.message}")
    for warning in dict.fromkeys([*run.warnings, *(w for c in run.cells for w in c.warnings)]):
        out.warning(warning)


def _print_summary(out: Printer, run: Run, result: "Audit", status: RunStatus) -> None:
    kinds = count_text(Counter(finding.kind.replace("-", " ") for finding in result.findings))
    words = {"passed": "clean", "failed": counted(len(result.findings), "finding")}
    unchecked = f", {len(result.unchecked)} not tried by these cells" * bool(result.unchecked)
    out.line()
    out.line(
        (words.get(status, "incomplete"), STYLES[status]),
        f" ({kinds})" * bool(kinds),
        f": {counted(len(run.cells), 'cell')}; {len(result.seen)} of ",
        f"{counted(len(run.bugs), 'entry', 'entries')} seen{unchecked}",
        (f"  run {run.run}", "dim"),
    )


def _lines(sightings: "Sequence[Sighting]") -> list[str]:
    return [f"{sighting.cell}  {sighting.test or ''}".rstrip() for sighting in sightings]
