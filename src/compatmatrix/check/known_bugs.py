"""Naming the entry of the shipped registry that a fault matches.

The fault stays red: a known bug is a reason why the model does not work, and no excuse.
"""

from compatmatrix.check.matrix_folder import REFERENCE
from compatmatrix.config.load import Config
from compatmatrix.results.facts import facts_of
from compatmatrix.results.patterns import Patterns
from compatmatrix.results.record import Blame, CellResult, TestResult
from compatmatrix.shared.bug_scope import stage_fits
from compatmatrix.shared.conditions import holds, with_short_names

_CONVERTERS = ("tensorflow", "keras", "active-keras", "tf2onnx")


def matching_bug(
    shipped: Config, cell: CellResult, producer: CellResult, test: TestResult, blame: Blame | None
) -> str | None:
    """Return the first entry whose conditions, stage and error fit. Its `tests` are not ours."""
    # Some entries come from cells that hold the converter and the runtime together.
    of_producer = with_short_names(producer.packages, shipped.aliases)
    facts = {name: of_producer[name] for name in _CONVERTERS if name in of_producer}
    # The rest name the converter by a shipped matrix that produces, as in `export.keras`.
    for name, value in facts_of(cell, shipped.aliases).items():
        for matrix in shipped.matrices:
            facts[name.replace(f"{REFERENCE}.", f"{matrix}.")] = value
    texts = [failure.error for failure in test.failures]
    if blame:
        texts.append(f"{test.message} (operators: {', '.join(blame.operators)})")
    patterns = Patterns()
    for bug_id, bug in shipped.bugs.items():
        applies = holds(bug.when, facts) and stage_fits(bug.stage, test.stage)
        if applies and patterns.found(bug.error, texts):
            return bug_id
    return None
