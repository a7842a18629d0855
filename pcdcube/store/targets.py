"""What may be written where: never over an input, nor over anything that is not a store."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pcdcube.errors import PcdcubeError, listing
from pcdcube.store.catalogue import CHECKSUMS, is_store_root
from pcdcube.store.location import ROOT, Folder, PathLike

_DESKTOP_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
# fsspec would take these characters as a pattern when it deletes.
_PLAIN_URL = re.compile(r"[\w+]+://[^/*?\[]+/[^*?\[]+")


def check_output(
    path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse a path that `save` would refuse. Call it before long work."""
    target = Folder.at(path)
    if target.name.lower().endswith(".zip"):
        raise PcdcubeError(f"A store is written as a folder, not as {path}; `pack` then zips it.")
    check_place(target, inputs)
    if not target.is_local and not _PLAIN_URL.fullmatch(target.address):
        raise PcdcubeError(f"Cannot write {target}: expected s3://BUCKET/NAME, without * ? or [.")
    if target.is_local and Path(target.address).is_file():
        raise PcdcubeError(f"{target} is a file, not a pcdcube store. Choose another path.")
    if target.is_local and os.path.ismount(target.address):
        raise PcdcubeError(f"{target} is the top of a disk. Name a folder inside it.")
    root = target.read(ROOT)
    if root is None and _is_vacant(target):
        return
    if not is_store_root(root) and target.read(f"{CHECKSUMS}/{ROOT}") is None:
        raise PcdcubeError(
            f"{target} exists and is not a pcdcube store, so it is never replaced. "
            "Choose another path."
        )
    if not overwrite:
        raise exists_error(target)
    if strangers := [key for key in target.sizes() or () if not _belongs_to_store(key)]:
        raise PcdcubeError(
            f"{target} holds files that pcdcube did not write: {listing(strangers, 5)}. "
            "Move them out, or choose another path."
        )


def check_place(target: Folder, inputs: Iterable[PathLike]) -> None:
    """Refuse to write a store or a file over an input, inside a store, or where one cannot."""
    if target.is_web:
        raise PcdcubeError(f"Cannot write {target}: HTTP is for reading only.")
    for source in map(Folder.at, inputs):
        if _same(source, target) or source.address.startswith(target.address + os.sep):
            raise PcdcubeError(
                f"{source} is an input, so it is never replaced. Choose another path."
            )
    if not target.is_local:
        return
    parents = [folder for folder in Path(target.address).parents if folder.exists()]
    if not parents or not parents[0].is_dir() or not os.access(parents[0], os.W_OK):
        place = parents[0] if parents else target
        raise PcdcubeError(f"Cannot write {target}: {place} is not a folder that you can write to.")
    for folder in parents:
        if os.path.isfile(folder / CHECKSUMS / ROOT):  # noqa: PTH113 (never raises)
            raise PcdcubeError(f"{target} lies inside the store {folder}. Choose another path.")


def exists_error(target: Folder) -> PcdcubeError:
    """Word the refusal to replace an output unasked."""
    return PcdcubeError(f"{target} already exists. Replace it with --overwrite (overwrite=True).")


def _same(first: Folder, second: Folder) -> bool:
    """Compare files rather than names, which differ in case on some disks."""
    paths = Path(first.address), Path(second.address)
    if first.is_local and second.is_local and all(path.exists() for path in paths):
        return paths[0].samefile(paths[1])
    return first == second


def _is_vacant(target: Folder) -> bool:
    if not target.is_local:
        return not target.sizes()
    folder = Path(target.address)
    return not folder.exists() or (not any(folder.iterdir()) and folder != Path.cwd())


def _belongs_to_store(key: str) -> bool:
    *folders, name = key.split("/")
    is_chunk = bool(folders) and (name == "c" or (name.isdigit() and "c" in folders[1:]))
    return is_chunk or name == ROOT or name in _DESKTOP_LITTER or name.startswith("._")
