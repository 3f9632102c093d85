"""The `commands` and `setup` keys: lists of arguments, which no shell reads."""

import json
import re
import shlex
from collections.abc import Sequence

_SHELL_SYNTAX = re.compile(r"[|&;<>$`]")
_JOINERS = ("&&", "||")


def check_program(words: Sequence[str]) -> None:
    if not words or not words[0]:
        raise ValueError('a command needs a program; write it like [["npm", "ci"]]')


def check_command(words: Sequence[str]) -> None:
    """Raise ValueError for a second command among the arguments, which would never run."""
    check_program(words)
    for word in words:
        if word in _JOINERS:
            raise ValueError(f"there is no shell to read {word!r}; give each command its own list")


def as_lists(lines: Sequence[str]) -> str:
    """Return the TOML for commands that were written as lines for a shell."""
    return json.dumps([_words(line) for line in lines], ensure_ascii=False)


def _words(line: str) -> list[str]:
    through_shell = ["sh", "-c", line]
    try:
        return through_shell if _SHELL_SYNTAX.search(line) else shlex.split(line)
    except ValueError:
        return through_shell
