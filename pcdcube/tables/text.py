"""Bytes to text."""

import sys
from pathlib import Path

import chardet

from pcdcube.errors import PcdcubeError

# With Windows-1250, Windows-1251 or Big5 among them, Western tables are misread: ø as ř or ш.
_CODE_PAGES = ["cp1252", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", *_CODE_PAGES]


def encoding_of(path: Path) -> str:
    """Name a text file's encoding. Its only name with an accent may be in the last row."""
    if not path.is_file():
        raise PcdcubeError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    found = chardet.detect(
        path.read_bytes(), max_bytes=sys.maxsize, include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise PcdcubeError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return found["encoding"]


def read_text(path: Path) -> str:
    """Return the whole of a text file."""
    try:
        return path.read_text(encoding_of(path))
    except UnicodeError:
        raise PcdcubeError(f"{path} mixes encodings. Save it as UTF-8.") from None
