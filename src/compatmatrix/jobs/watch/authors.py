"""Whether a change that no cell was seen to make is the user's, or comes from the tests after all.

What compiled code and other programs write is not logged. It shows by coming back in every run.
"""

import os
import time
from collections import Counter
from pathlib import Path

from compatmatrix.builds.sources import Sources, content_of, stamp_of

_CODE_AND_SETTINGS = {".py", ".pyi", ".pyx", ".pxd", ".toml", ".ini", ".cfg"}
_CODE_AND_SETTINGS |= {".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".rs"}
# The first change cancels a run. The second lets it end, to see all that it writes, and repeats it.
_CHANGES_OF_AN_OUTPUT = 3
_LATE_SECONDS = 1.0
"""An output may be written this long after its run, as when `tee` copies the verdict."""


class Authors:
    def __init__(self, at_the_start: Sources) -> None:
        self._at_the_start = at_the_start
        self._contents: dict[str, str] = {}
        """Of code and settings, as of each file's last change."""
        self._rounds: Counter[str] = Counter()
        """By kind of file, the number of rounds in a row that changed it."""
        self._kinds_in_round: set[str] = set()
        self._outputs_in_round: set[str] = set()
        self._round_ended = 0.0

    def during_round(self, paths: set[str]) -> tuple[set[str], bool]:
        """Return the paths that count as edits, and whether to cancel the round for them."""
        edits = {path for path in paths if self._is_new_code(path)}
        should_cancel = bool(edits)
        for path in paths - edits:
            kind = self._kind_of(path)
            if kind not in self._kinds_in_round:
                self._kinds_in_round.add(kind)
                self._rounds[kind] += 1
            if self._rounds[kind] >= _CHANGES_OF_AN_OUTPUT:
                self._outputs_in_round.add(path)
            else:
                edits.add(path)
                should_cancel |= self._rounds[kind] == 1
        return edits, should_cancel

    def end_round(self, was_whole: bool) -> set[str]:
        """Return the paths that were taken for outputs in this round."""
        for kind in self._rounds.keys() - self._kinds_in_round:
            if was_whole and self._rounds[kind] < _CHANGES_OF_AN_OUTPUT:
                del self._rounds[kind]
        outputs = self._outputs_in_round
        self._kinds_in_round = set()
        self._outputs_in_round = set()
        self._round_ended = time.monotonic()
        return outputs

    def between_rounds(self, paths: set[str]) -> set[str]:
        """Return the paths that count as edits. No test is running, so that is nearly all."""
        is_just_after = time.monotonic() < self._round_ended + _LATE_SECONDS
        edits = set()
        for path in paths:
            is_output = self._rounds[self._kind_of(path)] >= _CHANGES_OF_AN_OUTPUT
            if self._is_new_code(path) or not (is_output and is_just_after):
                edits.add(path)
        for path in edits:
            del self._rounds[self._kind_of(path)]
        return edits

    def _is_new_code(self, path: str) -> bool:
        """A build or a formatter may write code in every run, but then the same code."""
        if os.path.splitext(path)[1] not in _CODE_AND_SETTINGS:
            return False
        before = self._contents.get(path)
        self._contents[path] = content_of(path, stamp_of(path))
        return self._contents[path] != before

    def _kind_of(self, path: str) -> str:
        """An output may get a new name each time, so new files go by their place and suffix."""
        if path in self._at_the_start.stamps:
            return path
        folders = map(str, Path(path).parents)
        place = next((folder for folder in folders if folder in self._at_the_start.folders), "")
        suffix = os.path.splitext(path)[1]
        return os.path.join(place, "**", "*" + suffix if suffix[1:].isalpha() else "*")
