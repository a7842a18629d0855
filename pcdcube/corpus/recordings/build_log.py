"""The account of a build: its sources, its excluded tokens, and the faults that stop it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcdcube.corpus.cells.axes import Axes
from pcdcube.corpus.cells.provenance import exclusion_table
from pcdcube.corpus.recordings.measure import Outcome
from pcdcube.errors import PcdcubeError, listing
from pcdcube.tables import RowFaults

_SOURCE_KEYS = ["file", "track", "speaker", "session", "channel", "content_hash", "file_sha256"]
_COUNTS = ["tokens", "frames", "dropped_frames"]


class Account(NamedTuple):
    """The account of one batch."""

    sources: pd.DataFrame
    exclusions: pd.DataFrame
    faults: list[tuple[int, str]]


class _Heard(NamedTuple):
    """The outcomes of a batch joined: arrays over token, or over (token, channel)."""

    recording: np.ndarray
    planned: np.ndarray
    cells: np.ndarray
    reasons: np.ndarray
    used: np.ndarray
    dropped: np.ndarray


def account(
    files: Mapping[str, tuple[str, str]],
    outcomes: Sequence[Outcome],
    faults: list[tuple[int, str]],
    axes: Axes,
) -> Account:
    """Sum up a batch. `files` gives the public name and the SHA-256 of each path."""
    if not outcomes:
        return Account(pd.DataFrame(), pd.DataFrame(), faults)
    recordings = pd.DataFrame(
        [(*files[o.job.recording.path], *o.job.recording[1:3], o.content_hash) for o in outcomes],
        columns=["file", "file_sha256", "track", "row", "content_hash"],
    )
    parts = [(o.job.tokens, o.job.cells, o.reasons, o.used, o.dropped) for o in outcomes]
    owners = np.arange(len(outcomes)).repeat([len(outcome.used) for outcome in outcomes])
    heard = _Heard(owners, *map(np.concatenate, zip(*parts, strict=True)))
    return Account(_sources(recordings, heard, axes), _exclusions(recordings, heard, axes), faults)


def _sources(recordings: pd.DataFrame, heard: _Heard, axes: Axes) -> pd.DataFrame:
    """Count the tokens and frames of each recording, speaker, session and channel."""
    cells, owners = heard.cells.ravel(), heard.recording.repeat(heard.cells.shape[1])
    speaker, session, _, channel, _, _ = np.unravel_index(cells, axes.shape)
    places = (owners, speaker, session, channel)
    keys = np.ravel_multi_index(places, [place.max() + 1 for place in places])
    _, leaders, group = np.unique(keys, return_index=True, return_inverse=True)
    counts = {"tokens": heard.used > 0, "frames": heard.used, "dropped_frames": heard.dropped}
    totals = {name: np.bincount(group, count.ravel()).astype(int) for name, count in counts.items()}
    return recordings.iloc[owners[leaders]].assign(**axes.labels_of(cells[leaders]), **totals)


def _exclusions(recordings: pd.DataFrame, heard: _Heard, axes: Axes) -> pd.DataFrame:
    lost = heard.used == 0
    # A token that is lost as recorded is listed once, not again for each simulated channel.
    lost[:, 1:] &= ~lost[:, :1]
    token = np.nonzero(lost)[0]
    reasons = heard.reasons[token]
    return pd.DataFrame(
        {
            "file": recordings["file"].to_numpy()[heard.recording[token]],
            **{name: heard.planned[name][token] for name in ("row", "start", "end")},
            **axes.labels_of(heard.cells[lost]),
            "reason": np.where(reasons == "", "silent: no usable frame", reasons),
        }
    )


def checked_sources(manifest: Path, *accounts: Account) -> pd.DataFrame:
    """Return the table of sources, or refuse a build with faults, copies or nothing in it."""
    faults = RowFaults(manifest)
    for batch in accounts:
        for row, cause in batch.faults:
            faults.add(row, cause)
    faults.refuse()
    sources = pd.concat([batch.sources for batch in accounts]).sort_values("row", kind="stable")
    if not sources["tokens"].any():
        raise nothing_left(manifest, pd.concat([batch.exclusions for batch in accounts])["reason"])
    heard = sources[sources["tokens"] > 0].drop_duplicates("row")
    originals = heard.groupby("content_hash")[["row", "file"]].transform("first").to_numpy()
    for (row, file), (earlier, original) in zip(
        heard[["row", "file"]].to_numpy(), originals, strict=True
    ):
        if row != earlier:
            faults.add(
                row,
                f"{file} is the same recording as {original} in row {earlier}. A duplicate gives "
                "a distance of 0 and a false likelihood ratio: keep one of them.",
            )
    faults.refuse()
    return sources[[*_SOURCE_KEYS, *_COUNTS]].reset_index(drop=True)


def all_exclusions(planned: pd.DataFrame, *accounts: Account) -> pd.DataFrame:
    """Join the tokens that were excluded before and during the analysis."""
    return exclusion_table([planned, *(batch.exclusions for batch in accounts)])


def nothing_left(manifest: Path, reasons: pd.Series) -> PcdcubeError:
    """Word the refusal of a build that excludes every token."""
    counts = listing(f"{count:,} {reason}" for reason, count in reasons.value_counts().items())
    return PcdcubeError(
        f"Every token of {manifest} is excluded ({counts}). Check that its times are in seconds, "
        "not milliseconds, and the limits --min-duration and --max-duration."
    )
