"""The sample coordinates of a merged cube, and the check that no recording serves twice."""

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import SAMPLE_DIMS, label_array
from pcdcube.schema.kinds.cube import SAMPLE_VARIABLES
from pcdcube.schema.recordings import entry_rows, hashes_by_sample
from pcdcube.schema.samples import as_text, blank_like, entries_of, sample_coord
from pcdcube.store.side_tables import side_table


def merged_sample_coords(
    cubes: dict[str, xr.Dataset], labels: dict[str, pd.Index]
) -> dict[str, xr.Variable]:
    """Spread each sample coordinate over `labels`, blank where no cube has it."""
    merged = {}
    for name in SAMPLE_VARIABLES:
        found = (sample_coord(cube, name) for cube in cubes.values())
        if coords := [coord for coord in found if coord is not None]:
            merged[name] = _spread(coords, labels)
    return merged


def _spread(coords: list[xr.DataArray], labels: dict[str, pd.Index]) -> xr.Variable:
    first = coords[0]
    shape = (*(len(labels[dim]) for dim in SAMPLE_DIMS), *first.shape[len(SAMPLE_DIMS) :])
    dtype = first.dtype if first.dtype.kind in "biuf" else np.dtype(object)
    layers = np.full((len(coords), *shape), blank_like(dtype), dtype)
    for layer, coord in zip(layers, coords, strict=True):
        places = [labels[dim].get_indexer(label_array(coord[dim].values)) for dim in SAMPLE_DIMS]
        values = coord.values if dtype.kind == "O" else coord.fillna(blank_like(dtype)).values
        layer[np.ix_(*places)] = values
    return xr.Variable(first.dims, _combined(layers))


def _combined(layers: np.ndarray) -> np.ndarray:
    """Reduce over the cubes, several of which may hold parts of one sample.

    Text keeps every entry, and a count its largest value. A measurement on which the cubes
    disagree is no longer known.
    """
    if layers.dtype == object:
        samples = layers.reshape(len(layers), -1).T
        texts = (as_text(entry for text in own for entry in entries_of(text)) for own in samples)
        return label_array(texts).reshape(layers.shape[1:])
    if layers.dtype.kind != "f":
        return layers.max(axis=0)
    most = np.fmax.reduce(layers)
    return np.where(most == np.fmin.reduce(layers), most, np.nan)


def refuse_reused_recordings(cubes: dict[str, xr.Dataset]) -> None:
    """Refuse one recording as two sessions of a speaker, or the same tokens as two speakers.

    Either would give a distance of 0. A conversation may well hold two speakers' own tokens.
    """
    found = [uses for name, cube in cubes.items() if (uses := _uses(name, cube)) is not None]
    if len(found) < 2:
        return
    uses = pd.concat(found, ignore_index=True)
    pairs = uses.merge(uses, on="content_hash").query("build_x != build_y")
    other_tokens = (pairs.frames_x - pairs.frames_y).abs() > 0  # not so if either is unknown
    other_session = pairs.session_x != pairs.session_y
    reused = pairs[np.where(pairs.speaker_x == pairs.speaker_y, other_session, ~other_tokens)]
    if len(reused):
        rows = uses[uses.content_hash == reused.content_hash.iloc[0]]
        places = listing(
            f"speaker {use.speaker} (session {use.session}) of {use.cube}"
            for use in rows.drop_duplicates(["speaker", "session"]).itertuples()
        )
        raise PcdcubeError(
            f"One recording is used twice, for {places}. A duplicate gives a distance of 0 and a "
            "false likelihood ratio: leave one of them out. If it is a conversation, merge the "
            "cubes as they were built, and mask them afterwards."
        )


def _uses(name: str, cube: xr.Dataset) -> pd.DataFrame | None:
    """List each recording's speakers and sessions, with the frames used where those are known."""
    if (hashes := hashes_by_sample(cube)) is None:
        return None
    keys = ["content_hash", "speaker", "session"]
    uses = entry_rows(hashes).rename(columns={"entry": "content_hash"})[keys].drop_duplicates()
    sources = side_table(cube, "sources").reindex(columns=[*keys, "frames"]).drop_duplicates()
    uses = uses.astype(object).merge(sources.astype(dict.fromkeys(keys, object)), how="left")
    return uses[uses.frames != 0].assign(cube=name, build=cube.attrs.get("source_digest", name))
