"""A cell's commands as results: the id of each, such as `command::mypy src`."""

import shlex
from collections.abc import Sequence

from compatmatrix.plan.cells import Cell
from compatmatrix.redaction import Redactor
from compatmatrix.shared.test_ids import TestId

Command = tuple[str, ...]

TEMP_FOLDER = "${COMPATMATRIX_CELL_TMP}"
"""In a word of a command, this stands for the cell's own temporary folder."""

_ID_PATH = "command"
_LONGEST_NAME = 200


def commands_by_id(cell: Cell) -> dict[str, Command]:
    """Return the cell's commands in their order. An id is the same on every machine."""
    if not cell.commands:
        return {}
    redact = Redactor(cell.env)
    found: dict[str, Command] = {}
    for command in cell.commands:
        line = " ".join(shlex.join(redact.command(command)).split())
        if len(line) > _LONGEST_NAME:
            line = f"{line[:_LONGEST_NAME]}..."
        plain_id = str(TestId(_ID_PATH, line))
        command_id = plain_id
        repeat = 1
        while command_id in found:
            repeat += 1
            command_id = f"{plain_id} #{repeat}"
        found[command_id] = command
    return found


def is_command_id(text: str) -> bool:
    test_id = TestId.parse(text)
    return test_id.path == _ID_PATH and bool(test_id.name)


def with_temp_folder(command: Sequence[str], folder: str) -> list[str]:
    return [word.replace(TEMP_FOLDER, folder) for word in command]
