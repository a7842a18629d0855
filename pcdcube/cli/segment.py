"""The command that exports automatic segments."""

import shlex
from pathlib import Path

from pcdcube.cli.options import THREADS, Compute, Json
from pcdcube.cli.runtime import computing, print_summary


def segment(
    manifest: Path,
    folder: Path,
    *,
    keep_mismatches: bool = False,
    where: Compute = THREADS,
    as_json: Json = False,
) -> None:
    """Find the vowels of untimed recordings, and export TextGrids to check in Praat.

    Example: pcdcube segment corpus/manifest.csv checked

    Parameters
    ----------
    manifest
        A table whose rows give a file, a speaker and, in the column vowel, its vowels in order.
    folder
        A new folder, for the TextGrids and a manifest that reads them back.
    keep_mismatches
        Where a recording has more or fewer vowels than its row, label them ? and go on.
    """
    from pcdcube.corpus.recordings.segment_export import export_segments

    with computing(where):
        done = export_segments(manifest, folder, keep_mismatches=keep_mismatches)
    build = ["pcdcube", "build", str(done.manifest), "cube.zarr"]
    summary = done._asdict() | {"manifest": str(done.manifest), "next": shlex.join(build)}
    print_summary(summary, as_json=as_json)
