"""A longer timing than a cell's, for when a release seems slower than another."""

from pathlib import Path
from typing import Any, Dict, Iterator

from ..example import model_of, read_example
from ..runtimes import RUNTIMES
from ..settings import read_settings
from ..timing import milliseconds


def answer(request: Dict[str, Any]) -> Iterator[float]:
    folder = Path(request["example"])
    model = model_of(folder, read_settings().model)
    run = RUNTIMES[request["runtime"]].load(model, read_example(folder).inputs, optimise=True)
    run()
    yield milliseconds(run, seconds=0.2, at_least=3)
