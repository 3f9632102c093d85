"""The `bugs audit` job: run what skips hide, and find the entries and guards that are wrong."""

import msgspec
from msgspec.structs import asdict

from compatmatrix.diagnose.audit import Audit, audit, without_verdict
from compatmatrix.errors import ExitCode
from compatmatrix.execute.pools import LocalPool
from compatmatrix.execute.runner import Batch, run_cells
from compatmatrix.jobs.bugs_list import planned_places
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.run import RunObserver
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import EXIT_CODES, Run, RunStatus


class AuditOptions(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    jobs: int | None = None
    locked: bool = False
    use_cache: bool = True


class AuditResult(Audit, frozen=True, kw_only=True):
    format: int = 1
    run: str
    status: RunStatus
    no_verdict: list[str]
    """The cells that gave no evidence."""

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]


def audit_bugs(
    invocation: Invocation, options: AuditOptions, observer: RunObserver
) -> tuple[AuditResult, Run]:
    """Return what the audit found, and the record of the run that it rests on."""
    config = invocation.config()
    with invocation.engine() as engine:
        plan = make_plan(
            config, engine.resolver, engine.locks, options.selection, locked=options.locked
        )
        if not options.locked:
            plan.save()
        # This comes before the run, so that a matrix which cannot be planned does not waste it.
        places = planned_places(config, engine, Selection())
        batch = Batch(
            cells=plan.cells, audit=True, locked=options.locked, warnings=tuple(plan.warnings)
        )
        pool = LocalPool(engine.cell_runner, options.jobs, options.use_cache)
        with observer.watching(len(plan.cells)) as watcher:
            run, folder = run_cells(config, engine, batch, pool, watcher)
    logs = {cell.id: folder.log(cell.id) for cell in run.cells if not cell.tests}
    found = audit(run, places, logs)
    no_verdict = without_verdict(run)
    status = _status(run, found, no_verdict)
    return AuditResult(**asdict(found), run=run.run, status=status, no_verdict=no_verdict), run


def _status(run: Run, found: Audit, no_verdict: list[str]) -> RunStatus:
    if run.status == "cancelled":
        return "cancelled"
    if no_verdict:
        return "error"
    return "failed" if found.findings else "passed"
