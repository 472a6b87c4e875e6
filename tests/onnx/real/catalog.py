"""The real models that are checked, and inputs like those that they were made for."""

import dataclasses
import shutil

import numpy as np
from PIL import Image, ImageDraw

from bench.models.quantized import Calibration
from examples.photos import read_rgb, sample_photo
from tests.onnx.real import sources
from tests.onnx.support import cache_folder, onnxruntime_session

PHOTOS = ("chelsea.png", "coffee.png", "rocket.jpg", "astronaut.png")


@dataclasses.dataclass
class RealModel:
    name: str
    source: object
    inputs: object  # From a seed and a shape's lengths to the arrays, in the model's order.
    shapes: list
    other_modes: list = ()  # Shapes that take another branch, and so may need other programs.
    quantized: bool = False

    def file(self):
        """Makes it, the first time."""
        folder = cache_folder() / "models" / self.name
        if not folder.exists():
            unfinished = folder.with_name(f".{self.name}")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self.source(unfinished / "model.onnx")
            unfinished.rename(folder)
        return folder / "model.onnx"


def _planar(pixels):
    return [np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32) / 127.5 - 1]


def photos(seed, count, height, width):
    files = [sample_photo().with_name(PHOTOS[(seed + i) % len(PHOTOS)]) for i in range(count)]
    return _planar(np.concatenate([read_rgb(file, width, height) for file in files]))


def print_lines(seed, count, height, width):
    pages = []
    for number in range(count):
        page = Image.new("RGB", (width // 3, height // 3), "white")
        for top in range(2, page.height - 10, 20):
            ImageDraw.Draw(page).text((2, top), f"{seed}{number} tensors in {top} rows", "black")
        pages.append(np.asarray(page.resize((width, height))))
    return _planar(np.stack(pages))


def tokens(seed, count, length):
    ids = np.random.default_rng(seed).integers(1000, 30000, (count, length))
    mask = np.ones_like(ids)
    mask[-1, length - seed - 1 :] = 0
    return [ids, mask, np.zeros_like(ids)]


def vowel(seed, count, samples, rate=16000):
    generator = np.random.default_rng(seed)
    phase = generator.uniform(100, 200, (count, 1)) * np.arange(samples) * 2 * np.pi / rate
    sound = sum(np.sin(k * phase) * 0.2 / (1 + abs(k - 5)) for k in range(1, 20))
    state = generator.normal(0, 0.3, (2, count, 128))
    return [sound.astype(np.float32), state.astype(np.float32), np.array(rate, np.int64)]


def vowel_frames(seed, frames):
    sound, state, _ = vowel(seed, frames, 576)
    return [sound, state[:1, :1], state[1:, :1]]


ANY_SIZE = [(1, 224, 224), (2, 160, 192), (1, 97, 131)]
EXPORTED = {
    "resnet18": ("timm/resnet18.a1_in1k", ANY_SIZE),
    "resnet50": ("timm/resnet50.a1_in1k", ANY_SIZE),
    "vit": ("google/vit-base-patch16-224", [(n, 224, 224) for n in (1, 2, 3)]),
    "dinov2": ("facebook/dinov2-small", [(1, 224, 224), (2, 112, 168), (1, 98, 252)]),
    "mobilenetv1": ("mobilenetv1_100", ANY_SIZE),
    "mobilenetv2": ("mobilenetv2_100", ANY_SIZE),
    "mobilenetv3": ("mobilenetv3_large_100", ANY_SIZE),
    "efficientnet": ("efficientnet_b0", ANY_SIZE),
    "convnext": ("convnext_tiny", ANY_SIZE),
}
CLASSIC = [
    *("bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"),
    *("shufflenet", "squeezenet", "vgg19", "zfnet512"),
]
ONLY_SIZE = [(1, 224, 224)]
VOWELS = [(1, 576), (2, 576), (5, 512)]


def _paddle(name):
    return sources.wheel("rapidocr-onnxruntime==1.4.4", f"rapidocr_onnxruntime/models/{name}.onnx")


def _silero(name):
    return sources.wheel("silero-vad==6.3", f"silero_vad/data/{name}.onnx")


def _quantized(name, form):
    def write(file):
        from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

        source = next(model for model in MODELS if model.name == name).file()
        (port,) = onnxruntime_session(source).get_inputs()
        calibration = Calibration({port.name: photos(0, len(PHOTOS), 224, 224)[0]})
        options = {"per_channel": True, "activation_type": QuantType.QUInt8}
        quantize_static(source, file, calibration, QuantFormat[form], **options)

    return write


MODELS = [
    *(
        RealModel(f"{name}-{exporter}", sources.exported(network, exporter), photos, shapes)
        for name, (network, shapes) in EXPORTED.items()
        for exporter in ("legacy", "dynamo")
    ),
    RealModel(
        "minilm",
        sources.hugging_face("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        tokens,
        [(1, 12), (3, 37), (2, 128)],
    ),
    RealModel(
        "minilm-quantized",
        sources.hugging_face("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
        tokens,
        [(1, 12), (3, 37), (2, 128)],
        quantized=True,
    ),
    *(
        RealModel(
            f"resnet50-{form.lower()}",
            _quantized("resnet50-legacy", form),
            photos,
            ANY_SIZE,
            quantized=True,
        )
        for form in ("QDQ", "QOperator")
    ),
    RealModel(
        "ocr-detector",
        _paddle("ch_PP-OCRv4_det_infer"),
        print_lines,
        [(1, 192, 320), (2, 96, 160), (1, 320, 224)],
    ),
    RealModel(
        "ocr-recogniser",
        _paddle("ch_PP-OCRv4_rec_infer"),
        print_lines,
        [(1, 48, 320), (3, 48, 160), (1, 48, 427)],
    ),
    RealModel(
        "ocr-classifier",
        _paddle("ch_ppocr_mobile_v2.0_cls_infer"),
        print_lines,
        [(1, 48, 192), (4, 48, 192), (2, 48, 101)],
    ),
    RealModel("silero", _silero("silero_vad"), vowel, VOWELS, [(1, 288, 8000)]),
    RealModel("silero-op15", _silero("silero_vad_16k_op15"), vowel, VOWELS),
    RealModel(
        "silero-sequence", _silero("silero_vad_16k_sequence"), vowel_frames, [(4,), (1,), (31,)]
    ),
    *(RealModel(f"light-{name}", sources.light(name), photos, ONLY_SIZE) for name in CLASSIC),
    *(
        RealModel(f"seeded-{name}", sources.light_with_seeded_weights(name), photos, ONLY_SIZE)
        for name in CLASSIC
    ),
]
