"""Shows on standard error what the layers below log."""

import logging
import os
import sys


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from compatmatrix.redaction import Redactor
        from compatmatrix.reports.text import Printer

        message = Redactor(os.environ)(record.getMessage())
        if record.levelno >= logging.WARNING:
            Printer(sys.stderr).warning(message)
        else:
            Printer(sys.stderr).line((message, "dim"))


def show_log(verbose: bool) -> None:
    """Show warnings and notes on slow work. With `verbose`, show the debug records too."""
    logger = logging.getLogger("compatmatrix")
    logger.handlers = [_Handler()]
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
