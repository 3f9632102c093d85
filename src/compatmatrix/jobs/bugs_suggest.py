"""The `bugs suggest` job: draft registry entries for a run's unexplained failures."""

import textwrap

import msgspec
from msgspec.structs import asdict

from compatmatrix.diagnose.entries import entry_text
from compatmatrix.diagnose.evidence import spelt
from compatmatrix.diagnose.suggest import Leftover, Suggestion, suggest
from compatmatrix.history.queries import recent_results
from compatmatrix.jobs.bug_document import BugDocument
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.words import abbreviate

_NAMED = 4


class DraftedBug(BugDocument, frozen=True, kw_only=True):
    cells: tuple[str, ...]
    """The cells whose failures it explains."""
    also_fits: tuple[tuple[str, ...], ...]
    """Other conditions, as simple as its own, that the results do not rule out."""
    toml: str
    """The entry, with comments, ready to append to the registry."""


class Drafts(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    run: str
    bugs: list[DraftedBug]
    leftovers: list[Leftover]
    warnings: list[str]


def suggest_bugs(invocation: Invocation, name: str | None) -> Drafts:
    """Draft entries for the run or bundle that `name` gives, or for the last run."""
    with invocation.open_run(name) as (folder, store):
        run = folder.load()
    registry = invocation.config().bugs if invocation.has_matrix_file() else run.bugs
    earlier = recent_results(store, before=run.run) if store else []
    suggestions, leftovers = suggest(run, earlier, registry)
    warnings = []
    if suggestions and registry != run.bugs:
        warnings.append(
            "the registry has changed since that run, and may have some of these already"
        )
    bugs = [_drafted(suggestion) for suggestion in suggestions]
    return Drafts(run=run.run, bugs=bugs, leftovers=leftovers, warnings=warnings)


def _drafted(suggestion: Suggestion) -> DraftedBug:
    return DraftedBug(
        **asdict(suggestion.bug),
        id=suggestion.id,
        cells=suggestion.cells,
        also_fits=suggestion.also_fits,
        toml=_comments(suggestion) + entry_text(suggestion.id, suggestion.bug),
    )


def _comments(suggestion: Suggestion) -> str:
    comments = [f"Seen in {abbreviate(suggestion.cells, _NAMED)}."]
    if not suggestion.bug.when:
        comments.append("It passes in no cell, so the results give no condition: add one.")
    if suggestion.also_fits:
        others = abbreviate(map(spelt, suggestion.also_fits), _NAMED, separator="; ")
        comments.append(f"The results also fit: {others}. More cells would tell them apart.")
    wrapper = textwrap.TextWrapper(98, break_long_words=False, break_on_hyphens=False)
    return "".join(f"# {line}\n" for comment in comments for line in wrapper.wrap(comment))
