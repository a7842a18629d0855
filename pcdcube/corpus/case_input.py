"""One side of a case, analysed exactly as a reference cube was."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from pcdcube.corpus.annotation.vowels import VowelChoice
from pcdcube.corpus.cells.settings import Analysis
from pcdcube.corpus.lpcc_table import holds_cepstra, table_cube
from pcdcube.corpus.recordings.build import manifest_cube
from pcdcube.corpus.recordings.manifest import manifest_of, read_manifest
from pcdcube.corpus.recordings.measure import TokenAnalyser
from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.settings import SETTINGS, require_same_settings
from pcdcube.tables.workbook import is_workbook

#: The speaker of a sample that names none.
SAMPLE_SPEAKER = "sample"


def analyse_sample(
    path: str | Path,
    attrs: Mapping[Any, Any],
    vowels: Sequence[str],
    *,
    tier: str | None = None,
    track: str | int | None = None,
) -> xr.Dataset:
    """Turn a manifest, an LPCC table, or a recording with its label file beside it, into a cube.

    The settings, label mapping and duration limits are those in `attrs`, which a system inherits
    from its cube. The result is in memory, with its side tables, and holds those of `vowels` that
    the sample has. Its sessions are numbered. `tier` chooses in label files, and `track` in a lone
    recording.

    Examples
    --------
    >>> _ = Path("t.csv").write_text("vowel,c1,c2\\na,1,0\\nu,2,1\\n")
    >>> analyse_sample("t.csv", {"sample_rate": 8000, "order": 2}, ["a", "i"]).vowel.item()
    'a'
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise PcdcubeError(f"{path} is not a file. Give a manifest, an LPCC table or a recording.")
    choice = VowelChoice.parse(list(vowels), json.loads(attrs.get("label_map", "{}")))
    is_table = is_workbook(path) or path.suffix.lower() in (".csv", ".tsv", ".tab", ".txt")
    if is_table and holds_cepstra(path):
        settings = {name: attrs[name] for name in SETTINGS if name in attrs}
        cube = table_cube(path, settings, choice, number_sessions=True, sample=SAMPLE_SPEAKER)
    else:
        analyser = TokenAnalyser(_analysis(attrs, path), simulated=(), seed=0, candidates=False)
        if is_table:
            manifest = read_manifest(path, speaker=SAMPLE_SPEAKER)
        else:
            row = pd.DataFrame(
                {"file": path.name, "track": str(track or "")}, pd.Index([1], name="row")
            )
            manifest = manifest_of([row], path, [], speaker=SAMPLE_SPEAKER)
        cube = manifest_cube(
            manifest, analyser, choice, tier=tier, number_sessions=True, each_vowel=False
        )
    require_same_settings(attrs, cube.attrs, f"The reference and {path}")
    return cube.compute()


def _analysis(attrs: Mapping[Any, Any], path: Path) -> Analysis:
    if unknown := [name for name in SETTINGS if name not in attrs]:
        raise PcdcubeError(
            f"Cannot analyse {path} as the reference was, since its {listing(unknown)} are not "
            "known. Give the sample as an LPCC table, or import the reference with those settings."
        )
    names = [field.name for field in fields(Analysis)]
    return Analysis(**{name: attrs[name] for name in names if name in attrs})
