"""The links that chains are made of. Each takes a graph and a 4-D value, and gives a 4-D value.

They are grouped by the values on which ONNX defines their result.
"""

import numpy as np
from onnx import TensorProto, helper


def plain(operator, *constants, **attributes):
    return lambda graph, x: graph.node(operator, x, *constants, **attributes)


def with_numbers(operator, *numbers):
    """Return a step whose further inputs are scalars of the first one's type."""
    return lambda graph, x: graph.node(operator, x, *(like(x, number) for number in numbers))


def like(x, number):
    return np.array(number, x.array.dtype)


def through_type(element_type):
    def step(graph, x):
        own_type = helper.np_dtype_to_tensor_dtype(x.array.dtype)
        return graph.node("Cast", graph.node("Cast", x, to=element_type), to=own_type)

    return step


def where_not(comparison):
    def step(graph, x):
        mask = graph.node("Not", graph.node(comparison, x, like(x, 1)))
        return graph.node("Where", mask, like(x, 5), like(x, 7))

    return step


def one_over_times(graph, x):
    return graph.node("Mul", graph.node("Div", like(x, 1), never_zero(graph, x)), like(x, 10))


def never_zero(graph, x):
    if x.array.all():
        return x
    return graph.node("Add", graph.node("Abs", x), like(x, 1))


def per_channel(operator):
    return lambda graph, x: graph.node(operator, x, graph.weights(x.array.shape[1], 1, 1))


def conv(kernel, **attributes):
    def step(graph, x):
        weights = graph.weights(4, x.array.shape[1], kernel, kernel)
        return graph.node(
            "Conv", x, weights, graph.weights(4), kernel_shape=[kernel, kernel], **attributes
        )

    return step


def batch_norm(graph, x):
    channels = x.array.shape[1]
    scale, bias, mean = (graph.weights(channels) for _ in range(3))
    variance = graph.weights(channels, low=0.5, high=2)
    return graph.node("BatchNormalization", x, scale, bias, mean, variance)


def normalisation(operator, axis):
    def step(graph, x):
        size = x.array.shape[axis]
        return graph.node(operator, x, graph.weights(size), graph.weights(size))

    return step


def spelt_out_norm(axis):
    """Return a layer normalisation as exporters write it, which runtimes fuse into one node."""

    def step(graph, x):
        centred = graph.node("Sub", x, graph.node("ReduceMean", x, axes=[axis]))
        variance = graph.node("ReduceMean", graph.node("Pow", centred, like(x, 2)), axes=[axis])
        deviation = graph.node("Sqrt", graph.node("Add", variance, like(x, 1e-5)))
        size = x.array.shape[-1]
        scaled = graph.node("Mul", graph.node("Div", centred, deviation), graph.weights(size))
        return graph.node("Add", scaled, graph.weights(size))

    return step


def gelu(graph, x):
    erf = graph.node("Erf", graph.node("Div", x, like(x, 2**0.5)))
    return graph.node("Mul", graph.node("Mul", x, graph.node("Add", erf, like(x, 1))), like(x, 0.5))


def matmul(graph, x):
    return graph.node("MatMul", x, graph.weights(x.array.shape[-1], 6))


def quantise(graph, x):
    scale = np.float32(0.37)
    zero = np.uint8(100)
    return graph.node("DequantizeLinear", graph.node("QuantizeLinear", x, scale, zero), scale, zero)


BORDER = [0, 0, 1, 1, 0, 0, 1, 1]

# Defined for every value: integers, NaN, and tensors with no elements.
FOR_ALL = {
    "Add": with_numbers("Add", 3),
    "AddZero": with_numbers("Add", 0),
    "Sub": with_numbers("Sub", 2),
    "Mul": with_numbers("Mul", -3),
    "MulZero": with_numbers("Mul", 0),
    "Div": with_numbers("Div", 4),
    "Neg": plain("Neg"),
    "Abs": plain("Abs"),
    "Square": lambda graph, x: graph.node("Mul", x, x),
    "SubSelf": lambda graph, x: graph.node("Sub", x, x),
    "OneOverTimes": one_over_times,
    "NotLess": where_not("Less"),
    "NotEqual": where_not("Equal"),
    "Transpose": plain("Transpose", perm=[0, 1, 3, 2]),
    "ChannelsLast": plain("Transpose", perm=[0, 2, 3, 1]),
    "Concat": lambda graph, x: graph.node("Concat", x, x, axis=1),
    "Reverse": plain("Slice", [-1], [-1000], [3], [-1]),
    "Tile": plain("Tile", [1, 1, 1, 2]),
    "Gather": plain("Gather", [-1, 0, -1], axis=3),
    "Pad": plain("Pad", BORDER),
    "ReduceSum": plain("ReduceSum", [2]),
    "CumSum": plain("CumSum", 3),
}
# ONNX does not say what these make of NaN.
FOR_NUMBERS = {
    "Max": with_numbers("Max", -1),
    "Min": with_numbers("Min", 2),
    "Clip": with_numbers("Clip", -2, 6),
    "ClipBelowZero": with_numbers("Clip", -3, -1),
    "Sign": plain("Sign"),
    "ReduceMax": plain("ReduceMax", axes=[3]),
    "ThroughBool": through_type(TensorProto.BOOL),
    "ThroughInt": through_type(TensorProto.INT32),
    "PadEdge": plain("Pad", BORDER, mode="edge"),
}
FOR_FLOATS = {
    "Relu": plain("Relu"),
    "LeakyRelu": plain("LeakyRelu", alpha=0.2),
    "Sigmoid": plain("Sigmoid"),
    "HardSigmoid": plain("HardSigmoid"),
    "Tanh": plain("Tanh"),
    "Softmax": plain("Softmax", axis=1),
    "LogSoftmax": plain("LogSoftmax"),
    "Swish": lambda graph, x: graph.node("Mul", x, graph.node("Sigmoid", x)),
    "Gelu": gelu,
    "Floor": plain("Floor"),
    "Scale": per_channel("Mul"),
    "Shift": per_channel("Add"),
    "Conv": conv(3, pads=[1, 1, 1, 1]),
    "ConvSame": conv(2, auto_pad="SAME_UPPER"),
    "Conv1x1": conv(1),
    "MatMul": matmul,
    "BatchNorm": batch_norm,
    "InstanceNorm": normalisation("InstanceNormalization", 1),
    "LayerNorm": normalisation("LayerNormalization", -1),
    "SpeltOutNorm": spelt_out_norm(-1),
    "ReduceMean": plain("ReduceMean", axes=[2]),
    "GlobalAveragePool": plain("GlobalAveragePool"),
    "AveragePoolPadded": plain("AveragePool", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
}
# These need room, or round, so only the written chains have them.
OTHERS = {
    "MaxPool": plain("MaxPool", kernel_shape=[3, 3]),
    "AveragePool": plain("AveragePool", kernel_shape=[3, 3]),
    "PadReflect": plain("Pad", BORDER, mode="reflect"),
    "PadOnes": plain("Pad", BORDER, np.float32(1)),
    "ConvValid": conv(3),
    "SpeltOutChannelNorm": spelt_out_norm(1),
    "Softplus": plain("Softplus"),
    "LogSumExp": plain("ReduceLogSumExp", axes=[3]),
    "Quantise": quantise,
    "Round": plain("Round"),
    "Mod": with_numbers("Mod", 3),
    "ThroughByte": through_type(TensorProto.INT8),
}
STEPS = {**FOR_ALL, **FOR_NUMBERS, **FOR_FLOATS, **OTHERS}
