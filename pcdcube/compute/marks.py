"""A note on a Dask array of how it was made, which lets a later step take a short cut."""

from typing import Any

import dask.array as da


def mark(array: da.Array, note: Any) -> None:
    """Attach `note` to the top layer. A slice or a sum has a new one, so it cannot go stale."""
    vars(array.dask.layers[array.name])["pcdcube_mark"] = note


def mark_of(array: Any) -> Any:
    """Return the note on exactly this array, or None."""
    if not isinstance(array, da.Array):
        return None
    return vars(array.dask.layers[array.name]).get("pcdcube_mark")
