"""One side of a case, screened and pooled as a system's samples were."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from pcdcube.corpus.case_input import analyse_sample
from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.system.likeness import Standing
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.kinds import CEPSTRA, FEATURE_KINDS, feature_cells, require_variables
from pcdcube.features.pooling import Samples, SamplesByKind, pool, token_mean
from pcdcube.features.population import SIDES, Side
from pcdcube.schema.cube import as_cube
from pcdcube.schema.quality import sample_quality
from pcdcube.schema.recordings import excluded_tokens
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
    #: The tokens that are kept, pooled. No vowel counts for more than any validated sample had.
    pooled: SamplesByKind
    #: (vowel,): the tokens that are kept, and those that were set aside as not being the vowel.
    tokens: np.ndarray
    set_aside: np.ndarray
    #: The tokens that the analysis excluded.
    excluded: int
    #: The measures of `sample_quality`.
    quality: dict[str, float]
    standing: Standing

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
        given = {kind: _cells(cube, kind) for kind in {CEPSTRA, *system.kinds}}
        kept = system.token_screen.kept(given[CEPSTRA].cells, given[CEPSTRA].tokens)
        contexts = cube.indexes["context"].get_indexer(system.dataset.context.values)
        pooled = {
            kind: _pooled(own.cells, own.tokens * (kept > 0), contexts, system.most_tokens[side])
            for kind, own in given.items()
        }
        tokens, offered = (
            n.sum(axis=(0, 1, 2, 4)).astype(np.int64) for n in (kept, given[CEPSTRA].tokens)
        )
        return cls(
            cube,
            side,
            name,
            digest,
            pooled,
            tokens,
            offered - tokens,
            excluded_tokens(whole),
            sample_quality(cube),
            system.likeness.standing(pooled[CEPSTRA], side),
        )

    @property
    def provenance(self) -> dict[str, str]:
        """The attributes by which a case names this sample."""
        facts = {"sample": self.name, "digest": self.digest}
        return {f"{SIDES[self.side]}_{name}": value for name, value in facts.items() if value}

    @property
    def title(self) -> str:
        return f"The {SIDES[self.side]} sample ({self.name})"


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
    filled = cube.n_tokens.variable > 0
    if not filled.any():
        raise PcdcubeError(f"There is no token of the vowels {listing(vowels)} in {name}.")
    for dim in ("speaker", "channel"):
        cube = cube.isel({dim: filled.any([d for d in filled.dims if d != dim]).values})
        if cube.sizes[dim] > 1:
            raise PcdcubeError(
                f"A sample is one speaker on one channel, but {name} has the {dim}s "
                f"{listing(cube[dim].values)}. Keep the rows of one."
            )
    return cube


def _cells(cube: xr.Dataset, kind: str) -> Side:
    table = feature_cells(cube, kind)
    return Side.of(table.cells.values, table.tokens.values, session=0)


def _pooled(
    cells: np.ndarray, tokens: np.ndarray, contexts: np.ndarray, most: np.ndarray
) -> Samples:
    """Pool sessions and repeats as if they were one, which credits them with no more certainty.

    `contexts` has the position of each of the system's contexts, or -1 if the sample lacks it.
    """
    cells = np.moveaxis(cells.reshape(-1, *cells.shape[-3:]), 0, 2)
    tokens = np.moveaxis(tokens.reshape(-1, *tokens.shape[-2:]), 0, 2)
    pooled = pool(token_mean(cells, tokens)[None], tokens.sum(axis=-1)[None], contexts)
    return Samples(pooled.means, pooled.contexts * (contexts >= 0), np.minimum(pooled.tokens, most))
