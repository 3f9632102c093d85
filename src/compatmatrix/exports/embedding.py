"""Files as a Dockerfile's RUN instructions, so that it needs no build context.

Text stays readable, for whoever is sent the file. Here-documents would be neater, but the classic
builder and older releases of buildah lack them.
"""

import base64
import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping

# An instruction is one argument of the shell, and Linux takes 128 KiB in one.
_INSTRUCTION_BYTES = 100_000
_LONGEST_LINE = 2000


def instructions(files: Mapping[str, bytes], executable: Collection[str] = ()) -> list[str]:
    """Return the instructions that write `files`, whose keys are absolute paths in the image."""
    folders = sorted({posixpath.dirname(path) for path in files} - {"/"})
    commands = [f"mkdir -p {shlex.quote(folder)}" for folder in folders]
    commands += [command for path, data in files.items() for command in _writes(path, data)]
    commands += [f"chmod +x {shlex.quote(path)}" for path in executable]
    return ["RUN " + " \\\n && ".join(group) for group in _groups(commands, _INSTRUCTION_BYTES)]


def _writes(path: str, data: bytes) -> Iterator[str]:
    target = shlex.quote(path)
    lines = _text_lines(data)
    if not data:
        yield f": > {target}"
    elif lines is None:
        # Groups of whole lines decode apart, since each line is a whole number of bytes.
        for group in _groups(base64.encodebytes(data).decode().split(), _INSTRUCTION_BYTES // 2):
            yield f"{_printed(group)} | base64 -d >> {target}"
    else:
        quoted = ["'" + line.replace("'", "'\\''") + "'" for line in lines]
        for group in _groups(quoted, _INSTRUCTION_BYTES // 2):
            yield f"{_printed(group)} >> {target}"


def _text_lines(data: bytes) -> list[str] | None:
    """Return the lines of a file, or None if printing them would not give the same bytes."""
    try:
        *lines, last = data.decode().split("\n")
    except UnicodeDecodeError:
        return None
    plain = all(len(line) < _LONGEST_LINE and line.expandtabs().isprintable() for line in lines)
    # A builder may read "<<WORD" as the start of a here-document, even in quotes.
    return lines if plain and not last and b"<<" not in data else None


def _printed(words: list[str]) -> str:
    return "printf '%s\\n' \\\n" + "".join(f"    {word} \\\n" for word in words) + "   "


def _groups(pieces: list[str], limit: int) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for piece in pieces:
        cost = len(piece.encode()) + 8
        if group and size + cost > limit:
            yield group
            group = []
            size = 0
        group.append(piece)
        size += cost
    if group:
        yield group
