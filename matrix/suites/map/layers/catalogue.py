"""Every built-in Keras layer and activation, with the options that change its graph.

A case's name is the layer's, then a word for each option. To add one, add a line.
"""

from typing import Any, Callable, NamedTuple, Tuple

from keras import activations, layers


class Input(NamedTuple):
    shape: Tuple[int, ...]
    """Without the batch axis."""
    values: str = "normal"
    """A kind of values that `test_layers.py` can draw."""
    dynamic: Tuple[int, ...] = ()
    """The axes that the model leaves open. Axis 0 is the batch."""


class Case(NamedTuple):
    apply: Callable[..., Any]
    """It takes the model's inputs, and returns its outputs."""
    inputs: Tuple[Input, ...]


VECTOR = Input((6,))
SERIES = Input((7, 4))
IMAGE = Input((7, 8, 4))
VOLUME = Input((4, 5, 6, 2))
PHOTO = Input((7, 8, 3), "pixels")
TOKENS = Input((5,), "tokens")
WORDS = Input((3,), "words")
PADDED = Input((5, 3), "padded")
STEPS = Input((3, 2))
BY_RANK = {"1D": SERIES, "2D": IMAGE, "3D": VOLUME}

CASES = {}


def add(name, inputs, *arguments, **options):
    """Add a case of the one layer that its name starts with. Several inputs go to it as a list."""

    def apply(*tensors):
        # Looked up only now, so that `bisect` can try a Keras which lacks some other layer.
        layer_class = getattr(layers, name.partition("-")[0])
        layer = layer_class(*arguments, **options)
        return layer(tensors[0] if len(tensors) == 1 else list(tensors))

    add_model(name, inputs, apply)


def add_model(name, inputs, apply):
    assert name not in CASES, name
    CASES[name] = Case(apply, (inputs,) if isinstance(inputs, Input) else tuple(inputs))


def dynamic(fixed, *axes):
    return fixed._replace(dynamic=axes)


# Activations

ACTIVATIONS = """
    celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu linear
    log_sigmoid log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax softplus softsign
    sparse_plus sparse_sigmoid sparsemax squareplus tanh tanh_shrink
"""
for activation in ACTIVATIONS.split():
    add(f"Activation-{activation}", SERIES, activation)
add("Activation-threshold", SERIES, lambda x: activations.threshold(x, 0.5, -1.0))
add("Activation-gelu-approximate", SERIES, lambda x: activations.gelu(x, approximate=True))
add("ELU", SERIES, 0.5)
add("LeakyReLU", SERIES, 0.1)
add("PReLU", SERIES)
add("PReLU-shared", IMAGE, shared_axes=[1, 2])
add("ReLU", SERIES)
add("ReLU-capped", SERIES, max_value=1.5)
add("ReLU-threshold", SERIES, negative_slope=0.1, threshold=0.5)
add("Softmax", SERIES)
add("Softmax-axis", IMAGE, axis=1)
add("Softmax-axes", IMAGE, axis=[1, 2])

# Dense layers and lookups

add("Dense", VECTOR, 3)
add("Dense-no_bias", VECTOR, 3, use_bias=False)
add("Dense-rank3", SERIES, 3, "relu")
add("Dense-dynamic", dynamic(SERIES, 0, 1), 3)
add("TernaryDense", VECTOR, 3)
add("EinsumDense", SERIES, "abc,cde->abde", (7, 2, 3), bias_axes="de")
add("Embedding", TOKENS, 10, 4)
add("Embedding-dynamic", dynamic(TOKENS, 0, 1), 10, 4)
add("ReversibleEmbedding", TOKENS, 10, 4)
add("Identity", VECTOR)
add("Lambda", VECTOR, lambda x: x * x - 1)
add("Masking", PADDED)

# Convolutions

for rank, data in BY_RANK.items():
    add(f"Conv{rank}", data, 3, 3)
    add(f"Conv{rank}-same-strides", data, 3, 3, 2, "same")
    add(f"Conv{rank}-dilation", data, 3, 2, padding="same", dilation_rate=2)
    add(f"Conv{rank}-groups", data, 4, 2, groups=2)
    add(f"Conv{rank}Transpose", data, 3, 3)
    add(f"Conv{rank}Transpose-same-strides", data, 3, 3, 2, "same")
