"""A manifest for LibriSpeech: python librispeech.py LibriSpeech/ ls.csv --textgrids aligned/"""

from pathlib import Path

import pandas as pd
from corpus_files import recordings, run, with_textgrids, write_manifest

from pcdcube.tables import read_text

# Reader, chapter and utterance, as in dev-clean/84/121123/84-121123-0000.flac.
STEM = r"\d+-\d+-\d{4}"


def librispeech(
    corpus: Path, manifest: Path, *, textgrids: Path | None = None, sessions: int = 2
) -> None:
    """Write a manifest for LibriSpeech.

    A session is a chapter, whose date is unknown. Its utterances go to repeats 1 and 2 in turn.

    Parameters
    ----------
    corpus
        The unpacked corpus, or one of its subsets such as dev-clean.
    manifest
        The table to write.
    textgrids
        A forced aligner's TextGrids, named after the recordings. By default, in the corpus.
    sessions
        How many of each reader's chapters to take, in order of their numbers.
    """
    files = recordings(corpus, STEM, "84-121123-0000.flac")
    rows = pd.DataFrame([stem.split("-")[:2] for stem in files], columns=["speaker", "chapter"])
    rows = with_textgrids(rows.assign(file=list(files.values())), textgrids or corpus, STEM)
    rows["session"] = rows["chapter"].astype(int).groupby(rows["speaker"]).rank("dense").astype(int)
    rows["repeat"] = 1 + rows.groupby(["speaker", "session"]).cumcount() % 2
    if sexes := _sexes(corpus):
        rows["sex"] = rows["speaker"].map(sexes)
    write_manifest(rows[rows["session"] <= sessions], manifest)


def _sexes(corpus: Path) -> dict[str, str]:
    """Read the lines ``ID | SEX | ...`` of SPEAKERS.TXT, which lies beside the subsets."""
    for folder in (corpus, corpus.resolve().parent):
        if (table := folder / "SPEAKERS.TXT").is_file():
            lines = [line.split("|") for line in read_text(table).splitlines() if "|" in line]
            return {fields[0].strip(): fields[1].strip() for fields in lines}
    return {}


if __name__ == "__main__":
    run(librispeech)
