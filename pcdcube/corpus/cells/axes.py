"""The labels along each dimension of a new cube, and the limits on its size."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from pcdcube.errors import PcdcubeError, listing
from pcdcube.labels import natural_order
from pcdcube.schema.dimensions import CELL_DIMS, MAX_SPEAKER_VALUES, label_array

MAX_CELLS = 1_000_000_000
#: A cube of more than `SMALL_CUBE_CELLS` needs a token for this many cells.
MAX_CELLS_PER_TOKEN = 1_000
SMALL_CUBE_CELLS = 10_000_000

#: The labels of some tokens: an array of text for each of the six dimensions.
TokenLabels: TypeAlias = Mapping[str, np.ndarray] | pd.DataFrame


@dataclass(frozen=True)
class Axes:
    """The labels of a cube's six dimensions."""

    labels: Mapping[str, np.ndarray]
    #: Where sessions were numbered: the new label of each (speaker, original session).
    session_numbers: Mapping[tuple[str, str], str]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.labels[dim]) for dim in CELL_DIMS)

    def positions(self, dim: str, labels: Iterable[str]) -> np.ndarray:
        """Return the position of each label along a dimension."""
        return pd.Index(self.labels[dim], object).get_indexer(pd.Index(labels, object))

    def sessions(self, tokens: TokenLabels) -> np.ndarray:
        """Return each token's session as the cube labels it; one that it lacks keeps its name."""
        if not self.session_numbers:
            return np.asarray(tokens["session"])
        pairs = zip(tokens["speaker"], tokens["session"], strict=True)
        return np.array([self.session_numbers.get((x, name), name) for x, name in pairs], object)

    def cells(self, tokens: TokenLabels) -> np.ndarray:
        """Return the flat index of each token's cell."""
        labels = {dim: tokens[dim] for dim in CELL_DIMS} | {"session": self.sessions(tokens)}
        return np.ravel_multi_index([self.positions(*item) for item in labels.items()], self.shape)

    def labels_of(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        """Return the labels of cells, given their flat indices."""
        indices = np.unravel_index(cells, self.shape)
        return {dim: self.labels[dim][index] for dim, index in zip(CELL_DIMS, indices, strict=True)}

    def session_table(self) -> pd.DataFrame | None:
        """List the original name of each numbered session."""
        rows = [(speaker, new, old) for (speaker, old), new in self.session_numbers.items()]
        return pd.DataFrame(rows, columns=["speaker", "session", "original"]) if rows else None


class LabelCensus:
    """Gathers the labels of tokens as they come, without keeping the tokens."""

    def __init__(self) -> None:
        self.tokens = 0
        self._labels: dict[str, set[str]] = {dim: set() for dim in CELL_DIMS}
        self._sessions: dict[str, set[str]] = defaultdict(set)

    def add(self, tokens: TokenLabels) -> None:
        """Count these tokens in."""
        columns = {dim: np.asarray(tokens[dim]) for dim in CELL_DIMS}
        self.tokens += len(columns["speaker"])
        for dim, labels in self._labels.items():
            labels.update(columns[dim].tolist())
        for speaker, session in set(zip(columns["speaker"], columns["session"], strict=True)):
            self._sessions[speaker].add(session)

    def keep_speakers(self, speakers: Iterable[str]) -> None:
        """Give speakers a place even if they have no token, so that they are seen to be missing."""
        self._labels["speaker"].update(speakers)

    def axes(self, order: int, *, number_sessions: bool) -> Axes:
        """Lay out the cube, or refuse one that would be huge or nearly empty."""
        for dim in ("speaker", "session", "channel"):
            _require_distinct(dim, self._labels[dim])
        numbers = self._session_numbers() if number_sessions else {}
        if not number_sessions:
            self._require_shared_sessions()
        labels = self._labels | ({"session": set(numbers.values())} if numbers else {})
        _require_size({dim: len(names) for dim, names in labels.items()}, order, self.tokens)
        return Axes({dim: label_array(natural_order(labels[dim])) for dim in labels}, numbers)

    def _session_numbers(self) -> dict[tuple[str, str], str]:
        return {
            (speaker, session): str(number)
            for speaker in natural_order(self._sessions)
            for number, session in enumerate(natural_order(self._sessions[speaker]), 1)
        }

    def _require_shared_sessions(self) -> None:
        sessions = self._labels["session"]
        most = max(map(len, self._sessions.values()))
        unshared = len(sessions) == sum(map(len, self._sessions.values())) > most > 1
        if unshared or len(sessions) > 2 * most:
            raise PcdcubeError(
                f"There are {len(sessions):,} session names ({listing(sorted(sessions), 4)}), but "
                f"no speaker has more than {most}, so the cube would be mostly empty. Add "
                "--number-sessions (number_sessions=True) to number each speaker's sessions "
                "1, 2, ... and keep the original names in the store."
            )


def _require_distinct(dim: str, labels: Iterable[str]) -> None:
    """Refuse ``Ann`` beside ``ann``: a slip of typing would make two speakers of one."""
    seen: dict[str, str] = {}
    for label in sorted(labels):
        folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if seen.setdefault(folded, label) != label:
            raise PcdcubeError(
                f"The {dim} labels {seen[folded]!r} and {label!r} look like one {dim}. "
                "Spell them alike if they are, and more differently if they are not."
            )


def _require_size(sizes: Mapping[str, int], order: int, tokens: int) -> None:
    cells = math.prod(sizes.values())
    limit = min(
        MAX_CELLS,
        MAX_SPEAKER_VALUES // order * sizes["speaker"],
        max(SMALL_CUBE_CELLS, MAX_CELLS_PER_TOKEN * tokens),
    )
    if cells > limit:
        shape = " x ".join(f"{size:,} {dim}" for dim, size in sizes.items())
        raise PcdcubeError(
            f"The cube would have {cells:,} cells ({shape}) for {tokens:,} tokens; the limit for "
            f"these speakers and tokens is {limit:,}. A column such as repeat or context probably "
            "holds names of single tokens: use labels that speakers share, or remove the column."
        )