for rank in ("1D", "2D"):
    data = BY_RANK[rank]
    add(f"DepthwiseConv{rank}", data, 3)
    add(f"DepthwiseConv{rank}-multiplier-strides", data, 3, 2, "same", depth_multiplier=2)
    add(f"DepthwiseConv{rank}-dilation", data, 2, dilation_rate=2)
    add(f"SeparableConv{rank}", data, 3, 3)
    add(f"SeparableConv{rank}-same-strides", data, 3, 3, 2, "same")
add("Conv1D-causal", SERIES, 3, 3, padding="causal", dilation_rate=2)
add("Conv2D-even_kernel", IMAGE, 3, (2, 4), padding="same")
add("Conv2D-channels_first", IMAGE, 3, 3, data_format="channels_first")
add("Conv2D-dynamic", dynamic(IMAGE, 0, 1, 2), 3, 3, 2, "same")
add("Conv2DTranspose-wide_strides", IMAGE, 3, 2, 3)
add("Conv2DTranspose-output_padding", IMAGE, 3, 3, 2, output_padding=1)
add("Conv2DTranspose-dilation", IMAGE, 3, 2, dilation_rate=2)
add("Conv2DTranspose-dynamic", dynamic(IMAGE, 0, 1, 2), 3, 3, 2, "same")
add("SeparableConv2D-dilation", IMAGE, 3, 2, padding="same", dilation_rate=2)

# Pooling

for rank, data in BY_RANK.items():
    for kind in ("Max", "Average"):
        add(f"{kind}Pooling{rank}", data, 2)
        add(f"{kind}Pooling{rank}-same-strides", data, 3, 2, "same")
        add(f"Global{kind}Pooling{rank}", data)
        add(f"Adaptive{kind}Pooling{rank}", data, 2)
add("MaxPooling2D-dynamic", dynamic(IMAGE, 0, 1, 2), 3, 2, "same")
add("AveragePooling2D-dynamic", dynamic(IMAGE, 0, 1, 2), 3, 2, "same")
add("GlobalAveragePooling2D-keepdims", IMAGE, keepdims=True)
add("GlobalMaxPooling2D-channels_first", IMAGE, data_format="channels_first")
add_model(
    "GlobalAveragePooling1D-masked",
    PADDED,
    lambda x: layers.GlobalAveragePooling1D()(layers.Masking()(x)),
)
add_model(
    "MaxPooling2D-after_padding",
    IMAGE._replace(values="negative"),
    lambda x: layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D()(x)),
)
add_model(
    "AveragePooling2D-after_padding",
    IMAGE,
    lambda x: layers.AveragePooling2D(3, 2)(layers.ZeroPadding2D()(x)),
)

# Normalisation

add("BatchNormalization", IMAGE)
add("BatchNormalization-axis", IMAGE, axis=1)
add("BatchNormalization-bare", VECTOR, center=False, scale=False)
add("LayerNormalization", SERIES)
add("LayerNormalization-axis", IMAGE, axis=1)
add("LayerNormalization-axes", IMAGE, axis=[1, 2])
add("LayerNormalization-dynamic", dynamic(SERIES, 0, 1))
add("GroupNormalization", IMAGE, 2)
add("GroupNormalization-instance", IMAGE, -1)
add("RMSNormalization", SERIES)
add("UnitNormalization", SERIES)
add("UnitNormalization-axis", SERIES, axis=1)
add_model(
    "SpectralNormalization", VECTOR, lambda x: layers.SpectralNormalization(layers.Dense(3))(x)
)

# Reshaping

for rank, data in BY_RANK.items():
    add(f"Cropping{rank}", data, 1)
    add(f"ZeroPadding{rank}", data, 1)
    add(f"UpSampling{rank}", data, 2)
for interpolation in ("bilinear", "bicubic", "lanczos3", "lanczos5"):
    add(f"UpSampling2D-{interpolation}", IMAGE, 2, interpolation=interpolation)
