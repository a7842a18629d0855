"""Reading a manifest: which recordings, whose they are, and where their vowels are marked."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from pcdcube.corpus.columns import LabelColumns, SpeakerFacts, refuse_misspelt
from pcdcube.corpus.label_files import labels_beside
from pcdcube.errors import PcdcubeError
from pcdcube.store.schema import CELL_DIMS
from pcdcube.tables import RowFaults, TableReader, numbers

_TEXT_COLUMNS = ("file", "labels", "tier", "track")
_TIMES = ("start", "end")
_TRACKS = {"": 0, "left": 1, "l": 1, "a": 1, "right": 2, "r": 2, "b": 2}
_TRACKS |= {str(number): number for number in range(1, 65)}


@dataclass(frozen=True)
class Manifest:
    """The rows of a manifest, indexed by their numbers in its file.

    `rows` holds the six labels, of which `vowel` and `context` may be empty; `path` and `labels`,
    as absolute paths or empty text; `tier`; `track`, 0 if not chosen; and `start` and `end` in
    seconds, or NaN. Rows with `faults` are left out: call ``faults.refuse()`` before using any.
    """

    path: Path
    rows: pd.DataFrame
    facts: SpeakerFacts
    faults: RowFaults
    synthetic: bool

    def name_of(self, path: str) -> str:
        """Name a file as a store may record it: relative to the manifest, or by its last name."""
        parts, home = Path(path).parts, self.path.parts[:-1]
        inside = parts[: len(home)] == home and ".." not in parts
        return "/".join(parts[len(home) :]) if inside else parts[-1]


def read_manifest(path: str | Path, *, speaker: str | None = None) -> Manifest:
    """Read a manifest and find its files. `speaker` stands in for that column if it is absent."""
    reader = TableReader.open(path, ["file"] if speaker else ["file", "speaker"])
    refuse_misspelt(reader, [*CELL_DIMS, *_TEXT_COLUMNS, *_TIMES])
    pieces = (piece for _, piece in reader.pieces(numeric=_TIMES))
    return manifest_of(pieces, reader.path, reader.columns, speaker=speaker)


def manifest_of(
    pieces: Iterable[pd.DataFrame], path: Path, columns: list[str], *, speaker: str | None
) -> Manifest:
    """Make a manifest of a table's text, as if that table lay at `path`."""
    faults = RowFaults(path)
    defaults = {"vowel": "", "context": ""} | ({"speaker": speaker} if speaker else {})
    labels = LabelColumns(defaults, faults)
    facts = SpeakerFacts(name for name in columns if name not in (*_TEXT_COLUMNS, *_TIMES))
    path = path.parent.resolve() / path.name
    finder = _Finder(path.parent)
    parts, synthetic = [], False
    for piece in pieces:
        absent = [name for name in (*_TEXT_COLUMNS, *_TIMES, "synthetic") if name not in piece]
        piece = labels.fill(piece.assign(**dict.fromkeys(absent, "")))
        facts.add(piece)
        synthetic |= any(mark.lower() in ("yes", "true", "1") for mark in set(piece["synthetic"]))
        parts.append(_sound_rows(piece, finder, faults))
    labels.note_gaps()
    return Manifest(path, pd.concat(parts), facts, faults, synthetic)


def _sound_rows(piece: pd.DataFrame, finder: "_Finder", faults: RowFaults) -> pd.DataFrame:
    start, end = numbers(piece, _TIMES, allow_blank=True, faults=faults).T
    timed, named = ~np.isnan(start), piece["vowel"].to_numpy() != ""
    sound = ~np.isinf(start) & ~np.isinf(end)
    for broken, cause in [
        (timed == np.isnan(end), "it has only one of start and end; give both, or neither."),
        (timed & ~named, "vowel is empty; a row with times needs one."),
        (start < 0, "start is {0:g}, before the recording begins."),
        (end < start, "end ({1:g}) is before start ({0:g})."),
    ]:
        for at in np.flatnonzero(broken & sound):
            faults.add(piece.index[at], cause.format(start[at], end[at]))
        sound &= ~broken
    paths = _each_distinct(finder.find, piece["file"], faults)
    tracks = _each_distinct(_track_number, piece["track"], faults)
    labelled = ~timed & (piece["labels"].to_numpy() != "")
    bare = ~timed & ~labelled & ~named & pd.notna(paths) & sound
    label_files = np.full(len(piece), "", object)
    label_files[labelled] = _each_distinct(finder.find, piece["labels"][labelled], faults)
    label_files[bare] = _each_distinct(finder.beside, pd.Series(paths, piece.index)[bare], faults)
    found = pd.DataFrame({"path": paths, "labels": label_files}, piece.index, dtype=object)
    rows = piece[[*CELL_DIMS, "tier"]].assign(**found, track=tracks, start=start, end=end)
    sound &= pd.notna(paths) & pd.notna(tracks) & pd.notna(label_files)
    return rows[sound].astype({"track": int})


def _each_distinct(
    function: Callable[[str], object], cells: pd.Series, faults: RowFaults
) -> np.ndarray:
    """Apply a function to each distinct cell. A refusal is noted at its first row, as None."""
    results: dict[str, object] = {}
    for row, cell in cells.drop_duplicates().items():
        try:
            results[cell] = function(cell)
        except PcdcubeError as error:
            faults.add(row, str(error))
    return np.array([results.get(cell) for cell in cells.to_numpy()], object)


def _track_number(text: str) -> int:
    if text.lower() not in _TRACKS:
        raise PcdcubeError(f"track is {text!r}; expected 1 or left, 2 or right, and so on.")
    return _TRACKS[text.lower()]


class _Finder:
    """Finds files as Windows and macOS name them, where case and accents' encoding are ignored."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries = cache(_entries_by_stem)

    def find(self, written: str) -> str:
        if not written:
            raise PcdcubeError("file is empty; every row needs one.")
        path = self._folder / written.replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name too long)
            path = self._respelt(path)
        if not os.path.isfile(path):  # noqa: PTH113
            windows = PureWindowsPath(written).drive
            advice = "Write it relative to the manifest." if windows else f"Looked for {path}."
            raise PcdcubeError(f"{written} does not exist. {advice}")
        return str(path)

    def beside(self, recording: str) -> str:
        path = Path(recording)
        entries = self._entries(path.parent)
        neighbours = [*entries.get(_folded(path.stem), []), *entries.get(_folded(path.name), [])]
        if found := labels_beside(path, neighbours):
            return str(found)
        raise PcdcubeError(
            f"nothing marks the vowels of {path.name}. Give vowel, start and end; or a label file, "
            "in the column labels or beside the recording; or only its vowels in order, to have "
            "them found."
        )

    def _respelt(self, path: Path) -> Path:
        if os.path.exists(path) or path.parent == path:  # noqa: PTH110
            return path
        folder = self._respelt(path.parent)
        namesakes = self._entries(folder).get(_folded(path.stem), [])
        matches = [entry for entry in namesakes if _folded(entry.name) == _folded(path.name)]
        return matches[0] if len(matches) == 1 else folder / path.name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _entries_by_stem(folder: Path) -> dict[str, list[Path]]:
    entries: dict[str, list[Path]] = {}
    with suppress(OSError):
        for path in folder.iterdir():
            entries.setdefault(_folded(path.stem), []).append(path)
    return entries
