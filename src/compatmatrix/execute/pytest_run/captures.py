"""The files into which pytest captures output. The other end is `testing._capture`."""

import contextlib
import mmap
import os
import sys
from pathlib import Path

from compatmatrix.execute.output import PIECE_BYTES
from compatmatrix.shared.protocol import FLOOD_BYTES, HEAD_BYTES, TAIL_BYTES

_PARTS = ("earlier", "out", "err")


def left_behind(folder: Path, pid: int) -> str:
    """Return what pytest had captured of the running test when its process ended."""
    paths = [folder / f"{pid}.{part}" for part in _PARTS]
    return "".join(_head_and_tail(path) for path in paths if path.is_file())


def free_floods(folder: Path) -> None:
    """Give back the disk space of the middle of a flood, which nobody will read.

    Only Linux can do that to a file that is being written, and not on every file system.
    """
    if sys.platform != "linux":
        return
    for path in folder.iterdir():
        with contextlib.suppress(OSError, ValueError):
            if path.stat().st_size > FLOOD_BYTES:
                with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
                    middle = len(content) - HEAD_BYTES - 2 * TAIL_BYTES
                    if len(content) > FLOOD_BYTES:
                        content.madvise(mmap.MADV_REMOVE, HEAD_BYTES, middle)


def _head_and_tail(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(PIECE_BYTES // 4)
        tail_bytes = PIECE_BYTES - len(data)
        left_out = os.fstat(file.fileno()).st_size - PIECE_BYTES
        if left_out > 0:
            file.seek(left_out, os.SEEK_CUR)
            data += f"\n[{left_out:,} bytes left out]\n".encode()
        return (data + file.read(tail_bytes)).decode(errors="replace")
