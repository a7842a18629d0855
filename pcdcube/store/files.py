"""Single files beside the stores, such as tables, reports and JSON, written whole or not at all."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pcdcube.errors import PcdcubeError
from pcdcube.store.location import Folder, PathLike
from pcdcube.store.staging import claim, staged_file
from pcdcube.store.targets import check_place, exists_error


def check_file(path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that `atomic_file` would refuse. Call it before long work."""
    target = Folder.at(path)
    if not target.is_local:
        raise PcdcubeError(f"Cannot write {target}: only a store can be written to a URL.")
    check_place(target, inputs)
    file = Path(target.address)
    if file.exists() and not file.is_file():
        raise PcdcubeError(f"{path} is a folder or a device; give the name of a file.")
    if file.exists() and not overwrite:
        raise exists_error(target)


@contextmanager
def atomic_file(
    path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which becomes `path` if the block succeeds.

    Missing folders are made. None of `inputs` is ever replaced.

    >>> with atomic_file("notes/today.txt") as aside:
    ...     _ = aside.write_text("whole")
    >>> Path("notes/today.txt").read_text()
    'whole'
    """
    check_file(path, overwrite=overwrite, inputs=inputs)
    target = Folder.at(path)
    with claim(target):
        check_file(path, overwrite=overwrite)
        with staged_file(target) as aside:
            yield aside


def to_json(value: Any, *, indent: int | None = None) -> str:
    """Return valid JSON, for NumPy and pandas values too. NaN and infinities become null.

    >>> to_json({"cllr": float("nan"), "vowels": ("ø",)})
    '{"cllr": null, "vowels": ["ø"]}'
    """
    return json.dumps(json_value(value), ensure_ascii=False, indent=indent, allow_nan=False)


def json_value(value: Any, text: Callable[[str], str] = str) -> Any:
    """Return nested values as the types of JSON, with `text` applied to each string."""
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): json_value(item, text) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item, text) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return text(os.fspath(value) if isinstance(value, os.PathLike) else str(value))
