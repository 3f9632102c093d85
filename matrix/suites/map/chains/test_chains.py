"""Short chains of operators on awkward values. One operator alone misses the faults of fusion."""

import numpy as np
import pytest
from cases import FLOAT32, operators_of, produce_case
from graph import Graph
from steps import FOR_ALL, FOR_FLOATS, FOR_NUMBERS, STEPS

from compatmatrix.modelcheck.comparison import compare
from compatmatrix.testing import produce

SHAPE = (1, 4, 6, 6)

# Sequences that optimisers are known to rewrite, by the values that would show a wrong rewrite.
WRITTEN = {
    "negative": """
        Pad-MaxPool PadOnes-MaxPool PadEdge-MaxPool PadReflect-MaxPool Pad-AveragePool
        Pad-AveragePoolPadded PadOnes-AveragePool Pad-ConvValid Pad-Conv Pad-ConvSame
        PadOnes-ConvValid PadReflect-ConvValid Pad-Pad Pad-PadEdge Scale-MaxPool Mul-MaxPool
        Mul-ReduceMax Neg-ReduceMax Mul-Relu Shift-Conv Scale-Conv BatchNorm-Conv
    """,
    "mixed": """
        Conv-BatchNorm Conv-BatchNorm-Relu Conv-Scale Conv-Shift Conv-Mul Conv-Add Conv-Clip
        Conv-ClipBelowZero Conv-HardSigmoid Conv-LeakyRelu Conv-Relu-Scale Relu-Clip
        Relu-ClipBelowZero Clip-Relu Clip-ClipBelowZero Max-Min Min-Max Relu-Quantise
        Clip-Quantise Quantise-MaxPool Quantise-Relu-Quantise MatMul-Add MatMul-Mul Mul-MatMul
        Div-MatMul Transpose-MatMul ChannelsLast-MatMul MatMul-BatchNorm MatMul-Gelu
        Transpose-Transpose ChannelsLast-Softmax ChannelsLast-ReduceSum ChannelsLast-Pad
        Add-LayerNorm Add-SpeltOutNorm Add-SpeltOutChannelNorm ThroughInt-Mul ThroughBool-Mul
        OneOverTimes-Add Mul-Round
    """,
    "large": """
        Neg-LayerNorm Neg-InstanceNorm Neg-SpeltOutNorm Neg-Softmax Neg-LogSoftmax Abs-Softplus
        Abs-LogSumExp Neg-LogSumExp Neg-Sigmoid Neg-Swish Neg-Gelu Abs-Tanh
    """,
    "nan": "MulZero-Add SubSelf-Add NotLess-Add NotEqual-Add AddZero-Neg Abs-ReduceSum",
    "integer": """
        OneOverTimes-Add Div-Mul Mul-Div Div-Div Neg-Mod ThroughBool-Add Max-Min Clip-ClipBelowZero
    """,
    "wide": "Add-Sub Neg-Abs Add-Max Add-Sign Add-ReduceMax Add-ReduceSum Add-ThroughByte",
    "empty": "Pad-Add ReduceSum-Add Concat-Neg Tile-Abs",
}
SEEDED = {
    "mixed": (40, [*FOR_ALL, *FOR_NUMBERS, *FOR_FLOATS]),
    "negative": (40, [*FOR_ALL, *FOR_NUMBERS, *FOR_FLOATS]),
    "large": (15, [*FOR_ALL, *FOR_NUMBERS]),
    "nan": (15, [*FOR_ALL]),
    "integer": (30, [*FOR_ALL, *FOR_NUMBERS]),
    "empty": (10, [name for name in FOR_ALL if name != "ChannelsLast"]),
}
"""For each kind of values, how many chains are drawn, and from which steps."""


def awkward_values():
    random = np.random.RandomState(0)
    mixed = (random.standard_normal(SHAPE) * 3).astype(np.float32)
    integers = random.randint(1, 20, SHAPE) * random.choice([-1, 1], SHAPE)
    return {
        "mixed": mixed,
        "negative": -np.abs(mixed) - np.float32(0.5),
        "large": np.round(mixed * 8) / 8 + np.float32(1000),
        "nan": np.where(random.uniform(size=SHAPE) < 0.1, np.float32("nan"), mixed),
        "integer": integers.astype(np.int64),
        "wide": integers.astype(np.int64) * (2**53 + 2**31 + 1),  # No int32 or double holds these.
        "empty": np.zeros((1, 4, 0, 6), np.float32),
    }


def chain_names():
    names = [f"{chain}.{kind}" for kind, chains in WRITTEN.items() for chain in chains.split()]
    # RandomState's stream is frozen, so every numpy draws the same chains.
    random = np.random.RandomState(0)
    for kind, (count, steps) in SEEDED.items():
        for _ in range(count):
            chain = random.choice(steps, size=random.randint(2, 5))
            names.append(f"{'-'.join(chain)}.{kind}")
    return list(dict.fromkeys(names))


def build(chain, values):
    graph = Graph(values)
    result = graph.input
    for step in chain.split("-"):
        result = STEPS[step](graph, result)
    return graph.model(result), {result.name: result.array}


@pytest.mark.parametrize("name", chain_names())
def test_chain(name):
    produce(f"{name}.onnx")  # Consumers then have a case for it, even if it is skipped.
    chain, kind = name.split(".")
    values = awkward_values()[kind]
    model, expected = build(chain, values)
    if kind in ("mixed", "negative"):
        _, nudged = build(chain, np.nextafter(values, np.float32("inf")))
        if compare(list(nudged.values()), expected, FLOAT32).fault:
            pytest.skip("the last bit of the input decides its output")
    model_bytes = model.SerializeToString()
    produce_case(f"{name}.onnx", model_bytes, operators_of(model), {"x": values}, expected)
