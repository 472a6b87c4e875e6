"""The one way from the bytes of a file that people edit to its text."""

import io
import json
import re

from ._errors import InvalidArgumentError


def decode_text(name: str, contents: bytes) -> str:
    """Takes UTF-8, UTF-16 or UTF-32, as the server does. Lines come back ending in \\n.

    A comment, from a # to the end of the line, may hold other bytes, which become U+FFFD.
    """
    text = io.TextIOWrapper(io.BytesIO(contents), json.detect_encoding(contents), "replace").read()
    if "\N{REPLACEMENT CHARACTER}" in re.sub("#.*", "", text):
        raise InvalidArgumentError(f"{name} is not UTF-8 or UTF-16 text; save it as UTF-8")
    return text
