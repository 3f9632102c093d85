"""The phrases of which uv makes the story of a true conflict.

uv tells a broken index and a clash of versions in the same form, and may reword either. So a story
counts as a conflict only if it has nothing but these phrases, package names and versions.
"""

import re

_PHRASES = (
    # The steps of the argument.
    r"(and )?because",
    r"we can conclude that",
    r"we know from that",
    r"you require",
    r"your requirements( for)?",
    r"are (unsatisfiable|incompatible)",
    r"cannot be (used|satisfied)",
    r"must be used",
    r"all versions of",
    r"(all|any|one) of:",
    r"which",
    r"and",
    # What a package asks for.
    r"depends? on",
    r"requires?",
    r"the (current|requested) Python version does not satisfy",
    # Which versions there are.
    r"there (is no version|are no versions) of",
    r"only( the following versions of)?",
    r"(is|are) available:?",
    r"was not found in the (package registry|provided package locations)",
    # Why a version cannot be used.
    r"(was|were) (yanked|published after the exclude newer time)",
    r"ha(s|ve) no (publish time|source distribution|available distributions)",
    r"ha(s|ve) no (usable |compatible |\S+-compatible )wheels",
    r"ha(s|ve) no wheels with valid tags",
    r"ha(s|ve) no wheels with a matching (Python (implementation|ABI|version)|platform) tag",
    r"ha(s|ve) no wheels with a free-threading compatible ABI tag",
    r"ha(s|ve) a non-PEP 625-compliant source distribution filename",
    r"ha(s|ve) inconsistent metadata",
)
_KNOWN = re.compile(rf"(?<!\S)({'|'.join(_PHRASES)})(?![^\s,.])|[,.](?!\S)", re.IGNORECASE)
# A yank's reason, which is anyone's text; a marker; and a tag, a version or a step's number.
_ASIDES = re.compile(r" \(reason: .*?\)(?= and |, we can| ?$)|\{[^}]*\}| \([^()]*\)")
_VERSIONS = re.compile(r"[<>=|]|://")
_CONCLUSION = re.compile(r"requirements are unsatisfiable|cannot be satisfied|are incompatible")


def unknown_wording(derivation: str) -> str | None:
    """Return the first words that are no part of a conflict's story, or None if there are none."""
    if not _CONCLUSION.search(derivation):
        return derivation[-80:] or "nothing"
    story = _ASIDES.sub("", derivation)
    for between in _KNOWN.sub("\n", story).splitlines():
        # Between two phrases there may be a package's name, and then only its versions.
        others = between.split()[1:]
        if not all(_VERSIONS.search(word) or word == "@" for word in others):
            return between.strip()
    return None
