import sys
import textwrap

import pytest
from support.index import write_wheel


class Heavy:
    """A project that preloads `heavy`, which counts how often it is imported."""

    def __init__(self, project, index, log):
        self._project = project
        self._index = index
        self._log = log
        log.touch()

    def write(self, code="", matrix="", files=(), deps=()):
        counting = f"with open({str(self._log)!r}, 'a') as _log:\n    _log.write('.')\n"
        modules = {"heavy/__init__.py": counting + textwrap.dedent(code), **dict(files)}
        self._index.publish(write_wheel(self._index.folder, "heavy", "1.0", modules))
        if "preload" not in matrix:
            matrix = f'preload = ["heavy"]\n{matrix}'
        self._project.matrix(f"deps = {['heavy', *deps]}\n{matrix}")

    @property
    def imports(self):
        return len(self._log.read_text())


@pytest.fixture
def heavy(project, index, tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    return Heavy(project, index, tmp_path / "imports")
