"""A .keras file, which is a zip of the model's description and its weights."""

import json
import zipfile
from pathlib import Path
from typing import Optional, Tuple

from ..errors import BadInputError
from ..keras_config import refuse_code
from ..settings import Settings
from ..source import Source

SUFFIXES: Tuple[str, ...] = (".keras",)
OWN_RUNTIME = "keras"
CONVERTS_TO: Tuple[str, ...] = ("onnx", "tflite")
REQUIREMENTS: Tuple[str, ...] = ()


def saved_by(path: Path, trusted: bool) -> Optional[str]:
    try:
        with zipfile.ZipFile(str(path)) as archive:
            version = json.loads(archive.read("metadata.json"))["keras_version"]
            config = json.loads(archive.read("config.json"))
            has_pickles = "model.weights.npz" in archive.namelist()
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise BadInputError(
            "not a whole .keras file ({}); it may be truncated, or be an .h5 file "
            "under the wrong name".format(error)
        ) from None
    if has_pickles and not trusted:
        raise BadInputError("its weights are pickled, which can run code; give --trust-model")
    refuse_code(config, trusted)
    return "keras=={}".format(version)


def open_source(settings: Settings) -> Source:
    saved_by(Path(settings.model), settings.trust_model)
    from ..tensorflow_source import KerasSource

    return KerasSource(settings)
