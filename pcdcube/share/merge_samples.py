"""The sample coordinates of a merged cube, and the check that no recording serves twice."""

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import SAMPLE_DIMS
from pcdcube.schema.kinds.cube import SAMPLE_VARIABLES
from pcdcube.schema.recordings import EXCLUDED, count_by_sample, entry_rows, hashes_by_sample
from pcdcube.schema.samples import blank_like, combined, sample_coord
from pcdcube.store.side_tables import side_table


def merged_sample_coords(
    cubes: dict[str, xr.Dataset], merged: xr.Dataset
) -> dict[str, xr.Variable]:
    """Spread each sample coordinate over the labels of `merged`, blank where no cube has it."""
    coords = {}
    for name in SAMPLE_VARIABLES:
        found = (sample_coord(cube, name) for cube in cubes.values())
        if parts := [_spread(coord, merged) for coord in found if coord is not None]:
            coords[name] = combined(xr.Variable.concat(parts, "cube"), "cube")
    if EXCLUDED in coords:  # two builds may each have excluded other tokens of one sample
        listed = count_by_sample(merged, side_table(merged, "exclusions"))
        coords[EXCLUDED] = coords[EXCLUDED].clip(min=listed)
    return coords


def _spread(coord: xr.DataArray, merged: xr.Dataset) -> xr.Variable:
    if coord.name == EXCLUDED:  # reindexing makes floats of counts
        coord = coord.fillna(0).astype(np.int32)
    elif coord.dtype.kind not in "biuf":
        coord = coord.astype(object)
    labels = {dim: merged.indexes[dim] for dim in SAMPLE_DIMS}
    return (
        coord.reset_coords(drop=True).reindex(labels, fill_value=blank_like(coord.dtype)).variable
    )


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
