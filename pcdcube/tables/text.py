"""Bytes to text."""

import re
from itertools import islice
from pathlib import Path

from disarm import detect_encoding

from pcdcube.errors import PcdcubeError

# A table may not fit in memory, and its lines of plain ASCII say nothing of its encoding.
_SAMPLE_LINES = 2000

_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
# A vowel or diphthong in Windows-1252, such as æ or øy. 9c is œ.
_WESTERN_VOWEL = re.compile(rb"[A-Za-z]?[\x9c\xc0-\xff]|[\x9c\xc0-\xff][A-Za-z]")

# The library gives the web's names. Python's codecs of these names would keep a byte-order mark,
# or lack letters that Windows writes.
_CODECS = {
    "UTF-8": "utf-8-sig",
    "UTF-16LE": "utf-16",
    "UTF-16BE": "utf-16",
    "Shift_JIS": "cp932",
    "GBK": "gb18030",
    "EUC-KR": "cp949",
    "Big5": "cp950",
    "windows-874": "cp874",
}


def encoding_of(path: Path) -> str:
    """Name the codec of a text file: certain for Unicode, and a guess for a code page."""
    if not path.is_file():
        raise PcdcubeError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    with path.open("rb") as file:
        sample = b"".join(islice((line for line in file if not line.isascii()), _SAMPLE_LINES))
    # The detector knows words, and vowel labels stand alone.
    words = [word for word in _WORD.findall(sample) if not word.isascii()]
    if words and all(_WESTERN_VOWEL.fullmatch(word) for word in words):
        return "cp1252"
    if all(len(word) == 2 and min(word) >= 0x80 for word in words):
        sample = b"".join(words)  # two-byte labels such as あ, run together as a word
    name, _ = detect_encoding(sample)
    return _CODECS.get(name, name)


def read_text(path: Path) -> str:
    """Return the whole of a text file."""
    try:
        return path.read_text(encoding_of(path))
    except UnicodeError:
        raise PcdcubeError(f"{path} is not text in one encoding. Save it as UTF-8.") from None
