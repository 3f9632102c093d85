"""The user's model, opened by the module of its format."""

from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

Arrays = Dict[str, Any]
"""numpy arrays by name, in the order of the model's inputs or outputs."""
Dimension = Union[int, str, None]
"""A fixed size, the name of a dynamic one, or None for a dynamic one that has no name."""


class Tensor(NamedTuple):
    """One input or output, as the model declares it."""

    name: str
    dtype: Optional[str]
    """numpy's name, or "str". It is None for an output that is a sequence or a map."""
    shape: Optional[Tuple[Dimension, ...]]
    """It is None where even the number of axes is open."""
    table_size: Optional[int] = None
    """For indices, the length of the table that they look up."""


class Source:
    """A format's module subclasses this."""

    inputs: List[Tensor]
    outputs: List[Tensor]
    reference = ""
    """What computed the result of the latest `run`, in words."""
    precision = "float64"
    """The coarsest type of float that the model is known to compute in."""
    quantisers = 0
    """In how many places it rounds to a few bits."""
    external_files: Tuple[Path, ...] = ()

    def run(self, inputs: Arrays) -> List[Any]:
        """Return the outputs that every runtime must reproduce."""
        raise NotImplementedError

    def random_outputs(self, inputs: Arrays) -> List[str]:
        """Return the names of the outputs that differ from run to run."""
        from .arrays import are_identical

        both = zip(self.outputs, self.run(inputs), self.run(inputs))
        return [output.name for output, first, second in both if not are_identical(first, second)]

    def layers(self) -> Dict[str, str]:
        """Return the name of each layer, by the name that a converted model's nodes have for it."""
        return {}

    def convert(self, inputs: Arrays, path: Path) -> List[str]:
        """Write the model in the format that `path` ends in, and return its inputs' names there."""
        raise NotImplementedError
