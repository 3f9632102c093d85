"""Records of producers and pairs, judged by the code that judges real ones."""

from msgspec.structs import replace

from compatmatrix.plan.ids import cell_id
from compatmatrix.results.record import Artifact, CellResult
from compatmatrix.results.supply import supply_of, with_missing_artifacts, without_artifacts
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.conditions import seen_by_consumer
from support.sample_runs import result

_USUAL = {"python": "3.11.2", "platform": "linux-x86_64", "status": "error"}


def producer(version, packages=None, **outcomes):
    """Each keyword is an artifact, with the outcome of the test that makes it."""
    outcomes = outcomes or {"model": "passed"}
    tests = [
        result(f"test_make[{name}]", outcome, "OSError: cannot save", produced=(name,))
        for name, outcome in outcomes.items()
    ]
    made = [name for name, outcome in outcomes.items() if outcome == "passed"]
    blank = CellResult(
        id=f"export-writer{version}",
        matrix="export",
        axes={"writer": version},
        packages={"pytest": "8", "writer": version} | (packages or {}),
        artifacts=tuple(Artifact(name, "0" * 64, 10) for name in made),
        **_USUAL,
    )
    return Judge(blank, {}, {}).tested(tests, None)


def pair(maker, version, serve=lambda name: {}, matrix="serve", label=(), aliases=None):
    """`serve` gives the arguments of `result` for the case of each artifact."""
    supply = supply_of(maker, aliases or {})
    blank = CellResult(
        id=cell_id([matrix, *label], [("reader", version)], maker.id),
        matrix=matrix,
        axes={"reader": version},
        producer=maker.id,
        producer_axes=seen_by_consumer(maker.matrix, maker.axes | maker.producer_axes),
        producer_facts=supply.facts,
        packages={"pytest": "8", "reader": version},
        **_USUAL,
    )
    if not supply.artifacts:
        return without_artifacts(blank, supply)
    cases = {one.name: serve(one.name) for one in supply.artifacts}
    cases |= {one.name: {"outcome": "skipped"} for one in supply.missing if one.name}
    tests = [
        replace(result(f"test_serve[{name}]", **arguments), artifact=name)
        for name, arguments in cases.items()
    ]
    return with_missing_artifacts(Judge(blank, {}, {}).tested(tests, None), supply)


def fails_if(condition):
    return lambda name: {"outcome": "failed" if condition else "passed"}


def every_entry():
    """Two producers by three consumers, less one excluded pair."""
    whole = producer("1", a="passed", b="passed", c="passed", d="passed", e="passed")
    broken = producer("2", a="passed", b="passed", c="failed", d="known-bug", e="skipped")
    old = {"a": "failed", "b": "failed", "c": "known-bug", "d": "skipped", "e": "passed"}
    conflict = {"status": "conflict", "stage": "resolve", "message": "reader 3 clashes"}

    def measuring(name):
        return {"measurements": {"ms": 1.5}} if name == "a" else {}

    return [
        whole,
        broken,
        pair(whole, "1", lambda name: {"outcome": old[name]}),
        pair(whole, "2", measuring),
        pair(broken, "2"),
        replace(pair(whole, "3"), tests=(), packages={}, **conflict),
        replace(pair(broken, "3"), tests=(), packages={}, **conflict),
    ]


def wide():
    """Six producers by twenty consumers by twenty artifacts. Old readers refuse high opsets."""
    names = [f"model{model}-opset{opset}" for model in range(5) for opset in (13, 15, 18, 21)]
    outcomes = dict.fromkeys(names, "passed")
    makers = [producer(f"2.{minor}.0", **outcomes) for minor in range(15, 20)]
    makers.append(producer("2.20.0", **outcomes | {names[0]: "failed", names[1]: "known-bug"}))

    def serving(minor):
        def serve(name):
            outcome = "failed" if int(name[-2:]) > minor + 6 else "passed"
            return {"outcome": outcome, "measurements": {"latency_ms": 30 / minor}}

        return serve

    pairs = [pair(one, f"1.{minor}.0", serving(minor)) for minor in range(8, 28) for one in makers]
    return [*makers, *pairs]
