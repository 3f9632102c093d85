"""What the user asked for, as `check.json` beside the matrix file has it."""

import json
import os
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional

FILE_NAME = "check.json"
_FOLDER = Path(__file__).resolve().parent.parent


class Settings(NamedTuple):
    """In the file, paths are relative to its folder."""

    model: str
    format: str
    served_as: Dict[str, str]
    """The format in which each runtime gets the model."""
    inputs: Optional[str]
    expected: Optional[str]
    shapes: Dict[str, List[int]]
    rtol: Optional[float]
    atol: Optional[float]
    opset: Optional[int]
    trust_model: bool


def read_settings() -> Settings:
    fields = json.loads((_FOLDER / FILE_NAME).read_text(encoding="utf-8-sig"))
    for name in ("model", "inputs", "expected"):
        if fields[name] is not None:
            fields[name] = os.path.normpath(str(_FOLDER / fields[name]))
    return Settings(**fields)
