"""An .onnx file, with its external data."""

from pathlib import Path
from typing import Optional, Tuple

from ..settings import Settings
from ..source import Source

SUFFIXES: Tuple[str, ...] = (".onnx",)
OWN_RUNTIME = "onnxruntime"
CONVERTS_TO: Tuple[str, ...] = ()
REQUIREMENTS: Tuple[str, ...] = ("onnx>=1.17", "onnxruntime")


def saved_by(path: Path, trusted: bool) -> Optional[str]:
    return None


def open_source(settings: Settings) -> Source:
    from ..onnx_models.source import OnnxSource

    return OnnxSource(Path(settings.model))
