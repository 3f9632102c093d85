"""What a translation could not carry over, and the guards that keep such a cell from passing."""

from dataclasses import dataclass, field

from compatmatrix.redaction import Redactor, without_credentials

Words = tuple[str, ...]

_FAIL = "import sys; sys.exit(sys.argv[1])"
_FAIL_IF_UNSET = "import os, sys; sys.argv[1] in os.environ or sys.exit(sys.argv[2])"


class LeftOutError(Exception):
    """The environment cannot become a cell at all. The message says why."""


@dataclass
class Findings:
    gaps: list[str] = field(default_factory=list)
    """What tox does, the cell does not, and may decide the result."""
    needed_variables: list[str] = field(default_factory=list)
    """The variables whose values were not copied, and so must come from the user's shell."""
    notices: list[str] = field(default_factory=list)
    """Other differences that the user should know of."""

    def guards(self) -> list[Words]:
        """Return `setup` commands that end the cell in an error until the user has stepped in."""
        commands: list[Words] = []
        for gap in dict.fromkeys(map(fit_to_show, self.gaps)):
            message = f"Not carried over from tox: {gap}. Make up for it, then delete this command."
            commands.append(("python", "-c", _FAIL, message))
        for name in dict.fromkeys(self.needed_variables):
            message = f"tox sets {name}, and its value was not copied. Export it."
            commands.append(("python", "-c", _FAIL_IF_UNSET, name, message))
        return commands


def fit_to_show(text: str) -> str:
    """Return the text without the credentials of any address in it."""
    return Redactor({})(without_credentials(text))
