"""A manifest for CMU's AN4: python an4.py an4/ an4.csv --textgrids aligned/"""

from pathlib import Path

import pandas as pd
from corpus_files import recordings, run, with_textgrids, write_manifest

# As in wav/an4_clstk/fash/an251-fash-b.sph. A speaker's name starts with f or m, for their sex.
STEM = r"(an|cen)\d+-[fm]\w+-b"


def an4(corpus: Path, manifest: Path, *, textgrids: Path | None = None) -> None:
    """Write a manifest for AN4.

    AN4 has no recording sessions. Sessions 1 and 2 here are the halves of a speaker's files in
    order of name, so results on it are better than casework would give.

    Parameters
    ----------
    corpus
        The unpacked corpus, in its WAV or SPHERE edition.
    manifest
        The table to write.
    textgrids
        A forced aligner's TextGrids, named after the recordings. By default, in the corpus.
    """
    files = recordings(corpus, STEM, "an251-fash-b.wav")
    speakers = [stem.split("-")[1] for stem in files]
    rows = pd.DataFrame({"file": files.values(), "speaker": speakers})
    rows = with_textgrids(rows, textgrids or corpus, STEM)
    own = rows.groupby("speaker")["file"]
    later = own.cumcount() >= own.transform("size") // 2
    rows = rows.assign(sex=rows["speaker"].str[0].str.upper(), session=1 + later, channel="mic")
    write_manifest(rows.sort_values("speaker", kind="stable"), manifest)


if __name__ == "__main__":
    run(an4)
