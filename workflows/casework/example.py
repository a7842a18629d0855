"""A whole case on synthetic speech: reference recordings, a validated system, two comparisons.

python workflows/casework/example.py FOLDER
"""

from pathlib import Path

import pandas as pd
from cyclopts import run

import pcdcube as pc

SUSPECT, OTHER = "s1", "s2"


def example(folder: Path, /, *, speakers: int = 24) -> None:
    """Write everything into a new folder, and print each comparison's result."""
    manifest = pc.simulate_corpus(folder / "recordings", speakers, repeats=1)
    pc.save(pc.build(manifest), folder / "cube.zarr")

    # The system must not have heard the people whom it will compare.
    cube = pc.open_cube(folder / "cube.zarr")
    system = pc.validate(cube, "session=1", "session=2", leave_out=[SUSPECT, OTHER])
    pc.save(system, folder / "system.zarr")
    print(f"Cllr {system.cllr:.2f} ({system.cllr_low:.2f} to {system.cllr_high:.2f})")

    known = _sample(manifest, SUSPECT, session="1")
    for speaker in (SUSPECT, OTHER):
        case = pc.compare(folder / "system.zarr", known, _sample(manifest, speaker, session="2"))
        report = pc.write_report([case], folder / f"{SUSPECT}-against-{speaker}.html")
        print(f"{report}: log10 LR {case.log10_lr:+.2f}. {case.statement}")


def _sample(manifest: Path, speaker: str, session: str) -> Path:
    """Write the manifest of one sample beside the recordings, as a caseworker would."""
    rows = pd.read_csv(manifest, dtype=str, keep_default_na=False)
    path = manifest.with_name(f"{speaker}-session{session}.csv")
    rows[(rows.speaker == speaker) & (rows.session == session)].to_csv(path, index=False)
    return path


if __name__ == "__main__":
    run(example)
