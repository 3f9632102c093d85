"""The absolute paths in tox's answer, as a matrix file can hold them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from compatmatrix.files import relative_path
from compatmatrix.shared.test_ids import TestId


@dataclass(frozen=True)
class Folders:
    root: Path
    """The matrix file's folder, in which a cell's commands run."""
    work: str
    """The folder that stood in for `.tox`. A cell has no counterpart of what is in it."""
    current: Path
    """The environment's `change_dir`."""

    @property
    def runs_in_a_project_folder(self) -> bool:
        """Whether `change_dir` is another folder of the user's, and not an empty one of tox's."""
        if self.current == self.root or self.is_private(str(self.current)):
            return False
        return any(self.current.glob("[!.]*"))

    def is_private(self, text: str) -> bool:
        return self.work in text

    def relative(self, text: str, start: Path | None = None, prefix: str = "") -> str:
        """Return the text with the project's paths written from `start`, by default the root."""
        root = relative_path(self.root, start or self.root)
        prefix = prefix if root == "." else f"{root}/"
        text = text.replace(self.work, ".tox")
        text = re.sub(rf"{re.escape(str(self.root))}[/\\](?=[\w.*])", lambda _: prefix, text)
        return re.sub(rf"{re.escape(str(self.root))}(?![\w.-])", lambda _: root, text)

    def locate(self, word: str) -> Path:
        """Return the place that a command's argument would name, if it is a path."""
        return Path(os.path.normpath(self.current / word))

    def from_root(self, word: str) -> str:
        """Return a command's path argument as seen from the root. A test id keeps its name."""
        test = TestId.parse(word)
        path = Path(relative_path(self.locate(test.path), self.root))
        return str(test.with_path(path.as_posix()))

    def exists(self, word: str) -> bool:
        return bool(word) and os.path.exists(self.locate(TestId.parse(word).path))
