"""Which release saved a model, found before any framework is installed."""

from pathlib import Path
from typing import Any, Dict, Iterator

from ..errors import BadInputError
from ..formats import FORMATS
from ..settings import read_settings


def answer(request: Dict[str, Any]) -> Iterator[Dict[str, Any]]:
    settings = read_settings()
    try:
        saved_by = FORMATS[settings.format].saved_by(Path(settings.model), settings.trust_model)
    except BadInputError as error:
        yield {"bad_input": str(error)}
    else:
        yield {"requirement": saved_by}
