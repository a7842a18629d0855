"""Sorting a result's bands into the families that are drawn and explored as one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: Fewer bands than this make no curve, and fewer edges no grid.
_FEWEST = 4
#: The width in Hz of the profile that stands for a grid.
_USUAL_WIDTH = 300


class BandFamily(NamedTuple):
    """Bands of one shape. `members` are their positions, by lower and then upper edge."""

    kind: str  # grid, sliding, cumulative or single
    name: str
    members: np.ndarray


def band_families(lo: np.ndarray, hi: np.ndarray, named: Sequence[int] = ()) -> list[BandFamily]:
    """Group bands by their edges in Hz. A band may be in several families, and is in one at least.

    The bands at the positions `named` count as single bands, whatever else they are.

    >>> lo = np.array([0, 100, 200, 300, 300])
    >>> [(f.name, f.members.tolist()) for f in band_families(lo, lo + [300, 300, 300, 300, 3100])]
    [('300 Hz wide', [0, 1, 2, 3]), ('single bands', [4])]
    """
    width = np.round(hi - lo, 6)
    in_grid = _in_grid(lo, hi)
    found = [("grid", "any edges", in_grid)]
    widths = _common(width[~in_grid])
    if not len(widths) and len(inner := _common(width[in_grid])):
        widths = inner[[np.abs(inner - _USUAL_WIDTH).argmin()]]
    found += [("sliding", f"{each:g} Hz wide", width == each) for each in widths]
    if np.sum(lo == 0) >= _FEWEST:
        found.append(("cumulative", "from 0 Hz", lo == 0))
    alone = ~np.any([chosen for *_, chosen in found], axis=0)
    alone[list(named)] = True
    found.append(("single", "single bands", alone))
    order = np.lexsort((hi, lo))
    return [BandFamily(kind, name, order[own[order]]) for kind, name, own in found if own.any()]


def _common(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts >= _FEWEST]


def _in_grid(lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """Find the bands among n edges of which every pair is a band: each edge has n - 1 or more."""
    edges, uses = np.unique(np.concatenate([lo, hi]), return_counts=True)
    busiest = np.argsort(-uses, kind="stable")
    n_edges = int(np.sum(uses[busiest] >= np.arange(len(edges))))
    chosen = edges[busiest[:n_edges]]
    inside = np.isin(lo, chosen) & np.isin(hi, chosen)
    return inside & (n_edges >= _FEWEST and inside.sum() >= n_edges * (n_edges - 1) / 2)
