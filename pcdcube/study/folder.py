"""A folder of outputs that remembers what was written there, and from what.

Its ledger tells which steps a rerun may reuse, and which files may be replaced or removed: only
those that an earlier run wrote, and that nobody has changed since.
"""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xarray as xr

from pcdcube.corpus.cells.provenance import file_hash
from pcdcube.errors import PcdcubeError, listing
from pcdcube.store.catalogue import json_hash
from pcdcube.store.files import check_file, json_value, to_json
from pcdcube.store.location import Folder, PathLike
from pcdcube.store.read import open_store
from pcdcube.store.staging import claim, staged_file
from pcdcube.store.targets import check_output
from pcdcube.store.verify import verify
from pcdcube.store.write import save
from pcdcube.version import __version__

LEDGER = ".pcdcube-steps.json"

# Stands for the fingerprint of a file that is being written.
_UNFINISHED = ""

_log = logging.getLogger(__name__)


@contextmanager
def output_folder(
    path: PathLike, owner: str, *, overwrite: bool = False, inputs: Sequence[PathLike] = ()
) -> Iterator["OutputFolder"]:
    """Be the only run that writes to a folder. `owner` names what its results are of.

    `overwrite` allows the replacing of another owner's results, and of results that were edited.
    """
    if not Folder.at(path).is_local:
        raise PcdcubeError(f"Cannot write {Folder.at(path)}: give a folder on a disk, not a URL.")
    root = Path(path).expanduser()
    if root.is_file():
        raise PcdcubeError(f"{root} is a file. Give a folder for the results.")
    check_file(root / LEDGER, overwrite=True)
    with claim(Folder.at(root / LEDGER)):
        folder = OutputFolder(root, owner)
        folder.refuse_to_hold(inputs)
        if not overwrite:
            folder.refuse_losses()
        yield folder


