"""`produce`, and the `artifact` fixture through which a consumer gets what was produced."""

import atexit
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional

from ._current import cell

# A name becomes part of a test's id, and of a path on any system.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}\Z")
_folders: Dict[str, Path] = {}
"""What the running test has produced, by name."""

listeners: List[Callable[[str, str], None]] = []
"""Each is told the name and the folder of every new artifact."""


class Artifact:
    """One thing that the producer made."""

    def __init__(self, name: str, path: Path, packages: Dict[str, str]) -> None:
        self.name = name
        self.path = path
        """A folder with the artifact's files. It is a copy, which the test may change."""
        self.packages = packages
        """The version of each package that the producer had."""

    def __repr__(self) -> str:
        return "<artifact {}>".format(self.name)


def produce(name: str) -> Path:
    """Return an empty folder. If this test passes, its files are kept as the artifact `name`."""
    if not isinstance(name, str) or not _NAME.match(name):
        raise ValueError(
            "{!r} cannot name an artifact; use up to 100 letters, digits and . _ + -, "
            "starting with a letter or a digit".format(name)
        )
    if name not in _folders:
        _folders[name] = _new_folder("produced-")
        for listener in listeners:
            listener(name, str(_folders[name]))
    return _folders[name]


def begin_test() -> None:
    _folders.clear()


def fixture_plugin() -> Any:
    """Return a plugin whose `artifact` fixture has a case for each artifact of this cell.

    The cases are the fixture's own parameters, so pytest lets a user's `artifact` override it.
    """
    import pytest

    supply = cell._settings.get("supply")
    cases = None
    if supply:
        cases = [pytest.param(name, id=name) for name in supply["paths"]]
        for name, reason in supply["missing"].items():
            cases.append(pytest.param(name, id=name, marks=pytest.mark.skip(reason=reason)))

    class ArtifactFixture:
        @pytest.fixture(params=cases)
        def artifact(self, request: Any) -> Iterator[Artifact]:
            """One artifact of this cell's producer, with its `name`, `path` and `packages`."""
            if not supply and cell.id is None and not cell._settings.get("exported"):
                pytest.skip("it needs a producer's artifacts; run it with `compatmatrix run`")
            if not supply:
                pytest.fail('this matrix has no producer; give it `consumes = "MATRIX"`', False)
            folder = _new_folder("artifact-")
            try:
                copy = folder / request.param
                shutil.copytree(supply["paths"][request.param], str(copy))
                yield Artifact(request.param, copy, dict(supply["packages"]))
            finally:
                shutil.rmtree(str(folder), ignore_errors=True)

    return ArtifactFixture()


def consumed_by(item: Any) -> Optional[str]:
    """Return the name of the artifact that a test is a case for."""
    supply = cell._settings.get("supply")
    name = getattr(getattr(item, "callspec", None), "params", {}).get("artifact")
    if supply and isinstance(name, str) and (name in supply["paths"] or name in supply["missing"]):
        return name
    return None


def _new_folder(prefix: str) -> Path:
    """Make a folder that lasts as long as the cell, or else as long as the process."""
    parent = cell._settings.get("scratch")
    folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
    if parent is None:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
