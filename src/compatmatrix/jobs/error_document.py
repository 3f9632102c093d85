"""What `--json` prints where a job ends in an error."""

from typing import Literal

import msgspec

from compatmatrix.errors import ExitCode


class ErrorDocument(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    status: Literal["error", "cancelled"]
    message: str


def error_document(message: str, code: ExitCode) -> ErrorDocument:
    if code == ExitCode.INTERRUPTED:
        return ErrorDocument(status="cancelled", message=message)
    return ErrorDocument(status="error", message=message)
