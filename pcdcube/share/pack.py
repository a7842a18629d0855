"""One zip file that holds a store and opens directly."""

import tempfile
import zipfile
from pathlib import Path
from typing import Any

from pcdcube.errors import PcdcubeError
from pcdcube.share.pseudonyms import draw_pseudonyms, pseudonymise, read_key, write_key
from pcdcube.store.catalogue import is_store_root, read_catalogue, read_checked
from pcdcube.store.files import atomic_file, check_file
from pcdcube.store.location import ROOT, Folder, PathLike, locate
from pcdcube.store.read import open_store
from pcdcube.store.write import save


def pack(
    store: PathLike,
    output: PathLike,
    *,
    pseudonyms: bool = False,
    key: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Check a store and zip it into one file, which every command and `open_store` can read.

    Parameters
    ----------
    pseudonyms
        Give speakers random names and a new order, and leave out file names, commands and
        original session names. Cepstra still describe voices: this is not anonymisation.
    key
        A private table of each `speaker` and their `pseudonym`; it implies `pseudonyms`. It is
        written if absent, and otherwise reused and extended, so that several packs agree.

    Returns the zip's path and size, and what pseudonyms left out.

    Examples
    --------
    >>> import pcdcube as pc
    >>> pc.save(pc.simulate_cube(3), "cube.zarr")
    >>> _ = pc.pack("cube.zarr", "cube.zip", pseudonyms=True)
    >>> pc.open_cube("cube.zip").speaker.values.tolist()
    ['P1', 'P2', 'P3']
    """
    _check_zip_path(output, overwrite, inputs=[store] if key is None else [store, key])
    summary: dict[str, Any] = {"output": str(output), "pseudonyms": pseudonyms or key is not None}
    with atomic_file(output, overwrite=overwrite) as aside:
        if summary["pseudonyms"]:
            summary["left_out"] = _zip_renamed(store, aside, key)
        else:
            _zip(store, aside)
        summary["bytes"] = aside.stat().st_size
    return summary


def _check_zip_path(output: PathLike, overwrite: bool, inputs: list[PathLike]) -> None:
    check_file(output, overwrite=overwrite, inputs=inputs)
    file = Path(Folder.at(output).address)
    if file.suffix.lower() != ".zip":
        raise PcdcubeError(f"The name of a pack ends in .zip, but this is {output}.")
    if file.exists() and not (zipfile.is_zipfile(file) and is_store_root(locate(file).read(ROOT))):
        raise PcdcubeError(f"{output} is not a pcdcube store, so it is never replaced.")


def _zip_renamed(store: PathLike, file: Path, key: PathLike | None) -> list[str]:
    result = open_store(store)
    known = {} if key is None else read_key(key)
    names = draw_pseudonyms(result, known)
    if key is not None and names != known:
        check_file(key, overwrite=True, inputs=[store])
    renamed, left_out = pseudonymise(result, names)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        save(renamed, f"{scratch}/store", command="pcdcube pack --pseudonyms")
        _zip(f"{scratch}/store", file)
    if key is not None and names != known:
        write_key(names, key)
    return left_out


def _zip(store: PathLike, file: Path) -> None:
    """Copy the listed files only, with no dates or owners. Chunks are compressed already."""
    catalogue = read_catalogue(store)
    catalogue.require_complete()
    with zipfile.ZipFile(file, "w") as archive:
        for name, checksum in catalogue.checksums.items():
            archive.writestr(_member(name), read_checked(catalogue.location, name, checksum))
        for name, data in catalogue.unlisted_files().items():
            archive.writestr(_member(name), data)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member
