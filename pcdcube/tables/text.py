"""Bytes to text."""

from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from pcdcube.errors import PcdcubeError

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932"]
_SAMPLE_BYTES = 2**18


def encoding_of(path: Path) -> str:
    """Tell whether a text file is in UTF-8, UTF-16, Windows-1252 or Shift JIS."""
    if not path.is_file():
        raise PcdcubeError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    with path.open("rb") as file:
        sample = _telling_bytes(file)
    # Phonetic symbols look like noise to the library: lift its limit, and rank UTF-8 first.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise PcdcubeError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return match.encoding.replace("utf_8", "utf_8_sig")


def read_text(path: Path) -> str:
    """Return the whole of a text file."""
    encoding = encoding_of(path)
    try:
        return path.read_text(encoding)
    except UnicodeError:
        raise PcdcubeError(f"{path} mixes encodings. Save it as UTF-8.") from None


def _telling_bytes(file: BinaryIO) -> bytes:
    """Return the first block that is not plain ASCII, ending on a whole character."""
    while (block := file.read(_SAMPLE_BYTES)) and block.isascii():
        pass
    while not block[-2:].isascii() and len(block) < 2 * _SAMPLE_BYTES and (more := file.read(2)):
        block += more
    return block
