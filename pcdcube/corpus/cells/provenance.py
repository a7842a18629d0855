"""What a cube records of its sources: hashes of their bytes."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(files: Iterable[str | Path], hashed: Mapping[str, str] | None = None) -> str:
    """Hash files in their order, so that it shows when one changes or two are swapped.

    `hashed` gives the `file_hash` of paths that are already read.
    """
    known = hashed or {}
    hashes = (known.get(str(file)) or file_hash(Path(file).expanduser()) for file in files)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
