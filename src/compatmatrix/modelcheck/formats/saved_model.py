"""A TensorFlow SavedModel: a folder with saved_model.pb."""

from pathlib import Path
from typing import Optional, Tuple

from ..errors import BadInputError
from ..settings import Settings
from ..source import Source

SUFFIXES: Tuple[str, ...] = ()
OWN_RUNTIME = "keras"
CONVERTS_TO: Tuple[str, ...] = ("onnx", "tflite")
REQUIREMENTS: Tuple[str, ...] = ()

# The field numbers of SavedModel.meta_graphs, then meta_info_def, then tensorflow_version.
_WAY_TO_THE_VERSION = (2, 1, 5)


def saved_by(path: Path, trusted: bool) -> Optional[str]:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.message import DecodeError
    from google.protobuf.unknown_fields import UnknownFieldSet

    try:
        content = (path / "saved_model.pb").read_bytes()
        for number in _WAY_TO_THE_VERSION:
            fields = UnknownFieldSet(Empty.FromString(content))
            content = next(field.data for field in fields if field.field_number == number)
    except FileNotFoundError:
        raise BadInputError("the folder has no saved_model.pb, so it is no SavedModel") from None
    except (DecodeError, StopIteration):
        raise BadInputError("its saved_model.pb cannot be read; it may be truncated") from None
    return "tensorflow=={}".format(content.decode().partition("-")[0])


def open_source(settings: Settings) -> Source:
    from ..tensorflow_source import SavedModelSource

    return SavedModelSource(settings)
