"""Serves a pretrained embedder as it is published, and ranks sentences by their meaning."""

import argparse

import numpy as np
import opserve
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

from examples.command_line import local_server

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUERY = "How do I make my bread rise?"
SENTENCES = [
    "The train to the airport leaves every ten minutes.",
    "Let the dough rest in a warm place until it doubles.",
    "Graphics cards multiply large matrices quickly.",
]


def embed(client: opserve.Client, sentences: list[str]) -> NDArray[np.float64]:
    """A vector of length 1 for each sentence: the mean of its tokens' vectors."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    tokens = tokenizer.encode_batch(sentences, padding=Padding())
    mask = np.array([each.attention_mask for each in tokens], np.int64)
    ids = np.array([each.ids for each in tokens], np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    sums = (client.run("model", inputs).output * mask[..., np.newaxis]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.embedder", description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, help="to rank")
    arguments = parser.parse_args()

    file = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    with local_server(f"--models={file}") as address, opserve.Client(address) as client:
        vectors = embed(client, [arguments.query, *arguments.sentences])
    print(arguments.query)
    for score, sentence in sorted(
        zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True
    ):
        print(f"{score:6.2f}  {sentence}")


if __name__ == "__main__":
    main()
