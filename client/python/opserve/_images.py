"""Encoded images, which the server decodes and fits to a model's input."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ._errors import InvalidArgumentError

ImageFile: TypeAlias = bytes | os.PathLike[str]
ImageInput: TypeAlias = ImageFile | Sequence[ImageFile]


@dataclass(frozen=True)
class Images:
    files: tuple[bytes, ...]  # One for each sample.


def as_images(given: object, name: str) -> Images | None:
    """None unless it is the bytes or the path of a file, or a list of those."""
    files: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not files or not all(isinstance(file, bytes | os.PathLike) for file in files):
        return None
    try:
        return Images(tuple(f if isinstance(f, bytes) else Path(f).read_bytes() for f in files))
    except OSError as error:
        raise InvalidArgumentError(f"cannot read the image for {name}: {error}") from None
