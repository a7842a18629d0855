"""The cube of parametric cepstral distances between known and questioned tokens."""

import math
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.utils import parse_bytes

from pcdcube.analysis.joined import joined_on_threads
from pcdcube.analysis.sides import (
    ContextWeights,
    Sides,
    blank_copies,
    drop_selected,
    own_copies,
    select_sides,
    trial_coords,
    vowel_means,
)
from pcdcube.bands import Bands, Basis, Scale, band_matrices, band_set, require_form
from pcdcube.kernels.distance import distances, factor
from pcdcube.kernels.jit import contiguous
from pcdcube.labels import Selection
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.stamps import stamp_array

_SMALLEST_CHUNK_BYTES = 16 * 2**20
_MOST_CHUNKS = 10_000
_MOST_BANDS_PER_CHUNK = 1024


def pcd(
    cube: xr.Dataset,
    bands: Bands = "full",
    known: Selection = "",
    questioned: Selection = "",
    *,
    same_session: bool = False,
    context_weights: ContextWeights = "equal",
    basis: Basis = "cosine",
    scale: Scale = "mean",
) -> xr.DataArray:
    """Compute, lazily, the distance from every known token to every questioned one in each band.

    For a difference d of two cepstra, PCD = d' K W K d (Kinoshita, Osanai & Clermont 2018,
    equation 1): twice the band's mean squared difference in group delay.

    Parameters
    ----------
    cube
        Any slice of a cube. A token is one repeat of a vowel, averaged over its contexts.
    bands
        A band set; see `band_set`.
    known, questioned
        Labels that pick one session and one channel for each side. They may also narrow the
        speakers (by label, or by a fact such as sex), the repeats and the contexts.
    same_session
        Allow both sides to come from one session. A token never meets itself, or its own copy on
        another channel: those cells are NaN.
    context_weights
        Average a vowel's contexts with ``equal`` weight, or by their numbers of ``tokens``.
    basis, scale
        The form of W; see `pcdcube.bands.band_matrices`.

    Returns
    -------
    float32 `pcd` over (vowel, band, known_speaker, known_repeat, questioned_speaker,
    questioned_repeat), NaN where either token is missing.

    Examples
    --------
    >>> import pcdcube as pc
    >>> d = pc.pcd(pc.simulate_cube(20), "1900-2400,full",
    ...            known={"session": "1", "channel": "mic"},
    ...            questioned={"session": "2", "channel": "phone"})
    >>> d.shape
    (5, 2, 20, 2, 20, 2)
    """
    require_form(basis, scale)
    sides = select_sides(cube, known, questioned, same_session=same_session)
    rate = sides.known.attrs["sample_rate"]
    edges = band_set(bands, rate, sides.known.vowel.values)
    coefs = sides.known.coef.values
    form = {"sample_rate": rate, "coefs": coefs, "basis": basis, "scale": scale}
    plan = Plan(_tokens(sides, context_weights), edges.band_lo.values, edges.band_hi.values, form)
    shape = [side.sizes[dim] for side in sides[:2] for dim in ("speaker", "repeat")]
    data = joined_on_threads(_distance_cube(plan, shape))
    dims = ("vowel", "band", *TRIAL_DIMS)
    coords = dict(edges.coords.variables)
    for name, labels in trial_coords(sides).items():
        chunks = {dim: data.chunks[dims.index(str(dim))] for dim in labels.dims}
        coords[name] = labels.chunk(chunks) if labels.chunks else labels
    result = xr.DataArray(data, coords, dims, "pcd")
    result = drop_selected(result, cube)
    _layer(result.data).pcd_plan = plan
    settings = {"context_weights": context_weights, "basis": basis, "scale": scale}
    return stamp_array(result, "pcd", sides.known.attrs, **sides.attrs, **settings)


@dataclass(frozen=True)
class Tokens:
    """One vowel's index-weighted, centred cepstra as (coef, token), and their greatest length."""

    known: np.ndarray
    questioned: np.ndarray
    radius: float
    #: The rows and columns at which a token would meet itself.
    copies: tuple[np.ndarray, np.ndarray]

    def take(self, rows: np.ndarray, columns: np.ndarray) -> "Tokens":
        """Keep these known and questioned tokens, in this order."""
        at_row = _positions(rows, self.known.shape[1])[self.copies[0]]
        at_column = _positions(columns, self.questioned.shape[1])[self.copies[1]]
        kept = (at_row >= 0) & (at_column >= 0)
        copies = (at_row[kept], at_column[kept])
        return Tokens(
            self.known.take(rows, 1), self.questioned.take(columns, 1), self.radius, copies
        )

    def fill(self, axes: np.ndarray, rows: slice, columns: slice, out: np.ndarray) -> None:
        """Write the distances of these rows and columns into `out` (band, row, column)."""
        distances(self.known, self.questioned, self.radius, axes, rows.start, columns.start, out)
        blank_copies(out, self.copies, rows, columns)


