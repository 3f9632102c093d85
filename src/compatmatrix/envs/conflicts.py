"""Reads a failed resolution: a true conflict, told in one sentence, or no verdict at all."""

import re

from compatmatrix.envs.builds import last_error
from compatmatrix.envs.uv import Reply
from compatmatrix.errors import NoVerdictError

_REQUIREMENT = (
    r"(?!you\b|we\b|only\b|all\b|there\b|the\b)[\w.\[\],-]+(?:\{[^}]*\})?(?:[<>=!~][^\s]*[\w*])?"
)
_ASKED = re.compile(rf"(?:and )?you require ({_REQUIREMENT}(?: and {_REQUIREMENT}(?=,|$| and))*)")
_VERSION_LISTS = re.compile(
    r"(?:and )?only (?:the following versions of \S+ are available:(?: \S*[<>=]\S*)+"
    r"|\S+ (?:is|are) available)(?: and)?"
)
_FAULT = re.compile(
    r"could not be queried|40[13] (Unauthorized|Forbidden)|network (was|is) disabled"
    r"|not found in the cache"
    r"|needs to be downloaded|invalid package format|has invalid metadata|could not be parsed"
)


def explain(reply: Reply, as_of: str | None) -> tuple[str, str]:
    """The sentence and uv's own derivation. Raises NoVerdictError for anything but a conflict."""
    text = " ".join(reply.output[max(0, reply.output.find("error: ")) :].split())
    derivation, *hints = text.partition("cause: ")[2].split(" hint: ")

    def no_verdict(message: str) -> NoVerdictError:
        return NoVerdictError(message, "resolve", reply.output)

    if "No solution found" not in text:
        raise no_verdict(f"could not resolve: {reply.error} {last_error(reply)}".strip())
    if _FAULT.search(text):
        cause = next((hint for hint in hints if _FAULT.search(hint)), derivation)
        raise no_verdict(f"the index gave no usable answer: {cause}")
    missing = re.search(r"(\S+) was not found in the (package registry|provided)", derivation)
    if missing and re.search(rf"you require (\S+ and )?{re.escape(missing[1])}(?![\w-])", text):
        raise no_verdict(f"the index has no package named {missing[1]}; check its spelling")
    notes = []
    for hint in hints:
        if filtered := re.match(r"`(\S+)` was filtered by", hint):
            late = re.search(r"v(\S+?),? (?:was )?published at (\d{4}-\d\d-\d\d)", hint)
            if late:
                notes.append(
                    f"{filtered[1]} {late[1]} was uploaded on {late[2]}, after as-of {as_of}"
                )
            elif _is_undated(filtered[1], reply.output):
                raise no_verdict(
                    f"the index gives no upload times for {filtered[1]}, so as-of cannot be "
                    "applied; use an index that does, or remove as-of"
                )
    # A derivation that names a path or an address would put it in a lock.
    derivation = re.sub(r"\b[a-z+]+://\S+", "(address)", derivation)
    return "; ".join([_sentence(derivation), *notes]), derivation


def _is_undated(dist: str, output: str) -> bool:
    spelt = re.sub(r"[-_.]", "[-_.]", dist)
    return bool(re.search(rf"`{spelt}-\d\S*` is missing an upload date", output, re.IGNORECASE))


def _sentence(derivation: str) -> str:
    """Keeps the premises of the derivation and drops each step's conclusion."""
    asked: list[str] = []
    facts: list[str] = []
    for premises in re.findall(r"[Bb]ecause (.*?),? we can conclude", derivation):
        asked += [name for match in _ASKED.findall(premises) for name in match.split(" and ")]
        rest = _VERSION_LISTS.sub("", _ASKED.sub("", premises))
        rest = re.sub(r"we know from \(\d+\) that .*?(?= and |$)", "", rest)
        if rest := re.sub(r"^\s*and |\s+and\s*$", "", " ".join(rest.split())).strip():
            facts.append(rest.replace("the current Python", "the cell's Python"))
    facts = list(dict.fromkeys(facts))
    shown = facts if len(facts) <= 6 else [*facts[:3], "...", *facts[-2:]]
    wanted = " and ".join(dict.fromkeys(asked))
    if not wanted:
        return derivation
    return f"the cell asks for {wanted}, " + (f"but {'; '.join(shown)}" if facts else "which clash")
