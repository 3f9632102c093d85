"""How `run` and `bugs audit` show what they are doing."""

from compatmatrix.reports.progress import Progress
from compatmatrix.reports.text import Printer


class RunProgress:
    def __init__(self, out: Printer) -> None:
        self._out = out

    def note(self, text: str) -> None:
        self._out.line((text, "dim"))

    def watching(self, cell_count: int) -> Progress:
        return Progress(self._out, cell_count)
