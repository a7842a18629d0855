"""What a cube records of its sources, and of the tokens that it leaves out."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from pcdcube.schema.dimensions import CELL_DIMS

_EXCLUSION_COLUMNS = ["file", "row", *CELL_DIMS, "start", "end", "reason"]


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


def exclusion_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join excluded tokens into one table, with the same columns for every cube."""
    filled = [part.reindex(columns=_EXCLUSION_COLUMNS) for part in parts if len(part)]
    table = pd.concat(filled) if filled else pd.DataFrame(columns=_EXCLUSION_COLUMNS)
    table = table.astype({"row": "int64", "start": float, "end": float})
    return table.sort_values(["row", "start"], kind="stable", ignore_index=True)