@dataclass(frozen=True)
class Plan:
    """What a lazy PCD cube is made from. A reduction can work from this, and never store a PCD."""

    #: One `Tokens` for each vowel.
    tokens: da.Array
    lo: np.ndarray
    hi: np.ndarray
    form: dict[str, Any]

    def axes(self, bands_per_chunk: int) -> da.Array:
        """Factor the bands' matrices: (vowel or 1, band, axis, coef)."""
        chunks = (1, min(bands_per_chunk, _MOST_BANDS_PER_CHUNK))
        edges = da.from_array(np.stack(np.atleast_2d(self.lo, self.hi), -1), (*chunks, 2))
        sizes = dict.fromkeys("ak", len(self.form["coefs"]))
        options = {"new_axes": sizes, "concatenate": True, "meta": np.empty((0,) * 4)}
        return da.blockwise(_axes, "vbak", edges, "vbe", form=self.form, **options)


def plan_of(scores: xr.DataArray) -> Plan | None:
    """Return the plan behind `scores`, if their values are still exactly what `pcd` returned."""
    if not isinstance(scores.data, da.Array) or scores.dims[-4:] != TRIAL_DIMS:
        return None
    return getattr(_layer(scores.data), "pcd_plan", None)


def _layer(array: da.Array) -> Any:
    """Any slice or sum of a Dask array has a new top layer, so a mark on it cannot go stale."""
    return array.dask.layers[array.name]


def _tokens(sides: Sides, context_weights: ContextWeights) -> da.Array:
    known, questioned = (vowel_means(s, context_weights).data.rechunk({4: 1}) for s in sides[:2])
    return da.blockwise(
        _centred_tokens,
        "v",
        *(known, "sorcvk", questioned, "SORCvk"),
        coefs=sides.known.coef.values,
        copies=own_copies(sides),
        concatenate=True,
        align_arrays=False,
        meta=np.empty(0, object),
    )


def _centred_tokens(
    known: np.ndarray, questioned: np.ndarray, coefs: np.ndarray, copies: Any
) -> np.ndarray:
    parts = [side.reshape(-1, len(coefs)) for side in (known, questioned)]
    tokens = np.concatenate(parts) * coefs
    # Unlike a mean, the midrange is the same to the last bit in any order of speakers.
    tokens -= (np.fmin.reduce(tokens) + np.fmax.reduce(tokens)) / 2
    radius = math.sqrt(np.fmax.reduce(np.einsum("tk,tk->t", tokens, tokens), initial=0))
    known, questioned = (side.T.copy() for side in np.split(tokens, [len(parts[0])]))
    return np.array([Tokens(known, questioned, radius, copies)])


def _positions(kept: np.ndarray, count: int) -> np.ndarray:
    positions = np.full(count, -1)
    positions[kept] = np.arange(len(kept))
    return positions


def _axes(edges: np.ndarray, form: dict[str, Any]) -> np.ndarray:
    weighted = band_matrices(edges[..., 0], edges[..., 1], **form)
    return factor(weighted / np.outer(form["coefs"], form["coefs"]))


def _distance_cube(plan: Plan, shape: list[int]) -> da.Array:
    slice_bytes = 4 * math.prod(shape)
    total = slice_bytes * len(plan.tokens) * plan.lo.shape[-1]
    largest = parse_bytes(dask.config.get("array.chunk-size"))
    chunk_bytes = min(largest, max(_SMALLEST_CHUNK_BYTES, total // _MOST_CHUNKS))
    speakers = da.arange(shape[0], chunks=max(1, shape[0] * chunk_bytes // slice_bytes))
    axes = plan.axes(max(1, chunk_bytes // slice_bytes))
    return da.blockwise(
        _distance_block,
        "vbsrSR",
        *(plan.tokens, "v", axes, "vbak", speakers, "s"),
        shape=tuple(shape),
        new_axes=dict(zip("rSR", shape[1:], strict=True)),
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * 6, np.float32),
    )


def _distance_block(
    tokens: np.ndarray, axes: np.ndarray, speakers: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    rows = slice(speakers[0] * shape[1], (speakers[-1] + 1) * shape[1])
    columns = slice(0, shape[2] * shape[3])
    out = np.empty((axes.shape[1], rows.stop - rows.start, columns.stop), np.float32)
    tokens[0].fill(contiguous(axes[0], float), rows, columns, out)
    return out.reshape(1, len(out), len(speakers), *shape[1:])
