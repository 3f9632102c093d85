"""The model formats. To add one, write a module that fits `Format`, and name it in `FORMATS`."""

from pathlib import Path
from typing import TYPE_CHECKING, Dict, Optional, Tuple

from ..settings import Settings
from ..source import Source
from . import h5, keras, onnx, saved_model, tflite

if TYPE_CHECKING:
    from typing import Protocol

    class Format(Protocol):
        SUFFIXES: Tuple[str, ...]
        """How its files' names end. A format with none is a folder."""
        OWN_RUNTIME: str
        CONVERTS_TO: Tuple[str, ...]
        REQUIREMENTS: Tuple[str, ...]
        """What opens it. With none, that is the release of Keras or TensorFlow that saved it."""

        def saved_by(self, path: Path, trusted: bool) -> Optional[str]:
            """Return that release, as in "keras==3.6.0". h5py and protobuf may be imported."""

        def open_source(self, settings: Settings) -> Source:
            """Open the model. Raise BadInputError if it cannot be used."""


FORMATS: "Dict[str, Format]" = {
    "onnx": onnx,
    "tflite": tflite,
    "keras": keras,
    "h5": h5,
    "saved_model": saved_model,
}