add("UpSampling2D-dynamic", dynamic(IMAGE, 0, 1, 2), (2, 3))
add("Cropping2D-uneven", IMAGE, ((0, 2), (1, 0)))
add("ZeroPadding2D-uneven", IMAGE, ((0, 2), (1, 0)))
add("Flatten", IMAGE)
add("Flatten-channels_first", IMAGE, data_format="channels_first")
add("Flatten-dynamic", dynamic(IMAGE, 0))
add("Permute", IMAGE, (3, 1, 2))
add("RepeatVector", VECTOR, 3)
add("Reshape", IMAGE, (-1, 16))

# Merging

for merge in ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract", "Concatenate"):
    add(merge, [SERIES, SERIES])
add("Add-broadcast", [SERIES, Input((1, 4))])
add("Concatenate-axis", [SERIES, SERIES], axis=1)
add("Dot", [SERIES, SERIES], axes=2)
add("Dot-normalize", [VECTOR, VECTOR], axes=1, normalize=True)

# Attention


def self_attention(layer_class, *arguments, **call_options):
    return lambda x: layer_class(*arguments)(x, x, **call_options)


add("Attention", [SERIES, SERIES], use_scale=True)
add("Attention-concat", [SERIES, SERIES], score_mode="concat")
add("AdditiveAttention", [SERIES, SERIES])
add_model("Attention-causal", SERIES, lambda x: layers.Attention()([x, x], use_causal_mask=True))
add_model("MultiHeadAttention", SERIES, self_attention(layers.MultiHeadAttention, 2, 3))
add_model(
    "MultiHeadAttention-causal",
    SERIES,
    self_attention(layers.MultiHeadAttention, 2, 3, use_causal_mask=True),
)
add_model(
    "MultiHeadAttention-scores",
    SERIES,
    self_attention(layers.MultiHeadAttention, 2, 3, return_attention_scores=True),
)
add_model(
    "MultiHeadAttention-dynamic",
    dynamic(SERIES, 0, 1),
    self_attention(layers.MultiHeadAttention, 2, 3),
)
add_model(
    "MultiHeadAttention-masked",
    PADDED,
    lambda x: self_attention(layers.MultiHeadAttention, 2, 3)(layers.Masking()(x)),
)
add_model("GroupQueryAttention", SERIES, self_attention(layers.GroupQueryAttention, 3, 4, 2))

# Recurrent layers


def masked(layer_class):
    return lambda x: layer_class(3)(layers.Masking()(x))


def bidirectional(layer_class, merge_mode):
    return lambda x: layers.Bidirectional(layer_class(3, return_sequences=True), merge_mode)(x)


def of_cell(cell_class):
    return lambda x: layers.RNN(cell_class(3))(x)


for recurrent in ("SimpleRNN", "GRU", "LSTM"):
    add(recurrent, STEPS, 3)
    add(f"{recurrent}-backwards", STEPS, 3, go_backwards=True, return_sequences=True)
    add(f"{recurrent}-unroll", STEPS, 3, unroll=True)
    add_model(f"{recurrent}-masked", PADDED, masked(getattr(layers, recurrent)))
    add_model(f"{recurrent}Cell", STEPS, of_cell(getattr(layers, f"{recurrent}Cell")))
add("GRU-reset_before", STEPS, 3, reset_after=False)
add("LSTM-state", STEPS, 3, return_sequences=True, return_state=True)
add("LSTM-activations", STEPS, 3, activation="relu", recurrent_activation="hard_sigmoid")
add("LSTM-dynamic", dynamic(STEPS, 0, 1), 3)
add_model("Bidirectional-lstm", STEPS, bidirectional(layers.LSTM, "concat"))
add_model("Bidirectional-gru-sum", STEPS, bidirectional(layers.GRU, "sum"))
add_model(
    "StackedRNNCells",
    STEPS,
    lambda x: layers.RNN(layers.StackedRNNCells([layers.GRUCell(3), layers.GRUCell(2)]))(x),
)
add_model("TimeDistributed", SERIES, lambda x: layers.TimeDistributed(layers.Dense(3))(x))
add("ConvLSTM1D", Input((2, 4, 2)), 2, 2)
add("ConvLSTM2D", Input((2, 4, 4, 2)), 2, 2, padding="same")
add("ConvLSTM3D", Input((2, 3, 3, 3, 2)), 2, 2)

