"""A manifest for Hillenbrand, Getty, Clark & Wheeler 1995: python hillenbrand.py h95/ h95.csv"""

import re
import sys
from pathlib import Path

import pandas as pd
from corpus_files import find, recordings, run, write_manifest

from pcdcube import PcdcubeError
from pcdcube.errors import listing
from pcdcube.tables import read_text

# Group, number and vowel, as in men/m01ae.wav.
STEM = r"[mwbg]\d\d[a-z]{2}"
GROUPS = {"m": ("man", "M"), "w": ("woman", "F"), "b": ("boy", "M"), "g": ("girl", "F")}


def hillenbrand(corpus: Path, manifest: Path, *, untimed: bool = False) -> None:
    """Write a manifest for Hillenbrand's /hVd/ words.

    Each speaker says each vowel once, so the corpus serves formants and segmentation, but gives
    no F-ratios or likelihood ratios.

    Parameters
    ----------
    corpus
        A folder with timedata.dat and any of men.zip, women.zip and kids.zip, unpacked.
    manifest
        The table to write.
    untimed
        Leave out the authors' vowel times, so that pcdcube finds the vowels itself.
    """
    files = recordings(corpus, STEM, "m01ae.wav")
    rows = pd.DataFrame(
        [(file, stem[:3], *GROUPS[stem[0]], stem[3:], "h") for stem, file in files.items()],
        columns=["file", "speaker", "group", "sex", "vowel", "context"],
    )
    if not untimed and (table := find(corpus, "timedata", (".dat",))):
        rows[["start", "end"]] = _times(table["timedata"], list(files))
    elif not untimed:
        print(f"{corpus} has no timedata.dat, so pcdcube will find the vowels.", file=sys.stderr)
    write_manifest(rows, manifest)


def _times(table: Path, stems: list[str]) -> list[tuple[float, float]]:
    """Read the lines ``File Start End Center1 Center2``, in milliseconds, below the legend."""
    number = r"[ \t]+(\d+(?:\.\d*)?)"
    lines = re.findall(rf"^\s*({STEM}){number}{number}\s", read_text(table), re.MULTILINE)
    times = {stem: (float(f"{start}e-3"), float(f"{end}e-3")) for stem, start, end in lines}
    if absent := [stem for stem in stems if stem not in times]:
        raise PcdcubeError(
            f"{table} has no start and end for {listing(absent)}. "
            "Use the authors' file, or give --untimed."
        )
    return [times[stem] for stem in stems]


if __name__ == "__main__":
    run(hillenbrand)
