"""One side of a case, pooled as a system's samples were."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from pcdcube.corpus.case_input import analyse_sample
from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.system.screen import fingerprints
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.kinds import FEATURE_KINDS, feature_cells, require_variables
from pcdcube.features.pooling import SamplesByKind, pool, token_mean, usable_tokens
from pcdcube.features.population import SIDES, Side
from pcdcube.schema.cube import as_cube
from pcdcube.schema.recordings import excluded_tokens, recording_hashes
from pcdcube.schema.settings import require_same_settings

SampleInput = str | os.PathLike[str] | xr.Dataset


@dataclass(frozen=True)
class CaseSample:
    """A cube of one speaker on one channel, with the vowels of the system."""

    cube: xr.Dataset
    #: KNOWN or QUESTIONED.
    side: int
    name: str
    #: One SHA-256 over its files; blank for a cube, which may be any part of its files.
    digest: str
    #: By kind, `cells` and `tokens` over (vowel, context), with the system's contexts first.
    tables: Mapping[str, xr.Dataset]
    pooled: SamplesByKind
    #: The hashes of its recordings, and how many of its tokens the analysis excluded.
    hashes: frozenset[str]
    excluded: int

    @classmethod
    def load(
        cls,
        source: SampleInput,
        side: int,
        system: LoadedSystem,
        tier: str | None = None,
        track: str | None = None,
    ) -> "CaseSample":
        if isinstance(source, xr.Dataset):
            whole, name, digest = source, f"the {SIDES[side]} cube", ""
        else:
            settings, vowels = system.dataset.attrs, system.dataset.vowel.values.tolist()
            whole = analyse_sample(Path(source), settings, vowels, tier=tier, track=track)
            name, digest = Path(source).name, whole.attrs["source_digest"]
        whole = _needed_part(system, as_cube(whole), name).compute()
        cube = _one_sample(whole, system.dataset.vowel.values, name)
        contexts = system.dataset.context.values.tolist()
        tables = {kind: _table(cube, kind, contexts) for kind in system.kinds}
        pooled = {
            kind: pool(
                table.cells.values[None], table.tokens.values[None], np.arange(len(contexts))
            )
            for kind, table in tables.items()
        }
        hashes, excluded = recording_hashes(whole), excluded_tokens(whole)
        return cls(cube, side, name, digest, tables, pooled, hashes, excluded)

    @property
    def provenance(self) -> dict[str, str]:
        """The attributes by which a case names this sample."""
        facts = {"sample": self.name, "digest": self.digest}
        return {f"{SIDES[self.side]}_{name}": value for name, value in facts.items() if value}

    @property
    def title(self) -> str:
        return f"The {SIDES[self.side]} sample ({self.name})"

    @cached_property
    def tokens(self) -> np.ndarray:
        """The usable tokens of each vowel."""
        return usable_tokens(self.pooled)[0].astype(np.int64)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        return fingerprints(self.cube)

    def as_validated(self, system: LoadedSystem) -> SamplesByKind:
        """Credit a vowel with no more tokens than any validated sample had."""
        most = system.most_tokens[self.side]
        return {
            kind: own._replace(tokens=np.minimum(own.tokens, most))
            for kind, own in self.pooled.items()
        }


def _needed_part(system: LoadedSystem, cube: xr.Dataset, name: str) -> xr.Dataset:
    """Keep the variables and coefficients that the system reads, or refuse a cube without them."""
    require_same_settings(system.dataset.attrs, cube.attrs, f"The system's recordings and {name}")
    if "frame_selection" in cube.attrs:
        raise PcdcubeError(f"The frames of {name} were selected. Give the cube that it came from.")
    coefs = system.dataset.coef.values
    if absent := sorted(set(coefs) - set(cube.coef.values)):
        raise PcdcubeError(f"The system needs the coefficients {listing(absent)} of {name}.")
    needed = ["lpcc", "n_tokens", "n_frames"]  # the checks read these
    for kind in system.kinds:
        require_variables(cube, kind, name)
        needed += FEATURE_KINDS[kind].variables
    return cube[list(dict.fromkeys(needed))].sel(coef=coefs)


def _one_sample(cube: xr.Dataset, vowels: np.ndarray, name: str) -> xr.Dataset:
    """Give a cube the system's vowels, and refuse it unless it is one speaker on one channel."""
    cube = cube.reindex(vowel=vowels, fill_value={"n_tokens": 0, "n_frames": 0})
    filled = cube.n_tokens > 0
    if not filled.any():
        raise PcdcubeError(f"{name} has no token of the vowels {listing(vowels)}.")
    for dim in ("speaker", "channel"):
        cube = cube.isel({dim: filled.any([d for d in filled.dims if d != dim]).values})
        if cube.sizes[dim] > 1:
            raise PcdcubeError(
                f"A sample is one speaker on one channel, but {name} has the {dim}s "
                f"{listing(cube[dim].values)}. Keep the rows of one."
            )
    return cube


def _table(cube: xr.Dataset, kind: str, modelled: list[str]) -> xr.Dataset:
    """Pool sessions and repeats as if they were one, which credits them with no more certainty."""
    contexts = list(dict.fromkeys([*modelled, *cube.context.values.tolist()]))
    table = feature_cells(cube, kind).reindex(context=contexts, fill_value={"tokens": 0})
    dims = ("vowel", "context")
    table = table.stack(take=("speaker", "session", "repeat")).transpose(*dims, "take", "feature")
    filled = Side.of(table.cells.values, table.tokens.values, session=0)
    variables = {
        "cells": ((*dims, "feature"), token_mean(filled.cells, filled.tokens)),
        "tokens": (dims, filled.tokens.sum(axis=-1)),
    }
    return xr.Dataset(variables, {"context": contexts})
