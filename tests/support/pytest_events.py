"""The lines that the recorder writes, for judging a pytest process without starting one."""

import json

from compatmatrix.execute.pytest_run.session import Session

MAIN = 100
"""The id of pytest's own process. Those of xdist's workers are higher."""


def event(name, pid=MAIN, **fields):
    return json.dumps({"event": name, "pid": pid, **fields}).encode() + b"\n"


def hello(pid=MAIN, python="3.11.2", **packages):
    return event("hello", pid, python=python, packages=packages)


def started(**packages):
    return hello(**packages) + event("started", capture="fd", measures_coverage=False)


def collected(*ids, unmatched=()):
    tests = [
        {"key": test_id, "place": place, "marks": [], "guards": []}
        for place, test_id in enumerate(ids)
    ]
    return event("collected", tests=tests, unmatched=unmatched)


def began(test_id, pid=MAIN):
    return event("test", pid, key=test_id, piece="1")


def report(outcome, pid=MAIN, **fields):
    return event("report", pid, outcome=outcome, **fields)


def failure(error, pid=MAIN, stage=None):
    return report("failed", pid, failures=[{"error": error, "stage": stage}])


def finish(pid=MAIN):
    return event("finish", pid, seconds=0.5)


def passes(test_id):
    return began(test_id) + report("passed") + finish()


def fails(test_id, error="ValueError: wrong"):
    return began(test_id) + failure(error) + finish()


def goodbye(exit_code, pid=MAIN, by_failures=False):
    return event(
        "goodbye", pid, exit_code=exit_code, failures_set_the_exit_code=by_failures, shadowed={}
    )


def session_of(*lines):
    session = Session()
    session.feed(b"".join(lines))
    return session


def outcomes(session):
    return {step.id: step.outcome() for step in session.closed}
