"""The options of a check, and the settings that its tests get from them."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from compatmatrix.check.loader import parse_loaders
from compatmatrix.check.model_file import check_content, find_model
from compatmatrix.check.targets import Target, parse_targets
from compatmatrix.config import values
from compatmatrix.errors import UsageError
from compatmatrix.modelcheck.formats import FORMATS
from compatmatrix.modelcheck.settings import Settings

DEFAULT_TIMEOUT = "5m"


class CheckOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix check`, whose --help says what each does."""

    model: Path
    on: tuple[str, ...] = ()
    loaders: tuple[str, ...] = ()
    opset: int | None = None
    inputs: Path | None = None
    expected: Path | None = None
    shapes: dict[str, tuple[int, ...]] = {}
    rtol: float | None = None
    atol: float | None = None
    trust_model: bool = False
    timeout: str = DEFAULT_TIMEOUT
    save: Path | None = None
    jobs: int | None = None
    use_cache: bool = True


def parse_shapes(given: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Read the values of --shape."""
    shapes = {}
    for text in given:
        name, _, sizes = text.rpartition("=")
        words = re.split(r"[,x\s]+", sizes.strip("()[], "))
        if not name or not all(word.isdecimal() for word in words):
            raise UsageError(f"--shape {text!r}: write it as NAME=1,3,224,224")
        shapes[name.strip()] = tuple(map(int, words))
    return shapes


def settings_of(options: CheckOptions) -> tuple[Settings, list[Target]]:
    """Refuse what is wrong with the options, before anything is installed."""
    model, model_format = find_model(options.model)
    targets = parse_targets(options.on, model_format)
    served_as = {target.runtime: target.served_as for target in targets}
    _check_examples(options)
    _check_numbers(options)
    parse_loaders(options.loaders)
    if options.loaders and not FORMATS[model_format].CONVERTS_TO:
        raise UsageError(
            "--from says what loads a Keras model or a SavedModel, and this is neither"
        )
    if options.opset is not None and (model_format == "onnx" or "onnx" not in served_as.values()):
        raise UsageError("--opset is for a conversion to ONNX, and this check has none")
    settings = Settings(
        model=str(model),
        format=model_format,
        served_as=served_as,
        inputs=os.path.abspath(options.inputs) if options.inputs else None,
        expected=os.path.abspath(options.expected) if options.expected else None,
        shapes={name: list(shape) for name, shape in options.shapes.items()},
        rtol=options.rtol,
        atol=options.atol,
        opset=options.opset,
        trust_model=options.trust_model,
    )
    return settings, targets


def _check_examples(options: CheckOptions) -> None:
    if options.expected and not options.inputs:
        raise UsageError("--expected needs the --inputs that give those outputs")
    if options.shapes and options.inputs:
        raise UsageError("--shape is for generated inputs, so it cannot go with --inputs")
    for path in filter(None, (options.inputs, options.expected)):
        check_content(path)


def _check_numbers(options: CheckOptions) -> None:
    for name, tolerance in (("--rtol", options.rtol), ("--atol", options.atol)):
        if tolerance is not None and not 0 <= tolerance < math.inf:
            raise UsageError(f"{name} must be a number from 0 up, not {tolerance}")
    for name, shape in options.shapes.items():
        if min(shape, default=0) < 0:
            raise UsageError(f"--shape {name}: a size cannot be negative")
    try:
        values.seconds(options.timeout)
    except ValueError as error:
        raise UsageError(f"--timeout: {error}") from None
