"""A cell that has commands: its tests if it has any, then each command, then the cell's result."""

import copy
import time

from msgspec.structs import replace

from compatmatrix.errors import CancelledError, NoVerdictError, suggestion
from compatmatrix.execute.command_run.attempt import Attempt
from compatmatrix.execute.command_run.program import find_program
from compatmatrix.execute.job import Progress, blank_result, selected_commands, starts_pytest
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run.ending import Trouble
from compatmatrix.execute.pytest_run.workload import run_pytest
from compatmatrix.plan.commands import Command, commands_by_id, is_command_id, with_temp_folder
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, TestResult
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.installed import installed


def run_commands(launch: Launch, log: HeadAndTail, progress: Progress) -> CellResult:
    return _Commands(launch, log, progress).run()


class _Commands:
    def __init__(self, launch: Launch, log: HeadAndTail, progress: Progress) -> None:
        self._launch = launch
        self._job = launch.job
        self._log = log
        self._progress = progress
        self._deadline = time.monotonic() + self._job.timeout
        self._trouble: Trouble | None = None
        self._warnings: list[str] = []
        self._peak_memory = 0

    def run(self) -> CellResult:
        job = self._job
        cell = self._run_tests() if starts_pytest(job) else self._without_tests()
        self._check_selection()
        judge = Judge(cell, job.bugs, job.aliases)
        commands = selected_commands(job)
        results = list(cell.tests)
        for number, (command_id, command) in enumerate(commands.items(), 1):
            self._progress(f"command {number} of {len(commands)}")
            results.append(self._result(command_id, command, judge))
        has_gaps = job.supply is not None and job.supply.has_gaps
        result = judge.tested(results, self._trouble, has_gaps)
        warnings = [*cell.warnings, *self._warnings, *judge.slow_patterns()]
        return replace(
            result,
            warnings=tuple(dict.fromkeys(warnings)),
            peak_memory=max(cell.peak_memory, self._peak_memory),
        )

    def _run_tests(self) -> CellResult:
        """Run pytest. A fault that no test shows, such as none having run, keeps the cell red."""
        launch = copy.copy(self._launch)
        typed_tests = tuple(typed for typed in self._job.required if not is_command_id(typed))
        launch.job = replace(self._job, required=typed_tests)
        cell = run_pytest(launch, self._log, self._progress)
        has_red_test = any(test.outcome in RED_OUTCOMES for test in cell.tests)
        if cell.status == "cancelled" or (cell.is_red and not has_red_test):
            self._trouble = cell.status, cell.message
        return cell

    def _without_tests(self) -> CellResult:
        if self._job.pytest_args:
            self._warnings.append("the arguments after -- are for pytest, and reach no command")
        return replace(
            blank_result(self._job),
            packages=installed([self._launch.environment.contents.site]),
            python=self._launch.recipe.python.name,
        )

    def _check_selection(self) -> None:
        known = commands_by_id(self._job.cell)
        for typed in filter(is_command_id, self._job.required):
            if typed not in known:
                advice = suggestion(typed, known, "commands")
                self._trouble = self._trouble or ("error", f"no command is {typed!r}; {advice}")

    def _result(self, command_id: str, command: Command, judge: Judge) -> TestResult:
        """Return a command's result. A red one keeps no later command from running."""
        not_run = TestResult(command_id, "not-run")
        if not self._job.audit and (skipped := judge.as_hidden(not_run)):
            return replace(skipped, message=f"known bug {skipped.bug}: not run")
        if self._launch.cancel.is_set():
            self._trouble = "cancelled", "interrupted"
            return not_run
        if time.monotonic() > self._deadline:
            reason = f"the cell went over its timeout of {self._job.timeout:g} s"
            self._trouble = self._trouble or ("failed", reason)
            return not_run
        try:
            return self._with_retries(command_id, self._argv(command), judge)
        except CancelledError:
            self._trouble = "cancelled", "interrupted"
            return not_run
        except NoVerdictError as error:
            reason = self._launch.redact(str(error))
            self._trouble = self._trouble or ("error", reason)
            return replace(not_run, message=reason)

    def _argv(self, command: Command) -> list[str]:
        name, *arguments = with_temp_folder(command, self._launch.env["COMPATMATRIX_CELL_TMP"])
        program, warning = find_program(self._launch, name)
        if warning:
            self._warnings.append(warning)
        return [program, *arguments]

    def _with_retries(self, command_id: str, argv: list[str], judge: Judge) -> TestResult:
        """Return the first result, which is marked as flaky if a retry passes."""
        first = self._attempt(command_id, argv, judge)
        if first.outcome not in RED_OUTCOMES:
            return first
        for _ in range(self._job.retries):
            if time.monotonic() > self._deadline:
                break
            if self._attempt(command_id, argv, judge).outcome in PASSING_OUTCOMES:
                return replace(first, outcome="flaky")
        return first

    def _attempt(self, command_id: str, argv: list[str], judge: Judge) -> TestResult:
        attempt = Attempt(self._launch, self._log, self._deadline)
        result = attempt.run(command_id, argv)
        self._peak_memory = max(self._peak_memory, attempt.peak_memory)
        return judge.test(result, self._job.audit)
