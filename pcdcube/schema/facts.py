"""The names that a user's fact about speakers cannot have, since a result has its own."""

from collections.abc import Iterable

import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import speaker_facts
from pcdcube.schema.kinds import cube
from pcdcube.schema.settings import SETTINGS, TABLE_SETTINGS

#: A fact so named would meet a variable of the cube, of a result that keeps facts (BLCCs,
#: formants, a system), or a column that `export` adds.
RESERVED_NAMES = frozenset(
    {*cube.VARIABLES, *SETTINGS, *TABLE_SETTINGS, "synthetic", "simulated"}
    | {"band", "band_lo", "band_hi", "band_centre", "blcc", "term", "formant", "formant_frequency"}
    | {"fold", "side", "threshold"}
)


def require_free_names(source: xr.Dataset, taken: Iterable[object]) -> None:
    """Refuse a cube with a speaker fact that a result's variable or dimension would replace."""
    if clashes := sorted(set(speaker_facts(source)).intersection(taken)):
        raise PcdcubeError(
            f"The cube has the speaker fact {listing(clashes)}, and this result has a variable "
            f'of that name. Rename the fact, as in cube.rename({clashes[0]}="my_{clashes[0]}").'
        )
