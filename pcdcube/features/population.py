"""A cube as the plain arrays that feature models learn from and score."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import xarray as xr
from dask.delayed import Delayed, delayed

from pcdcube.analysis.sides import Sides, select
from pcdcube.bands import Bands, band_set
from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.features.blcc import band_axes
from pcdcube.labels import Selection, parse_selection
from pcdcube.schema.dimensions import label_array

Features = Literal["cepstra", "formants"]

SIDES = ("known", "questioned")
#: The dimensions of which a side has one label.
SIDE_DIMS = ("session", "channel")

#: Contexts with an effect of their own; rarer ones count as an average context.
MAX_CONTEXTS = 100

#: A sample with this many tokens of a vowel is half as good as a very long one.
HALF_RELIABLE = 3.0

_CELLS = ("speaker", "session", "repeat", "vowel", "context")


class Samples(NamedTuple):
    """Samples of speech, each summarised vowel by vowel. Absent vowels hold zeros."""

    #: (..., vowel, feature): the mean of the tokens.
    means: np.ndarray
    #: (..., vowel, context): the fraction of the tokens in each modelled context.
    contexts: np.ndarray
    #: (..., vowel)
    tokens: np.ndarray

    @property
    def reliability(self) -> np.ndarray:
        """(..., vowel): from 0 for no token towards 1 for very many."""
        return self.tokens / (self.tokens + HALF_RELIABLE)

    def take(self, index: Any) -> "Samples":
        return Samples(self.means[index], self.contexts[index], self.tokens[index])


class Side(NamedTuple):
    """Every session on one side's channel. Empty cells hold zeros."""

    #: (speaker, session, repeat, vowel, context, feature)
    cells: np.ndarray
    #: (speaker, session, repeat, vowel, context)
    tokens: np.ndarray
    #: The session whose samples are compared.
    session: int

    @classmethod
    def of(cls, cells: np.ndarray, tokens: np.ndarray, session: int) -> "Side":
        """Take cells as a cube holds them. One that lacks any feature counts as empty."""
        filled = np.isfinite(cells).all(axis=-1) & (tokens > 0)
        return cls(np.where(filled[..., None], cells, 0), np.where(filled, tokens, 0), session)

    def speakers(self, index: np.ndarray) -> "Side":
        return Side(self.cells[index], self.tokens[index], self.session)


class Population(NamedTuple):
    """Both sides of a comparison, on the same labels."""

    known: Side
    questioned: Side
    #: The fold of each speaker.
    folds: np.ndarray
    #: The positions of the modelled contexts.
    contexts: np.ndarray

    @classmethod
    def of(cls, known: Side, questioned: Side, folds: np.ndarray) -> "Population":
        tokens = sum(side.tokens.sum(axis=(0, 1, 2, 3)) for side in (known, questioned))
        commonest = np.argsort(-np.asarray(tokens), kind="stable")[:MAX_CONTEXTS]
        return cls(known, questioned, folds, np.sort(commonest))

    @property
    def same_session(self) -> bool:
        return self.known.session == self.questioned.session

    @property
    def sample_speakers(self) -> np.ndarray:
        """The speaker of each `compared` sample."""
        return np.repeat(np.arange(len(self.folds)), self.known.tokens.shape[2])

    def compared(self) -> list[Samples]:
        """Return the known and the questioned samples, over (speaker, repeat) as one axis."""
        sides = [
            summarise(cells[:, session], tokens[:, session], self.contexts)
            for cells, tokens, session in (self.known, self.questioned)
        ]
        return [Samples(*map(np.concatenate, samples)) for samples in sides]

    def speakers(self, index: np.ndarray) -> "Population":
        sides = (self.known.speakers(index), self.questioned.speakers(index))
        return Population(*sides, self.folds[index], self.contexts)