# Preprocessing

for interpolation in ("nearest", "bilinear", "bicubic", "lanczos3"):
    add(f"Resizing-{interpolation}", PHOTO, 5, 11, interpolation)
add("Resizing-antialias", PHOTO, 3, 4, antialias=True)
add("Resizing-crop", PHOTO, 4, 8, crop_to_aspect_ratio=True)
add("Resizing-pad", PHOTO, 4, 8, pad_to_aspect_ratio=True)
add("Resizing-dynamic", dynamic(PHOTO, 0, 1, 2), 5, 11)
add("CenterCrop", PHOTO, 4, 5)
add("Rescaling", PHOTO, 1 / 127.5, -1)
add("Normalization", VECTOR, mean=0.5, variance=2.0)
add("Normalization-invert", VECTOR, mean=0.5, variance=2.0, invert=True)
add("AutoContrast", PHOTO)
add("Equalization", PHOTO)
add("ContrastLimitedAdaptiveHistogramEqualization", PHOTO, tile_grid_size=(2, 2))
add("Solarization", PHOTO, threshold_factor=(0.5, 0.5))
add("Discretization", VECTOR, [-1.0, 0.0, 1.0])
add("Discretization-one_hot", VECTOR, [-1.0, 0.0, 1.0], output_mode="one_hot")
for mode in ("one_hot", "multi_hot", "count"):
    add(f"CategoryEncoding-{mode}", TOKENS, 10, mode)
add("IntegerLookup", TOKENS, vocabulary=[3, 1, 7])
add("StringLookup", WORDS, vocabulary=["red", "green"])
add("TextVectorization", Input((1,), "words"), vocabulary=["red", "green"])
add("Hashing", TOKENS, 4)
add("HashedCrossing", [Input((1,), "tokens"), Input((1,), "tokens")], 4)
add("MelSpectrogram", Input((256,)), 64, 32, num_mel_bins=8)
add("STFTSpectrogram", Input((256, 1)), frame_length=32, frame_step=16, fft_length=32, window=None)
add_model(
    "Pipeline", PHOTO, lambda x: layers.Pipeline([layers.CenterCrop(4, 4), layers.Rescaling(2)])(x)
)

# Layers that act only in training. Their exported graph should do nothing, or just crop.

for noise in ("Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"):
    add(noise, VECTOR, 0.5)
for rank, data in BY_RANK.items():
    add(f"SpatialDropout{rank}", data, 0.5)
add("ActivityRegularization", VECTOR, l2=0.1)
AUGMENTATIONS = """
    CutMix MixUp Mosaic RandomColorJitter RandomElasticTransform
    RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomInvert RandomPerspective
    RandomShear
"""
for augmentation in AUGMENTATIONS.split():
    add(augmentation, PHOTO)
AUGMENTATIONS_WITH_A_FACTOR = """
    RandomBrightness RandomColorDegeneration RandomContrast RandomHue RandomRotation
    RandomSaturation RandomSharpness RandomZoom
"""
for augmentation in AUGMENTATIONS_WITH_A_FACTOR.split():
    add(augmentation, PHOTO, 0.3)
# With their defaults, these two take minutes to export.
add("AugMix", PHOTO, num_chains=1, chain_depth=1, all_ops=False)
add("RandAugment", PHOTO, num_ops=1)
add("RandomCrop", PHOTO, 4, 5)
add("RandomPosterization", PHOTO, 4)
add("RandomTranslation", PHOTO, 0.2, 0.2)

LEFT_OUT = {
    "Layer": "It is a base class",
    "Wrapper": "It is a base class",
    "RNN": "The cases of the cells run in it",
    "InputLayer": "Every case starts with it",
    "FlaxLayer": "It wraps a model of another framework",
    "JaxLayer": "It wraps a model of another framework",
    "TorchModuleWrapper": "It wraps a model of another framework",
    "TFSMLayer": "It wraps a SavedModel, and has no graph of its own",
    "MaxNumBoundingBoxes": "It acts on the bounding boxes of a training set, not on a tensor",
}
"""The layers that have no case, each with its reason."""
