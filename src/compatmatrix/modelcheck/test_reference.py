"""The producer: an example for the model, in each format that a runtime is to get."""

import functools
from typing import Tuple

import pytest

from compatmatrix.testing import produce, stage

from .example import Example, write_example
from .formats import FORMATS
from .reference import make_example
from .settings import read_settings
from .source import Source

SETTINGS = read_settings()


@functools.lru_cache(maxsize=None)
def _opened() -> Tuple[Source, Example]:
    with stage("load"):
        source = FORMATS[SETTINGS.format].open_source(SETTINGS)
    with stage("run"):
        return source, make_example(source, SETTINGS)


@pytest.mark.parametrize("served_as", sorted(set(SETTINGS.served_as.values())))
def test_reference(served_as: str) -> None:
    folder = produce(served_as)
    source, example = _opened()
    if served_as != SETTINGS.format:
        with stage("convert"):
            names = source.convert(example.inputs, folder / ("model." + served_as))
            inputs = dict(zip(names, example.inputs.values()))
            example = example._replace(inputs=inputs, layers=source.layers())
    write_example(folder, example)
