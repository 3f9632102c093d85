"""Reads a failed resolution: a true conflict, told in one sentence, or no verdict at all."""

import re

from compatmatrix.builds.wheels import last_error
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.indexes.uv import Reply
from compatmatrix.locking.conflict_wording import unknown_wording
from compatmatrix.shared.conditions import normalise

_REQUIREMENT = (
    r"(?!you\b|we\b|only\b|all\b|there\b|the\b)[\w.\[\],-]+(?:\{[^}]*\})?(?:[<>=!~][^\s]*[\w*])?"
)
_ASKED = re.compile(rf"(?:and )?you require ({_REQUIREMENT}(?: and {_REQUIREMENT}(?=,|$| and))*)")
_VERSION_LISTS = re.compile(
    r"(?:and )?only (?:the following versions of \S+ are available:(?: \S*[<>=]\S*)+"
    r"|\S+ (?:is|are) available)(?: and)?"
)
_UNREADABLE = re.compile(r"ha(s|ve) invalid metadata|could not be parsed")
_UNLISTED = re.compile(r"there (?:is no version|are no versions) of ([A-Za-z0-9][\w.-]*)")


def explain(reply: Reply, as_of: str | None) -> tuple[str, str]:
    """Return a conflict in one sentence, and uv's own derivation of it.

    Raises NoVerdictError if the resolution failed for any other reason.
    """
    error_starts = max(0, reply.output.find("error: "))
    text = " ".join(reply.output[error_starts:].split())
    derivation, *hints = text.partition("cause: ")[2].split(" hint: ")

    # A build whose own requirements clash has these words too, but further down.
    if not text.startswith("error: No solution found when resolving dependencies"):
        kind = PackageError if reply.is_build_fault else NoVerdictError
        message = f"could not resolve: {reply.error} {last_error(reply)}".strip()
        raise kind(message, "resolve", reply.output)
    if Reply(False, text).is_outside_fault or _UNREADABLE.search(text):
        causes = [hint for hint in hints if Reply(False, hint).is_outside_fault]
        cause = causes[0] if causes else _sentence(derivation)
        raise _no_verdict(reply, f"the index gave no usable answer: {cause}")
    missing = re.search(r"(\S+) was not found in the (package registry|provided)", derivation)
    if missing and re.search(rf"you require (\S+ and )?{re.escape(missing[1])}(?![\w-])", text):
        raise _no_verdict(reply, f"the index has no package named {missing[1]}; check its spelling")
    if wording := unknown_wording(derivation):
        raise _no_verdict(
            reply,
            f"uv found no solution, for a reason that is not known to be a conflict ({wording!r}): "
            f"{derivation[:500]}",
        )
    notes = _notes_on_cut_off(reply, hints, as_of)
    # A derivation that names a path or an address would put it in a lock.
    derivation = re.sub(r"\b[a-z+]+://\S+", "(address)", derivation)
    return "; ".join([_sentence(derivation), *notes]), derivation


def unlisted(derivation: str) -> list[str]:
    """Return the packages that lack a wanted version. A login page makes uv say the same."""
    return list(dict.fromkeys(map(normalise, _UNLISTED.findall(derivation))))


def mentions(text: str, dist: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(dist)}(?![\w-])", text))


def excludes_python(derivation: str, dist: str) -> bool:
    """Say whether the package's own metadata rules the Python out, and not a dependency's."""
    first_step = derivation.partition("we can conclude")[0]
    own_word = rf"(?<![\w-]){re.escape(dist)}([<>=!]\S*)? (requires?|depends? on) Python"
    return bool(re.search(own_word, first_step))


def _no_verdict(reply: Reply, message: str) -> NoVerdictError:
    return NoVerdictError(message, "resolve", reply.output)


def _notes_on_cut_off(reply: Reply, hints: list[str], as_of: str | None) -> list[str]:
    """Return a note on each release that came too late. Raise if the index gives no dates."""
    cut_off = f"as-of {as_of}" if as_of else "uv's exclude-newer"
    notes = []
    for hint in hints:
        filtered = re.match(r"`(\S+)` was filtered by", hint)
        if not filtered:
            continue
        dist = filtered[1]
        if late := re.search(r"v(\S+?),? (?:was )?published at (\d{4}-\d\d-\d\d)", hint):
            version, day = late.groups()
            notes.append(f"{dist} {version} was uploaded on {day}, after {cut_off}")
        elif _is_undated(dist, reply.output):
            raise _no_verdict(
                reply,
                f"the index gives no upload times for {dist}, so {cut_off} cannot be "
                "applied; use an index that does, or remove it",
            )
    return notes


def _is_undated(dist: str, output: str) -> bool:
    spelt = re.sub(r"[-_.]", "[-_.]", dist)
    return bool(re.search(rf"`{spelt}-\d\S*` is missing an upload date", output, re.IGNORECASE))


def _sentence(derivation: str) -> str:
    """Retell a derivation from its premises, without each step's conclusion."""
    asked: list[str] = []
    facts: list[str] = []
    for premises in re.findall(r"[Bb]ecause (.*?),? we can conclude", derivation):
        for requirements in _ASKED.findall(premises):
            asked += requirements.split(" and ")
        if fact := _fact_in(premises):
            facts.append(fact)
    asked = list(dict.fromkeys(asked))
    facts = list(dict.fromkeys(facts))
    if not asked:
        return derivation
    if not facts:
        why = "which clash" if len(asked) > 1 else "but the index has no such release"
    elif len(facts) <= 4:
        why = f"but {'; '.join(facts)}"
    else:  # The resolver went through release after release, and they all say much the same.
        why = f"but {facts[0]}; ...; {facts[-1]}"
    return f"the cell asks for {' and '.join(asked)}, {why}"


def _fact_in(premises: str) -> str:
    """Return a step's premises, without the cell's requirements and the lists of versions."""
    fact = _ASKED.sub("", premises)
    fact = _VERSION_LISTS.sub("", fact)
    fact = re.sub(r"we know from \(\d+\) that .*?(?= and |$)", "", fact)
    fact = " ".join(fact.split())
    fact = re.sub(r"^\s*and |\s+and\s*$", "", fact).strip()
    return fact.replace("the current Python", "the cell's Python")
