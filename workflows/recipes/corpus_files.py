"""What the recipes share: finding a corpus's files by name, and writing a manifest of them."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cyclopts
import pandas as pd

from pcdcube import PcdcubeError
from pcdcube.store.files import atomic_file
from pcdcube.tables import write_table

AUDIO = (".wav", ".flac", ".sph", ".mp3")


def find(folder: Path, stem: str, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Map each stem that matches the pattern to its file, at any depth, in order of name.

    Where one folder holds a file in several formats, the earliest suffix is taken.
    """
    found: dict[str, Path] = {}
    named = [path for path in sorted(folder.rglob("*")) if re.fullmatch(stem, path.stem.lower())]
    for suffix in suffixes:
        for path in (path for path in named if path.suffix.lower() == suffix):
            first = found.setdefault(path.stem.lower(), path)
            if first.parent != path.parent:
                raise PcdcubeError(f"{first} and {path} share a name. Give a folder with one copy.")
    return dict(sorted(found.items()))


def recordings(corpus: Path, stem: str, example: str) -> dict[str, Path]:
    """Find the corpus's recordings, and refuse a folder that has none."""
    if found := find(corpus, stem, AUDIO):
        return found
    raise PcdcubeError(
        f"{corpus} holds no recording named like {example}. "
        "Give the unpacked corpus, as WAV, FLAC, SPHERE or MP3."
    )


def with_textgrids(rows: pd.DataFrame, folder: Path, stem: str) -> pd.DataFrame:
    """Add the column `labels`, and leave out what the aligner did not align."""
    grids = find(folder, stem, (".textgrid",))
    aligned = rows.assign(labels=[grids.get(file.stem.lower()) for file in rows["file"]])
    aligned = aligned.dropna(subset="labels")
    if aligned.empty:
        raise PcdcubeError(
            f"{folder} holds no TextGrid named after a recording. The corpus has no vowel times, "
            "so run a forced aligner on it, and give its output with --textgrids."
        )
    if len(aligned) < len(rows):
        print(f"Left out {len(rows) - len(aligned)} recordings with no TextGrid.", file=sys.stderr)
    return aligned


def write_manifest(rows: pd.DataFrame, manifest: Path) -> None:
    """Write the rows as a new manifest, with paths relative to it."""
    if manifest.exists():
        raise PcdcubeError(f"{manifest} exists. Remove it, or name another file.")
    home = manifest.resolve().parent
    paths = {
        column: [Path(os.path.relpath(path.resolve(), home)).as_posix() for path in rows[column]]
        for column in rows.columns.intersection(["file", "labels"])
    }
    with atomic_file(manifest, overwrite=True) as aside:
        write_table(rows.assign(**paths), aside)
    print(f"{manifest}: {len(rows)} recordings of {rows['speaker'].nunique()} speakers")


def run(recipe: Callable[..., Any]) -> None:
    """Run a recipe as a command. Bad input exits with 2 and one message."""
    try:
        cyclopts.run(recipe)
    except (PcdcubeError, OSError) as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None
