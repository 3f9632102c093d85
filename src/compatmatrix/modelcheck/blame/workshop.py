"""The scratch folder in which models become files, and the reference's answers for them."""

import itertools
import shutil
from pathlib import Path
from typing import Any, Optional

import onnx
from onnx import external_data_helper

from ..comparison import Rules
from ..onnx_models.files import external_files, read_model
from ..onnx_models.graphs import all_tensors, random_tensors
from ..onnx_models.references import Reference
from ..source import Arrays
from .case import Case
from .pieces import Piece, plain_tensors

_LARGEST_FILE = 2**30
"""An .onnx file cannot pass 2 GB, so larger weights are kept beside it."""


class Workshop:
    def __init__(self, folder: Path, original: Path, model: Any, rules: Rules) -> None:
        self._folder = folder
        self._rules = rules
        self._numbers = itertools.count()
        self.reference = ""
        """What gave the latest `reference_values`."""
        # Pieces refer to the same external data. Runtimes refuse a link, so it is copied, once.
        for name in external_files(model, original.parent):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(original.parent / name), str(folder / name))

    def case(self, piece: Piece, path: Optional[Path] = None) -> Case:
        """Write a piece, by default over the previous one."""
        path = path or self._folder / "piece.onnx"
        path.write_bytes(piece.model.SerializeToString())
        rules = self.rules_of(piece.model, piece.expected)
        return Case(str(path), piece.inputs, piece.expected, rules)

    def rules_of(self, model: Any, expected: Arrays) -> Rules:
        """Return the whole model's rules, for the outputs of a piece."""
        names = random_tensors(model).intersection(expected)
        return self._rules._replace(random={x: list(range(expected[x].ndim)) for x in names})

    def lasting_case(self, piece: Piece) -> Case:
        """Write a piece in a folder of its own, with only the weights that it uses."""
        folder = self._folder / "lasting-{}".format(next(self._numbers))
        folder.mkdir()
        model = self.with_weights(piece.model)
        if sum(len(tensor.raw_data) for tensor in all_tensors(model)) > _LARGEST_FILE:
            external_data_helper.convert_model_to_external_data(model, location="weights")
            external_data_helper.write_external_data_tensors(model, str(folder))
        return self.case(piece._replace(model=model), folder / "model.onnx")

    def with_weights(self, model: Any) -> Any:
        """Return a copy that needs no external data."""
        copy = onnx.ModelProto()
        copy.CopyFrom(model)
        external_data_helper.load_external_data_for_model(copy, str(self._folder))
        return copy

    def reference_values(self, path: Path, inputs: Arrays) -> Arrays:
        """Return the reference's value of each output, or nothing if it cannot run the model."""
        reference = Reference(path)
        try:
            values = reference.run(inputs)
        except Exception:
            return {}
        self.reference = reference.name
        return plain_tensors([output.name for output in read_model(path).graph.output], values)
