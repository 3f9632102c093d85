"""The faults of one ONNX model, release by release. What is learnt in one is tried in the next."""

import itertools
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np
from onnx import TensorProto, helper

from ..onnx_models.files import operator_name, read_model, unknown_operators
from ..source import Arrays
from .case import Case
from .layers import layer_of
from .pieces import Graph, Piece
from .reproducer import Reproducer, write_reproducer
from .scrambling import has_weights, has_weights_in_nodes, scrambled
from .search import Search
from .trials import OutOfTimeError, Trials
from .versions import Versions, converted, lower_versions, versions_of
from .workshop import Workshop

Found = Dict[str, Any]
"""What is known of one release's fault, in the fields of the host's `Investigated`."""

_OPSETS_TRIED = 4
"""For a refused operator. Where the whole file is refused, all lower ones are."""


class _Known(NamedTuple):
    runtime: str
    case: Case
    blame: Dict[str, Any]


class OnnxInvestigation:
    def __init__(
        self, whole: Case, layers: Dict[str, str], scratch: Path, reproducers: str
    ) -> None:
        self._whole = whole
        self._layers = layers
        self._reproducers = Path(reproducers)
        self._model = read_model(Path(whole.path))
        self._graph = Graph(self._model, whole.inputs)
        self._workshop = Workshop(scratch, Path(whole.path), self._model, whole.rules)
        self._is_traced = False
        self._known: List[_Known] = []
        self._versions_that_worked: List[Versions] = []

    def blame(self, trials: Trials, found: Found) -> None:
        if trials.symptom.kind != "wrong" and trials.shows(self._workshop.case(self._trivial())):
            found["is_whole_file"] = True
            return
        earlier = (known for known in self._known if known.runtime == trials.runtime)
        known = next((known for known in earlier if trials.shows(known.case)), None)
        if known is None:
            self._trace()
            if not self._shows(trials, list(range(len(self._graph.nodes)))):
                found["did_not_recur"] = True
                if trials.symptom.kind == "wrong" and self._is_complete():
                    found["agrees_with"] = self._workshop.reference
                return
            known = self._reduce(trials)
            self._known.append(known)
        found["blame"] = known.blame

    def try_lower_versions(self, trials: Trials, found: Found) -> None:
        """Find versions at which a small model works, and then prove them on the whole one."""
        candidates = lower_versions(self._model)
        if found.get("is_whole_file"):
            small = self._trivial()
        elif "blame" in found and trials.symptom.kind == "refused":
            case = next(known.case for known in self._known if known.blame is found["blame"])
            small = Piece(read_model(Path(case.path)), case.inputs, case.expected)
            candidates = itertools.islice(candidates, _OPSETS_TRIED)
        else:
            return
        for versions in itertools.chain(self._versions_that_worked, candidates):
            model = converted(small.model, versions)
            if model and trials.run(self._workshop.case(small._replace(model=model))) is None:
                break
        else:
            return
        model = converted(self._model, versions)
        if model is None:
            return
        path = self._workshop.case(Piece(model, {}, {})).path
        if trials.run(self._whole._replace(path=path)) is None:
            self._versions_that_worked = [versions]
            remedy = {"kind": "ir-version", "text": "ir_version = {}".format(versions.ir)}
            if versions.opset != versions_of(self._model).opset:
                how = "onnx.version_converter to opset {0.opset}, and ir_version = {0.ir}"
                remedy = {"kind": "opset", "text": how.format(versions)}
            found["remedies"].append(remedy)

    def _trivial(self) -> Piece:
        """Return a model that has the versions of the whole one, and nothing else of it."""
        source, result = (helper.make_tensor_value_info(x, TensorProto.FLOAT, [2]) for x in "xy")
        node = helper.make_node("Relu", ["x"], ["y"])
        model = self._graph.like_the_whole(helper.make_graph([node], "trivial", [source], [result]))
        del model.functions[:]
        if not versions_of(model).opset:
            model.opset_import.append(helper.make_opsetid("", 13))
        return Piece(model, {"x": np.ones(2, "float32")}, {})

    def _trace(self) -> None:
        """Have the reference compute every tensor that it can, once."""
        if self._is_traced:
            return
        self._is_traced = True
        unknown = [name.rpartition(".")[2] for name in unknown_operators(self._model)]
        nodes = self._graph.without(unknown)
        piece = self._graph.piece(nodes, show_all=True) if nodes else None
        if piece:
            path = Path(self._workshop.case(piece).path)
            self._graph.values.update(self._workshop.reference_values(path, piece.inputs))

    def _is_complete(self) -> bool:
        return all(output.name in self._graph.values for output in self._model.graph.output)

    def _shows(self, trials: Trials, nodes: List[int]) -> bool:
        piece = self._graph.piece(nodes)
        return piece is not None and trials.shows(self._workshop.case(piece))

    def _reduce(self, trials: Trials) -> _Known:
        search = Search(len(self._graph.nodes), lambda nodes: self._shows(trials, nodes))
        is_smallest = True
        try:
            search.run(self._graph.nearest_first)
        except OutOfTimeError:
            is_smallest = False
        piece = self._graph.piece(search.smallest)
        assert piece is not None
        reproducer = self._without_secrets(trials, piece)
        last = piece.model.graph.node[-1]
        blame = {
            "operator": reproducer.operators[-1],
            "node": last.name or last.output[0],
            "layer": layer_of(last.name, self._layers),
            "reproducer": str(write_reproducer(reproducer, trials, self._reproducers)),
            "operators": reproducer.operators,
            "holds_weights": reproducer.holds_weights,
            "holds_data": reproducer.holds_data,
            "is_smallest": is_smallest,
            "trials": trials.count,
        }
        return _Known(trials.runtime, reproducer.case, blame)

    def _without_secrets(self, trials: Trials, piece: Piece) -> Reproducer:
        """Return the piece with as little of the user's weights and data as the fault allows."""
        model = self._workshop.with_weights(piece.model)
        operators = [operator_name(node.domain, node.op_type) for node in model.graph.node]
        reference = self._workshop.reference
        for weights_too in (True, False) if has_weights(model) else (False,):
            case = self._if_it_shows(trials, piece, *scrambled(model, piece.inputs, weights_too))
            if case:
                holds_weights = has_weights_in_nodes(model) if weights_too else has_weights(model)
                return Reproducer(case, operators, self._workshop.reference, holds_weights, False)
        case = self._workshop.lasting_case(piece)
        return Reproducer(case, operators, reference, has_weights(model), bool(piece.inputs))

    def _if_it_shows(
        self, trials: Trials, piece: Piece, model: Any, inputs: Arrays
    ) -> Optional[Case]:
        case = self._workshop.lasting_case(Piece(model, inputs, {}))
        if piece.expected:
            expected = self._workshop.reference_values(Path(case.path), inputs)
            if list(expected) != list(piece.expected):
                return None
            case = case._replace(expected=expected, rules=self._workshop.rules_of(model, expected))
        try:
            return case if trials.shows(case) else None
        except OutOfTimeError:
            return None
