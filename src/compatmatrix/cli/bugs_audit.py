"""`compatmatrix bugs audit`."""

import argparse
import functools
from collections import Counter
from collections.abc import Sequence

from compatmatrix.cli import shared
from compatmatrix.cli.bugs_view import print_field
from compatmatrix.cli.run_progress import RunProgress
from compatmatrix.diagnose.audit import Sighting
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bugs_audit import AuditOptions, AuditResult, audit_bugs
from compatmatrix.reports.text import STYLES, Printer, command
from compatmatrix.results.record import Run
from compatmatrix.words import count_text, counted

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
    options = AuditOptions(
        selection=shared.selection(arguments),
        jobs=arguments.jobs,
        locked=arguments.locked,
        use_cache=not arguments.no_cache,
    )
    out = shared.printer(arguments)
    result, run = audit_bugs(shared.invocation(arguments), options, RunProgress(out))
    _print_hidden(out, result)
    _print_findings(out, result)
    _print_gaps(out, run, result)
    _print_summary(out, run, result)
    if arguments.json:
        shared.print_json(result)
    return result.exit_code


def _print_hidden(out: Printer, result: AuditResult) -> None:
    """Say which skip is behind each red line of the progress, since a run never shows these."""
    for hidden in result.hidden:
        out.line()
        subject = " at ".join(filter(None, [hidden.bug, hidden.guard]))
        what = f": {hidden.outcome}, {hidden.error[:300]}"
        out.line(("hidden by", "bold blue"), "  ", (subject, "bold"), what)
        print_field(out, "see", _lines(hidden.evidence))


def _print_findings(out: Printer, result: AuditResult) -> None:
    for finding in result.findings:
        out.line()
        subject = finding.bug or finding.guard or ""
        kind = finding.kind.replace("-", " ")
        out.line((kind, "bold red"), "  ", (subject, "bold"), f": {finding.message}")
        print_field(out, "see", _lines(finding.evidence))
        if finding.fits:
            print_field(out, "would fit", [" and ".join(finding.fits)])


def _print_gaps(out: Printer, run: Run, result: AuditResult) -> None:
    if result.unexplained:
        out.line()
        out.warning("these failures have no entry, and may hide what an entry is for")
        print_field(out, "see", _lines(result.unexplained))
        print_field(out, "next", [command(run.config, "bugs", "suggest", "--run", run.run)])
    for cell in run.cells:
        if cell.id in result.no_verdict:
            out.line()
            out.line(("no verdict", "bold yellow"), f"  {cell.id}: {cell.message}")
    for warning in dict.fromkeys([*run.warnings, *(w for c in run.cells for w in c.warnings)]):
        out.warning(warning)


def _print_summary(out: Printer, run: Run, result: AuditResult) -> None:
    verdicts = {"passed": "clean", "failed": counted(len(result.findings), "finding")}
    kinds = Counter(finding.kind.replace("-", " ") for finding in result.findings)
    details = f" ({count_text(kinds)})" if kinds else ""
    entries = counted(len(run.bugs), "entry", "entries")
    details += f": {counted(len(run.cells), 'cell')}; {len(result.seen)} of {entries} seen"
    if result.unchecked:
        details += f", {len(result.unchecked)} not tried by these cells"
    verdict = verdicts.get(result.status, "incomplete")
    out.line()
    out.line((verdict, STYLES[result.status]), details, (f"  run {run.run}", "dim"))


def _lines(sightings: Sequence[Sighting]) -> list[str]:
    return [f"{sighting.cell}  {sighting.test or ''}".rstrip() for sighting in sightings]
