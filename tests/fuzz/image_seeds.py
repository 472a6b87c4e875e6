"""Usage: python -m tests.fuzz.image_seeds FOLDER"""

import sys
from pathlib import Path

from PIL import Image

from tests.support.images import encoded, noise

TURNED = Image.Exif()
TURNED[0x0112] = 6
KINDS = [
    ("JPEG", "RGB", {"exif": TURNED}),
    ("JPEG", "CMYK", {"progressive": True}),
    ("JPEG", "L", {}),
    ("PNG", "RGBA", {"exif": TURNED}),
    ("PNG", "P", {}),
    ("PNG", "LA", {}),
    ("WEBP", "RGB", {"exif": TURNED}),
    ("WEBP", "RGBA", {"lossless": True}),
]

for number, (kind, mode, options) in enumerate(KINDS):
    file = encoded(noise(5 + number, 12 - number).convert(mode), kind, **options)
    Path(sys.argv[1], f"seed{number}").write_bytes(bytes([number, 7, 9, 3 * number]) + file)