def refuse_copies(population: Population, labels: np.ndarray) -> None:
    """Refuse a sample that is on both sides. `labels` names the speakers."""
    owners: list[dict[bytes, str]] = []
    for samples in population.compared():
        places = np.nonzero(samples.tokens)
        names = labels[population.sample_speakers[places[0]]]
        owners.append(dict(zip(map(bytes, samples.means[places]), names, strict=True)))
    if copies := sorted({(owners[0][key], owners[1][key]) for key in owners[0].keys() & owners[1]}):
        raise PcdcubeError(
            "The same tokens are on both sides, which would make results look better than they "
            f"are: {listing((f'known {a} and questioned {b}' for a, b in copies), 5)}. Remove them."
        )


def summarise(cells: np.ndarray, tokens: np.ndarray, contexts: np.ndarray) -> Samples:
    """Pool cells (..., context, feature) by their tokens, keeping the shares of `contexts`."""
    totals = tokens.sum(axis=-1)
    shares = tokens / np.maximum(totals, 1)[..., None]
    means = (shares[..., None, :] @ cells)[..., 0, :]
    return Samples(means, shares[..., contexts], totals.astype(np.float64))


def feature_cells(cube: xr.Dataset, features: Features) -> xr.Dataset:
    """Return `cells` and `tokens` of a cube with one channel, in the order that `Side` takes.

    Cepstra are weighted by their index, as in the PCD, and formants are taken as logarithms.
    Either way the features have similar variances, which regularisation relies on.
    """
    if features == "formants":
        from pcdcube.analysis.formants import formants

        # A case's sample has no steady frames, so the reference must not use them either.
        hertz = formants(cube, steady=False).rename(formant="feature")
        values = xr.apply_ufunc(np.log, hertz, dask="allowed")
    else:
        values = (cube.lpcc * cube.coef.astype(np.float32)).rename(coef="feature")
    parts = {"cells": values, "tokens": cube.n_tokens}
    result = xr.Dataset({name: part.reset_coords(drop=True) for name, part in parts.items()})
    return result.squeeze("channel", drop=True).transpose(*_CELLS, ...)


class Cells(NamedTuple):
    """Each side's `feature_cells` in every session, lazily and on the same labels."""

    known: xr.Dataset
    questioned: xr.Dataset
    #: The positions of the two compared sessions.
    sessions: tuple[int, ...]

    @classmethod
    def select(
        cls, cube: xr.Dataset, selections: tuple[Selection, ...], sides: Sides, features: Features
    ) -> "Cells":
        """Widen the `selections` that gave `sides` to all sessions."""
        wanted = [parse_selection(selection) for selection in selections]
        for selection in wanted:
            selection.pop("session", None)
        both = (feature_cells(select(cube, selection), features) for selection in wanted)
        first, second = xr.align(*both, join="outer", fill_value={"cells": np.nan, "tokens": 0})
        sessions = first.indexes["session"].get_indexer([s.session.item() for s in sides[:2]])
        return cls(first, second, tuple(sessions.tolist()))

    def population(self, folds: xr.DataArray, vowels: slice = slice(None)) -> Delayed:
        """Return the task that gathers a `Population`, so that it forms on a worker."""
        parts = (side.isel(vowel=vowels) for side in self[:2])
        sides = [
            delayed(Side.of, pure=True)(part.cells.data, part.tokens.data, session)
            for part, session in zip(parts, self.sessions, strict=True)
        ]
        return delayed(Population.of, pure=True)(*sides, folds.sel(speaker=self.known.speaker).data)


def feature_bands(
    cube: xr.Dataset, bands: Bands | None, features: Features
) -> tuple[xr.Dataset, np.ndarray]:
    """Return band coordinates, and the features' axes (vowel, band, axis, feature) in each band."""
    require_choice("features", features, get_args(Features))
    rate, vowels = cube.attrs["sample_rate"], cube.vowel.values.tolist()
    chosen = band_set("full" if bands is None else bands, rate, vowels)
    if features == "cepstra":
        axes = band_axes(chosen.band_lo.values, chosen.band_hi.values, rate, cube.coef.values)
    elif chosen.band.values.tolist() == ["full"]:
        chosen, axes = chosen.assign_coords(band=label_array(["F1-F3"])), np.eye(3)[None]
    else:
        raise PcdcubeError("Formants have no bands. Leave out the bands, or use cepstra.")
    return chosen, np.broadcast_to(axes, (len(vowels), *axes.shape[-3:]))
