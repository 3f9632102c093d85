"""From the user's model and options to an example: inputs, and the outputs that they must give."""

import time
from typing import Dict, List, Optional, Tuple

import numpy as np

from .arrays import as_array
from .comparison import Rules, is_flat
from .errors import BadInputError, NoReferenceError, shortened
from .example import Example
from .generated_inputs import candidates
from .given_arrays import check_shapes, read_given
from .settings import Settings
from .source import Arrays, Source

_SEARCH_SECONDS = 30
"""After this long, no further candidate for the inputs is tried."""


def make_example(source: Source, settings: Settings) -> Example:
    check_shapes(settings.shapes, source.inputs, "--shape")
    if settings.inputs is None:
        inputs, expected = _generated(source, settings)
    else:
        inputs = read_given(settings.inputs, source.inputs, settings.trust_model)
        if settings.expected is None:
            expected = _for_given_inputs(source, inputs)
        else:
            expected = read_given(settings.expected, source.outputs, settings.trust_model)
    reference = source.reference if settings.expected is None else "the outputs in --expected"
    random = _free_axes(source, source.random_outputs(inputs), expected)
    rules = Rules(source.precision, source.quantisers, random, settings.rtol, settings.atol)
    stats = [path.stat() for path in source.external_files]
    stamps = ["{} {}".format(stat.st_size, stat.st_mtime_ns) for stat in stats]
    notes = _notes(expected, rules)
    return Example(inputs, expected, rules, reference, notes, {}, stamps)


def _outputs(source: Source, inputs: Arrays) -> Arrays:
    names = [tensor.name for tensor in source.outputs]
    return dict(zip(names, map(as_array, source.run(inputs))))


def _for_given_inputs(source: Source, inputs: Arrays) -> Arrays:
    try:
        return _outputs(source, inputs)
    except BadInputError:
        raise
    except Exception as error:
        raise _refusal(
            error,
            "the reference cannot run the model on --inputs, so no release was tried; "
            "correct them, or give --expected too",
        ) from None


def _generated(source: Source, settings: Settings) -> Tuple[Arrays, Arrays]:
    """Return the first candidate whose outputs are all numbers, or else the first that runs."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    second_best: Optional[Tuple[Arrays, Arrays]] = None
    errors = []
    for inputs in candidates(source.inputs, settings.shapes):
        try:
            outputs = _outputs(source, inputs)
        except BadInputError:
            raise
        except Exception as error:
            errors.append(error.with_traceback(None))  # Its frames hold the loaded model.
        else:
            if all(map(_has_numbers, outputs.values())):
                return inputs, outputs
            second_best = second_best or (inputs, outputs)
        if time.monotonic() > deadline:
            break
    if second_best is None:
        raise _refusal(
            errors[0],
            "the reference rejects the generated inputs, which is no fault of any release; "
            "give real ones with --inputs",
        )
    return second_best


def _has_numbers(output: np.ndarray) -> bool:
    return bool(output.size and (output.dtype.kind != "f" or np.isfinite(output).all()))


def _refusal(error: Exception, blaming_the_inputs: str) -> BadInputError:
    if isinstance(error, NoReferenceError):
        return BadInputError(
            "no reference can run the model, so no release was tried: {}. If the model is sound, "
            "give --inputs and --expected".format(error)
        )
    return BadInputError("{}. It said: {}".format(blaming_the_inputs, shortened(error)))


def _free_axes(source: Source, random: List[str], expected: Arrays) -> Dict[str, List[int]]:
    """Return the axes of random outputs whose size may be random too, as a spoken phrase's is."""
    of_inputs = {dimension for tensor in source.inputs for dimension in tensor.shape or ()}
    free = {}
    for tensor in source.outputs:
        if tensor.name in random:
            shape = tensor.shape or (None,) * expected[tensor.name].ndim
            free[tensor.name] = [
                axis
                for axis, size in enumerate(shape)
                if size is None or (isinstance(size, str) and size not in of_inputs)
            ]
    return free


def _notes(expected: Arrays, rules: Rules) -> List[str]:
    notes = []
    if rules.random:
        notes.append(
            "the model has random operators, so {} is compared by shape and type only".format(
                " and ".join(map(repr, rules.random))
            )
        )
    for name, output in expected.items():
        if name not in rules.random and (is_flat(output, rules) or not output.size):
            notes.append(
                "the reference's {!r} is empty or the same throughout, so a match says little; "
                "other --inputs or trained weights would say more".format(name)
            )
    return notes
