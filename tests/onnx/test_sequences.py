"""Attention and recurrent cells."""

import numpy as np

from tests.onnx.support import case, const, integers, normal


def attention(queries, keys, depth, width, *others, heads=(2, 2), dtype="f32", **options):
    q = normal(2, heads[0], queries, depth, dtype=dtype)
    k, v = (normal(2, heads[1], keys, n, dtype=dtype) for n in (depth, width))
    return case("Attention", q, k, v, *others, **{"opset": 24, "expected": "reference", **options})


def recurrent(operator, *others, steps=4, hidden=5, directions=1, **options):
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * hidden
    shapes = [(directions, gates, 7), (directions, gates, hidden), (directions, 2 * gates)]
    weights = [const(normal(*shape, scale=0.4)) for shape in shapes]
    outputs = 3 if operator == "LSTM" else 2
    return case(
        operator,
        normal(steps, 3, 7),
        *weights,
        *others,
        hidden_size=hidden,
        outputs=outputs,
        **options,
    )


# The first query sees no key, and the second none in the first block.
SPARSE = np.stack([np.zeros(70, bool), np.arange(70) > 66, np.arange(70) % 2 == 0])
LENGTHS = np.int32([4, 1, 3])

CASES = [
    *(
        attention(*sizes)
        for sizes in [
            (1, 1, 1, 1),
            (1, 130, 64, 64),
            (17, 64, 7, 9),
            (33, 65, 16, 128),
            (50, 5, 256, 3),
            (65, 63, 32, 17),
            (4, 6, 8, 129),
        ]
    ),
    attention(20, 20, 8, 8, is_causal=1, heads=(6, 2)),
    attention(3, 70, 8, 8, SPARSE),
    attention(5, 70, 8, 8, normal(2, 1, 1, 70, scale=30)),
    attention(5, 9, 8, 8, softcap=2.0, outputs=["y0", "", "", "y3"], qk_matmul_output_mode=3),
    attention(2, 3, 8, 4, None, normal(2, 2, 6, 8), normal(2, 2, 6, 4), is_causal=1, outputs=3),
    attention(9, 70, 16, 16, dtype="f16", tolerance=4e-3),
    attention(70, 131, 64, 40, normal(70, 131, dtype="f16"), dtype="f16", tolerance=4e-3),
    attention(17, 5, 13, 7, is_causal=1, dtype="f16", tolerance=4e-3),
    attention(2, 3, 8, 8, heads=(3, 2), refused="3 heads of Q are no multiple of the 2 of K"),
    case(
        "RotaryEmbedding",
        normal(2, 5, 24),
        const(normal(9, 3)),
        const(normal(9, 3)),
        integers(2, 5, high=9),
        num_heads=3,
        rotary_embedding_dim=6,
        interleaved=1,
        opset=23,
        expected="reference",
    ),
    recurrent("RNN", direction="reverse", activations=["LeakyRelu"], activation_alpha=[0.3]),
    recurrent("GRU"),
    recurrent(
        "GRU",
        LENGTHS,
        normal(2, 3, 5),
        directions=2,
        direction="bidirectional",
        linear_before_reset=1,
    ),
    recurrent("LSTM", steps=20, hidden=19),
    recurrent(
        "LSTM",
        LENGTHS,
        normal(2, 3, 5),
        normal(2, 3, 5),
        const(normal(2, 15)),
        directions=2,
        direction="bidirectional",
    ),
    recurrent("LSTM", clip=0.5, input_forget=1),
    recurrent(
        "LSTM", None, normal(1, 2, 5), refused="an initial state is [1,2,5]; it must be [1,3,5]"
    ),
]


def test_case(case, served):
    served.check(case)
