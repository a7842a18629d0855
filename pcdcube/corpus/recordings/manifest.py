"""Reading a manifest: which recordings, whose they are, and where their vowels are marked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pcdcube.corpus.cells.columns import LabelColumns, refuse_misspelt
from pcdcube.corpus.cells.facts import SpeakerFacts
from pcdcube.corpus.cells.origin_columns import MARK_COLUMNS, Marks
from pcdcube.corpus.recordings.finder import FileFinder
from pcdcube.errors import PcdcubeError
from pcdcube.schema.dimensions import CELL_DIMS
from pcdcube.tables import RowFaults, TableReader, numbers

_TEXT_COLUMNS = ("file", "labels", "tier", "track")
_TIMES = ("start", "end")
_OWN_COLUMNS = (*CELL_DIMS, *_TEXT_COLUMNS, *_TIMES)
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
    marks: Marks

    @property
    def files(self) -> list[str]:
        """The manifest itself, and then each recording with its label file, in row order."""
        named = self.rows[["path", "labels"]].drop_duplicates().to_numpy()
        return [str(self.path), *filter(None, named.flat)]

    def name_of(self, path: str) -> str:
        """Name a file as a store may record it: relative to the manifest, or by its last name."""
        parts, home = Path(path).parts, self.path.parts[:-1]
        inside = parts[: len(home)] == home and ".." not in parts
        return "/".join(parts[len(home) :]) if inside else parts[-1]


def read_manifest(path: str | Path, *, speaker: str | None = None) -> Manifest:
    """Read a manifest and find its files. `speaker` stands in for that column if it is absent."""
    if Path(path).expanduser().is_dir():
        raise PcdcubeError(
            f"{path} is a folder; expected a manifest, which is a table of recordings. "
            "Draft one from their names with pcdcube manifest FOLDER PATTERN."
        )
    reader = TableReader.open(path, ["file"] if speaker else ["file", "speaker"])
    refuse_misspelt(reader, _OWN_COLUMNS)
    pieces = (piece for _, piece in reader.pieces(numeric=_TIMES))
    return manifest_of(pieces, reader.path, reader.columns, speaker=speaker)


def manifest_of(
    pieces: Iterable[pd.DataFrame], path: Path, columns: list[str], *, speaker: str | None
) -> Manifest:
    """Make a manifest of a table's text, as if that table lay at `path`."""
    faults = RowFaults(path)
    defaults = {"vowel": "", "context": ""} | ({"speaker": speaker} if speaker else {})
    labels = LabelColumns(defaults, faults)
    facts = SpeakerFacts([name for name in columns if name not in _OWN_COLUMNS + MARK_COLUMNS])
    path = path.parent.resolve() / path.name
    finder = FileFinder(path.parent)
    parts, marks = [], Marks()
    for piece in pieces:
        absent = [name for name in (*_TEXT_COLUMNS, *_TIMES) if name not in piece]
        piece = labels.fill(piece.assign(**dict.fromkeys(absent, "")))
        facts.add(piece)
        marks.add(piece)
        parts.append(_valid_rows(piece, finder, faults))
    labels.note_gaps()
    return Manifest(path, pd.concat(parts), facts, faults, marks)


def _valid_rows(piece: pd.DataFrame, finder: FileFinder, faults: RowFaults) -> pd.DataFrame:
    start, end = numbers(piece, _TIMES, allow_blank=True, faults=faults).T
    timed, named = ~np.isnan(start), piece["vowel"].to_numpy() != ""
    valid = ~np.isinf(start) & ~np.isinf(end)
    for broken, cause in [
        (timed == np.isnan(end), "it has only one of start and end; give both, or neither."),
        (timed & ~named, "vowel is empty; a row with times needs one."),
        (start < 0, "start is {0:g}, before the recording begins."),
        (end < start, "end ({1:g}) is before start ({0:g})."),
    ]:
        for at in np.flatnonzero(broken & valid):
            faults.add(piece.index[at], cause.format(start[at], end[at]))
        valid &= ~broken
    paths = _each_distinct(finder.find, piece["file"], faults)
    tracks = _each_distinct(_track_number, piece["track"], faults)
    labelled = ~timed & (piece["labels"].to_numpy() != "")
    bare = ~timed & ~labelled & ~named & pd.notna(paths) & valid
    label_files = np.full(len(piece), "", object)
    label_files[labelled] = _each_distinct(finder.find, piece["labels"][labelled], faults)
    unmarked = pd.Series(paths, piece.index)[bare]
    label_files[bare] = _each_distinct(finder.require_label_file, unmarked, faults)
    found = pd.DataFrame({"path": paths, "labels": label_files}, piece.index, dtype=object)
    rows = piece[[*CELL_DIMS, "tier"]].assign(**found, track=tracks, start=start, end=end)
    valid &= pd.notna(paths) & pd.notna(tracks) & pd.notna(label_files)
    return rows[valid].astype({"track": int})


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
