"""Bytes to text."""

from pathlib import Path

from chardet import detect

from pcdcube.errors import PcdcubeError

# With Windows-1250, Windows-1251 or Big5 among them, Western tables are misread: ø as ř or ш.
_CODE_PAGES = ["cp1252", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", *_CODE_PAGES]
_TOP_BYTES = 2**23


def encoding_of(path: Path) -> str:
    """Name a text file's encoding. Only its top is read, since a table may not fit in memory."""
    if not path.is_file():
        raise PcdcubeError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    with path.open("rb") as file:
        top = b"".join(file.readlines(_TOP_BYTES))  # whole lines, so that no character is cut
    found = detect(top, max_bytes=len(top) + 1, include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise PcdcubeError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return found["encoding"].replace("ascii", "utf-8")  # for any letters below the top


def read_text(path: Path) -> str:
    """Return the whole of a text file."""
    try:
        return path.read_text(encoding_of(path))
    except UnicodeError:
        raise PcdcubeError(f"{path} mixes encodings. Save it as UTF-8.") from None
