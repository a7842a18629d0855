"""How a cube keeps the fingerprint of each recording: 64-bit words as one line of text."""

import base64
import zlib

import numpy as np

from pcdcube.errors import PcdcubeError

#: The sample coordinate.
FINGERPRINTS = "audio_fingerprints"


def fingerprint_text(words: np.ndarray) -> str:
    """Return little-endian words, compressed by zlib, in Base64."""
    return base64.b64encode(zlib.compress(words.astype("<u8").tobytes(), 1)).decode()


def fingerprint_words(text: str) -> np.ndarray:
    """Undo `fingerprint_text`."""
    try:
        return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<u8")
    except (ValueError, zlib.error):
        raise PcdcubeError(
            f"The cube's coordinate {FINGERPRINTS} holds {text[:20]!r}, which is not a whole "
            "fingerprint. Build the cube again."
        ) from None
