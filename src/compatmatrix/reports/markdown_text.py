"""Users' text, made safe for Markdown."""

import re

from compatmatrix.reports.text import clipped

_MARKUP = re.compile(
    r"""
    [\\`*\[\]|\#~$<>&]          # signs of Markdown, HTML, or a formula on GitHub
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    | :(?=//) | (?<=www)\.        # what makes a bare link
    """,
    re.VERBOSE,
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def text(value: str, limit: int = 300) -> str:
    """Return text for the middle of a line, with nothing that Markdown or HTML would act on."""
    line = " ".join(clipped(value, limit).split())
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)
