"""One side of a case, pooled as a system's samples were."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.system.stored import fingerprints, recordings
from pcdcube.features.population import SIDES, Samples, Side, feature_cells, summarise
from pcdcube.schema.cube import as_cube
from pcdcube.schema.settings import require_same_settings
from pcdcube.store.side_tables import side_table

SampleInput = str | os.PathLike[str] | xr.Dataset


@dataclass(frozen=True)
class CaseSample:
    """A cube of one speaker on one channel, with the vowels of the system."""

    cube: xr.Dataset
    #: 0 for the known sample, 1 for the questioned.
    side: int
    name: str
    #: One SHA-256 over its files; blank for a cube, which may be any part of its files.
    digest: str
    #: `cells` and `tokens` over (vowel, context), with the system's contexts first.
    table: xr.Dataset
    pooled: Samples
    #: The hashes of its recordings, and how many of its tokens the analysis excluded.
    hashes: frozenset[str]
    excluded: int

    @classmethod
    def load(
        cls, source: SampleInput, side: int, system: xr.Dataset, tier: str | None, track: str | None
    ) -> "CaseSample":
        vowels = system.vowel.values.tolist()
        if isinstance(source, xr.Dataset):
            cube, name, digest = source, f"the {SIDES[side]} cube", ""
        else:
            from pcdcube.corpus.case_input import analyse_sample

            cube = analyse_sample(Path(source), system.attrs, vowels, tier=tier, track=track)
            name, digest = Path(source).name, cube.attrs["source_digest"]
        hashes, excluded = recordings(cube)["content_hash"], side_table(cube, "exclusions")
        cube = _fitted_to(system, as_cube(cube), name)
        table, modelled = _table(cube, system), np.arange(system.sizes["context"])
        pooled = summarise(table.cells.values[None], table.tokens.values[None], modelled)
        return cls(cube, side, name, digest, table, pooled, frozenset(hashes), len(excluded))

    @property
    def provenance(self) -> dict[str, str]:
        """The attributes by which a case names this sample."""
        facts = {"sample": self.name, "digest": self.digest}
        return {f"{SIDES[self.side]}_{name}": value for name, value in facts.items() if value}

    @property
    def title(self) -> str:
        return f"The {SIDES[self.side]} sample ({self.name})"

    @property
    def tokens(self) -> np.ndarray:
        """The usable tokens of each vowel."""
        return self.pooled.tokens[0].astype(np.int64)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        return fingerprints(self.cube)

    def as_validated(self, system: xr.Dataset) -> Samples:
        """Credit a vowel with no more tokens than any validated sample had."""
        most = system.most_tokens.isel(side=self.side).values
        return self.pooled._replace(tokens=np.minimum(self.pooled.tokens, most))


def _fitted_to(system: xr.Dataset, cube: xr.Dataset, name: str) -> xr.Dataset:
    """Give a sample the system's vowels and coefficients, or refuse one that cannot have them."""
    require_same_settings(system.attrs, cube.attrs, f"The system's recordings and {name}")
    if "frame_selection" in cube.attrs:
        raise PcdcubeError(f"The frames of {name} were selected. Give the cube that it came from.")
    if absent := sorted(set(system.coef.values) - set(cube.coef.values)):
        raise PcdcubeError(f"The system needs the coefficients {listing(absent)} of {name}.")
    cube = cube[["lpcc", "n_tokens", "n_frames"]].sel(coef=system.coef.values)
    empty = {"lpcc": np.nan, "n_tokens": 0, "n_frames": 0}
    cube = cube.reindex(vowel=system.vowel.values, fill_value=empty).compute()
    filled = cube.n_tokens > 0
    if not filled.any():
        raise PcdcubeError(f"{name} has no token of the vowels {listing(system.vowel.values)}.")
    for dim in ("speaker", "channel"):
        cube = cube.isel({dim: filled.any([d for d in filled.dims if d != dim]).values})
        if cube.sizes[dim] > 1:
            raise PcdcubeError(
                f"A sample is one speaker on one channel, but {name} has the {dim}s "
                f"{listing(cube[dim].values)}. Keep the rows of one."
            )
    return cube


def _table(cube: xr.Dataset, system: xr.Dataset) -> xr.Dataset:
    """Pool sessions and repeats as if they were one, which credits them with no more certainty."""
    modelled = system.context.values.tolist()
    contexts = list(dict.fromkeys([*modelled, *cube.context.values.tolist()]))
    table = feature_cells(cube, system.attrs["features"])
    table = table.reindex(context=contexts, fill_value={"cells": np.nan, "tokens": 0})
    side = Side.of(table.cells.values, table.tokens.values, session=0)
    cells = side.cells.astype(float) * side.tokens[..., None]
    tokens = side.tokens.sum(axis=(1, 2))
    means = cells.sum(axis=(1, 2)) / np.maximum(tokens, 1)[..., None]
    dims = ("vowel", "context")
    parts = {"cells": ((*dims, "feature"), means[0]), "tokens": (dims, tokens[0])}
    return xr.Dataset(parts, {"context": contexts})