class OutputFolder:
    """Runs steps, or reuses them. Paths are relative to `root`, with forward slashes."""

    def __init__(self, root: Path, owner: str) -> None:
        self.root, self._owner = root, owner
        self.computed: list[str] = []
        self.reused: list[str] = []
        self._placed: list[str] = []
        self._earlier_owner, self._written, self._steps = _read_ledger(root / LEDGER, owner)
        self._found = {path: _fingerprint(root / path) for path in self._written}

    def refuse_to_hold(self, inputs: Sequence[PathLike]) -> None:
        """Refuse an input that is also an output, since a rerun could replace or remove it."""
        outputs = {Folder.at(self.root / path) for path in self._written}
        if held := [source for source in map(Folder.at, inputs) if source in outputs]:
            raise PcdcubeError(
                f"{held[0]} is an input, but also an earlier result in {self.root}. "
                "Choose another folder for the results."
            )

    def refuse_losses(self) -> None:
        """Refuse to go on where that could replace what a user may want to keep."""
        remedy = "Choose another folder, or replace them with --overwrite (overwrite=True)."
        if self._earlier_owner != self._owner:
            raise PcdcubeError(f"{self.root} holds the results of {self._earlier_owner}. {remedy}")
        edited = [
            path
            for path, written in self._written.items()
            if written != _UNFINISHED and self._found[path] not in (None, written)
        ]
        if edited:
            raise PcdcubeError(
                f"Results in {self.root} were changed after pcdcube wrote them: "
                f"{listing(edited, 5)}. {remedy}"
            )

    def refuse_strangers(self, *paths: str) -> None:
        """Refuse paths that are taken by something which no run wrote."""
        if taken := [p for p in paths if p not in self._written and (self.root / p).exists()]:
            raise PcdcubeError(
                f"{self.root} holds {listing(taken, 5)}, which no earlier run wrote there and "
                "which is never replaced. Move it away, or choose another folder."
            )

    def fingerprint(self, path: str) -> str | None:
        """Return the hash of an output's content, or None if it is absent or damaged."""
        return self._found.get(path)

    def step(self, name: str, inputs: Any, write: Callable[[], Any]) -> Any:
        """Call `write`, unless it has finished before with equal `inputs` and its files are intact.

        `write` gets its paths from `place`. What it returns is kept as JSON, and returned.
        """
        key, earlier = _key(inputs), self._steps.get(name, {"key": None, "outputs": {}})
        if earlier["key"] == key and all(
            self._found.get(path) == mark for path, mark in earlier["outputs"].items()
        ):
            self.reused.append(name)
            return earlier["result"]
        _log.info("Making %s", name)
        self._placed = []
        try:
            result = json_value(write())
        finally:
            outputs = self._record_placed()
        self._steps[name] = {"key": key, "outputs": outputs, "result": result}
        self._remove([path for path in earlier["outputs"] if path not in outputs])
        self.computed.append(name)
        return result

    def store(
        self, path: str, inputs: Any, make: Callable[[], xr.Dataset | xr.DataArray]
    ) -> xr.Dataset:
        """Run a step that saves one result, and open its store."""
        self.step(path, inputs, lambda: save(make(), self.place(path)[0], overwrite=True))
        return open_store(self.root / path)

    def place(self, *paths: str) -> list[Path]:
        """Take paths for the current step to write."""
        self.refuse_strangers(*paths)
        self._placed += paths
        self._written |= dict.fromkeys(paths, _UNFINISHED)
        self._write_ledger()
        return [self.root / path for path in paths]

    def keep_only(self, steps: Mapping[str, Any]) -> None:
        """Remove every output but those of these steps, given with their inputs."""
        keys = {name: _key(inputs) for name, inputs in steps.items()}
        self._steps = {n: step for n, step in self._steps.items() if step["key"] == keys.get(n)}
        kept = {path for step in self._steps.values() for path in step["outputs"]}
        self._remove([path for path in self._written if path not in kept])

    def _record_placed(self) -> dict[str, str]:
        self._found |= {path: _fingerprint(self.root / path) for path in self._placed}
        outputs = {path: mark for path in self._placed if (mark := self._found[path])}
        self._written |= outputs
        self._remove([path for path in self._placed if not (self.root / path).exists()])
        return outputs

    def _remove(self, paths: list[str]) -> None:
        # A report comes last and goes first, so that it never outlives what it describes.
        for path in reversed(paths):
            _delete(self.root / path)
            self._written.pop(path, None)
            self._found.pop(path, None)
            with suppress(OSError):  # a folder that holds anything stays
                for parent in Path(path).parents[:-1]:
                    (self.root / parent).rmdir()
        self._write_ledger()

    def _write_ledger(self) -> None:
        if not self._written:
            (self.root / LEDGER).unlink(missing_ok=True)
            return
        ledger = {"owner": self._owner, "written": self._written, "steps": self._steps}
        with staged_file(Folder.at(self.root / LEDGER)) as aside:
            aside.write_text(to_json(ledger, indent=1), encoding="utf-8")


def _read_ledger(file: Path, owner: str) -> tuple[str, dict[str, str], dict[str, Any]]:
    if not file.exists():
        return owner, {}, {}
    with suppress(ValueError, KeyError, TypeError):
        ledger = json.loads(file.read_bytes())
        if not any(Path(path).anchor or ".." in Path(path).parts for path in ledger["written"]):
            return ledger["owner"], dict(ledger["written"]), dict(ledger["steps"])
    raise PcdcubeError(
        f"{file} is damaged, so it is unknown which files there may be replaced. "
        "Choose another folder."
    )


def _key(inputs: Any) -> str:
    return json_hash({"inputs": json_value(inputs), "version": __version__})


def _fingerprint(path: Path) -> str | None:
    try:
        return file_hash(path) if path.is_file() else verify(path)["content_id"]
    except PcdcubeError:
        return None


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        check_output(path, overwrite=True)  # it is a store, and holds nothing else
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
