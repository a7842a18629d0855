"""The commands that make a cube: manifest, build and import."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pcdcube as pc
from pcdcube.cli.options import THREADS, Compute, Json, Output, Overwrite
from pcdcube.cli.runtime import computing, print_summary
from pcdcube.corpus.cells.settings import Analysis
from pcdcube.errors import listing


@Parameter(name="*", group="Labels")
@dataclass(frozen=True, kw_only=True)
class Labelling:
    """What both build and import do with labels.

    Parameters
    ----------
    vowels
        The vowels to keep, as in IY,EH, or a preset: arpabet, ipa or sampa.
    label_map
        The vowel of each label, as in iː=i,ɪ=i, or a table with the columns label and vowel.
    speakers
        A table of facts about speakers, such as sex and age.
    number_sessions
        Number each speaker's sessions 1, 2, ... and keep their names in the store.
    """

    vowels: str | None = None
    label_map: str | None = None
    speakers: Path | None = None
    number_sessions: bool = False


_AS_GIVEN = Labelling()
_USUAL_ANALYSIS = Analysis()


def manifest(
    folder: Path,
    pattern: str,
    output: Annotated[Path | None, Output] = None,
    *,
    overwrite: Annotated[bool, Parameter(help="Replace the manifest.")] = False,
    as_json: Json = False,
) -> None:
    """Draft a manifest from a folder of recordings and the label files beside them.

    Example: pcdcube manifest corpus "{speaker}/{session}_{repeat}.wav"

    Parameters
    ----------
    folder
        The folder that holds the recordings.
    pattern
        Their paths within it. Each {name} becomes a column; a star skips part of a name.
    output
        The CSV or xlsx file to write. The default is manifest.csv in the folder.
    """
    output = output or folder / "manifest.csv"
    table = pc.draft_manifest(folder, pattern, output, overwrite=overwrite)
    labelled = int((table["labels"] != "").sum()) if "labels" in table else 0
    named = table.columns.difference(["file", "labels"], sort=False)
    found = {name: table[name].unique().tolist() for name in named}
    summary = {
        "manifest": str(output),
        "recordings": len(table),
        "with_label_files": labelled,
        "speakers": table["speaker"].nunique(),
        "columns": found,
        "not_matching": table.attrs["skipped"],
    }
    if not as_json:
        # A few labels of each column show at once whether the pattern cut the names as meant.
        summary["columns"] = {name: listing(labels, 4) for name, labels in found.items()}
        summary["not_matching"] = listing(table.attrs["skipped"], 3) or None
    print_summary(summary, as_json=as_json)


def build(
    manifest: Path,
    cube: str,
    *,
    labelling: Labelling = _AS_GIVEN,
    tier: str | None = None,
    analysis: Annotated[Analysis, Parameter(name="*", group="Analysis")] = _USUAL_ANALYSIS,
    simulate: list[str] | None = None,
    seed: int = 0,
    candidates: bool = False,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Analyse the recordings of a manifest into a cube of LP cepstra.

    Example: pcdcube build corpus/manifest.csv cube.zarr --vowels IY,EH --simulate gsm

    Parameters
    ----------
    manifest
        A table with the columns file and speaker, and either vowel, start and end, or labels.
    cube
        The store to write.
    tier
        The name or number of the tier of phones, for rows that do not choose one.
    simulate
        Add simulated channels: telephone, g711, ulaw, gsm, amr, opus, mp3 or noise:SNR; and, drawn
        for each session, handset, room, coloured or all three as field. Join steps with +, and
        channels with commas.
    seed
        The seed of simulated noise, handsets and rooms.
    candidates
        Also keep four steady frames of each cell, for frame selection.
    """
    options = asdict(labelling) | asdict(analysis)
    options["simulate"] = simulate or ()
    make = partial(pc.build, manifest, tier=tier, seed=seed, candidates=candidates, **options)
    _save(make, manifest, cube, where, overwrite=overwrite, as_json=as_json)


def import_table(
    table: Path,
    cube: str,
    *,
    sample_rate: int,
    frame_length: float | None = None,
    frame_step: float | None = None,
    pre_emphasis: float | None = None,
    window: str | None = None,
    synthetic: bool = False,
    simulated_channels: str = "",
    labelling: Labelling = _AS_GIVEN,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Read a table of ready LP cepstra, by token or by cell, into a cube.

    Example: pcdcube import cepstra.csv cube.zarr --sample-rate 8000

    Parameters
    ----------
    table
        A table with the columns speaker, vowel and c1, c2, ..., and any other labels.
    cube
        The store to write.
    sample_rate
        The rate in Hz at which the cepstra were computed.
    frame_length
        The frame length of that analysis in seconds, if known.
    frame_step
        Its frame step in seconds, if known.
    pre_emphasis
        Its pre-emphasis coefficient, if known.
    window
        Its window, such as hamming, if known.
    synthetic
        Mark the data as not real speech, so that reports say so.
    simulated_channels
        Mark these channels as made from another's audio, as in gsm,amr.
    """
    make = partial(
        pc.import_table,
        table,
        **asdict(labelling),
        sample_rate=sample_rate,
        frame_length=frame_length,
        frame_step=frame_step,
        pre_emphasis=pre_emphasis,
        window=window,
        synthetic=synthetic,
        simulated_channels=simulated_channels,
    )
    _save(make, table, cube, where, overwrite=overwrite, as_json=as_json)


def _save(
    make: Callable[[], Any],
    source: Path,
    cube: str,
    where: Compute,
    *,
    overwrite: bool,
    as_json: bool,
) -> None:
    from pcdcube.store.targets import check_output

    check_output(cube, overwrite=overwrite, inputs=[source])
    with computing(where):
        pc.save(make(), cube, overwrite=overwrite, inputs=[source])
        summary = _summary(cube, as_json=as_json)
    print_summary(summary, as_json=as_json)


def _summary(path: str, *, as_json: bool) -> dict[str, Any]:
    """Say what went into a new cube, what is missing from it, and what was left out."""
    from pcdcube.schema.quality import quality_summary
    from pcdcube.store.side_tables import side_table

    cube = pc.open_cube(path)
    described = pc.info(cube)
    unmatched = dict(side_table(cube, "unmatched_labels").to_numpy())
    summary = {
        "cube": path,
        "speakers": cube.sizes["speaker"],
        **{f"{dim}s": described["labels"][dim] for dim in ("session", "channel", "vowel")},
        "repeats": cube.sizes["repeat"],
        "contexts": cube.sizes["context"],
        **{name: described[name] for name in ("tokens", "filled_cells", "speaker_facts")},
        "speakers_without": {what: len(who) for what, who in described["speakers_without"].items()},
        "excluded": described["excluded"],
        "quality": quality_summary(cube) or None,
        "dropped_frames": int(sum(side_table(cube, "sources").get("dropped_frames", []))),
        "unmatched_labels": unmatched,
    }
    if not as_json:
        counted = listing((f"{label} ({count})" for label, count in unmatched.items()), 40)
        summary["unmatched_labels"] = counted or None
    marks = ("simulated_channels", "synthetic")
    return summary | {name: cube.attrs[name] for name in marks if name in cube.attrs}
