"""A whole Keras model in an HDF5 file."""

import json
from pathlib import Path
from typing import Optional, Tuple

from ..errors import BadInputError
from ..keras_config import refuse_code
from ..settings import Settings
from ..source import Source

SUFFIXES: Tuple[str, ...] = (".h5", ".hdf5")
OWN_RUNTIME = "keras"
CONVERTS_TO: Tuple[str, ...] = ("onnx", "tflite")
REQUIREMENTS: Tuple[str, ...] = ()


def saved_by(path: Path, trusted: bool) -> Optional[str]:
    import h5py

    try:
        with h5py.File(str(path), "r") as file:
            attributes = dict(file.attrs)
    except OSError as error:
        raise BadInputError(
            "not a whole HDF5 file; it may be truncated ({})".format(error)
        ) from None
    if "model_config" not in attributes:
        raise BadInputError(
            "it holds only weights, and not the model that they belong to; "
            "save it with model.save(), not save_weights()"
        )
    refuse_code(json.loads(attributes["model_config"]), trusted)
    version = attributes.get("keras_version", "2")
    if isinstance(version, bytes):
        version = version.decode()
    return "keras=={}".format(version.partition("-")[0])  # tf.keras once added "-tf".


def open_source(settings: Settings) -> Source:
    saved_by(Path(settings.model), settings.trust_model)
    from ..tensorflow_source import KerasSource

    return KerasSource(settings)
