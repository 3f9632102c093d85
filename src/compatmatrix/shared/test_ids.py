"""pytest's ids, such as `tests/test_app.py::TestHome::test_get[admin]`."""

import posixpath
from typing import NamedTuple, Tuple


class TestId(NamedTuple):
    """The id of a test, or of a class, file or folder of tests."""

    path: str
    name: str = ""
    """What follows the path, as in `TestHome::test_get[admin]`. It is empty for a file."""

    @classmethod
    def parse(cls, text: str) -> "TestId":
        path, _, name = text.partition("::")
        return cls(path, name)

    def __str__(self) -> str:
        return "{}::{}".format(self.path, self.name) if self.name else self.path

    @property
    def names(self) -> Tuple[str, ...]:
        """The classes that hold the test, then its function, without the parameters."""
        return tuple(filter(None, self.name.partition("[")[0].split("::")))

    @property
    def parameters(self) -> str:
        """The parameters of this case, with their brackets. They may hold any text."""
        _, bracket, inside = self.name.partition("[")
        return bracket + inside

    @property
    def function(self) -> "TestId":
        """The id that stands for every case of the test's function."""
        return TestId(self.path, "::".join(self.names))

    def with_path(self, path: str) -> "TestId":
        return TestId(path, self.name)

    def is_under(self, place: str) -> bool:
        """Return whether its file is `place`, or is in that folder."""
        folder = posixpath.normpath(place)
        return folder == "." or (posixpath.normpath(self.path) + "/").startswith(folder + "/")
