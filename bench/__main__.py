"""Runs one suite of benchmarks, prints a table and writes build/bench/SUITE.json."""

import argparse
import importlib
import os

# Each module has main(argv). Only the chosen one is imported, since some need PyTorch.
SUITES = {
    "kernels": ("bench.kernels.suite", "each operator's kernels on the device"),
    "transport": ("bench.transport", "moving tensors, beside a gRPC echo and pinned copies"),
    "batching": ("bench.batching", "many callers, beside the same server with batching off"),
    "stalls": ("bench.stalls", "a small call's longest wait behind compiling and large requests"),
    "loading": ("bench.loading", "an ONNX model's start and memory, beside ONNX Runtime's"),
    "models": ("bench.models.suite", "imported models, beside ONNX Runtime, LiteRT or PyTorch"),
    "images": ("bench.images", "JPEGs to labels, beside Pillow and ONNX Runtime"),
    "reloading": ("bench.reloading", "the p99 and the memory while a model is swapped"),
    "network": ("bench.network", "MobileNetV1, beside PyTorch or ONNX Runtime in-process"),
    "rest": ("bench.serving.rest", "perf_analyzer over HTTP, beside the same over gRPC"),
    "serving": ("bench.serving.suite", "a stock inference client, beside Triton with ONNX Runtime"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench/run",
        description=__doc__,
        epilog="suites:\n" + "".join(f"  {name:12}{what}\n" for name, (_, what) in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", choices=SUITES, metavar="SUITE")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see bench/run SUITE --help")
    arguments = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module, _ = SUITES[arguments.suite]
    importlib.import_module(module).main(arguments.options)


if __name__ == "__main__":
    main()
