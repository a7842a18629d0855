"""The account of a build: its sources, its excluded tokens, and the faults that stop it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pcdcube.corpus.axes import Axes
from pcdcube.corpus.measure import Outcome
from pcdcube.corpus.provenance import exclusion_table
from pcdcube.errors import PcdcubeError, listing
from pcdcube.tables import RowFaults

_SOURCE_KEYS = ["file", "track", "speaker", "session", "channel", "content_hash", "file_sha256"]
_COUNTS = ["tokens", "frames", "dropped_frames"]


class Account(NamedTuple):
    """The account of one batch."""

    sources: pd.DataFrame
    exclusions: pd.DataFrame
    faults: list[tuple[int, str]]


def account(
    files: Mapping[str, tuple[str, str]],
    outcomes: Sequence[Outcome],
    faults: list[tuple[int, str]],
    axes: Axes,
) -> Account:
    """Sum up a batch. `files` gives the public name and the SHA-256 of each path."""
    if not outcomes:
        return Account(pd.DataFrame(), pd.DataFrame(), faults)
    channels = outcomes[0].used.shape[1]
    planned = np.concatenate([outcome.job.tokens for outcome in outcomes]).repeat(channels)
    cells = np.concatenate([outcome.job.cells.ravel() for outcome in outcomes])
    used = np.concatenate([outcome.used.ravel() for outcome in outcomes])
    dropped = np.concatenate([outcome.dropped.ravel() for outcome in outcomes])
    reasons = np.concatenate([outcome.reasons for outcome in outcomes]).repeat(channels)
    owners = np.arange(len(outcomes)).repeat([outcome.used.size for outcome in outcomes])
    recordings = pd.DataFrame(
        [
            (*files[outcome.job.recording.path], *outcome.job.recording[1:3], outcome.content_hash)
            for outcome in outcomes
        ],
        columns=["file", "file_sha256", "track", "row", "content_hash"],
    )
    speaker, session, _, channel, _, _ = np.unravel_index(cells, axes.shape)
    keys = np.ravel_multi_index(
        (owners, speaker, session, channel), (len(outcomes), *axes.shape[:2], axes.shape[3])
    )
    _, leaders, group = np.unique(keys, return_index=True, return_inverse=True)
    counts = [np.bincount(group, count).astype(int) for count in (used > 0, used, dropped)]
    sources = recordings.iloc[owners[leaders]].assign(
        **axes.labels_of(cells[leaders]), **dict(zip(_COUNTS, counts, strict=True))
    )
    # A token that is lost as recorded is listed once, not again for each simulated channel.
    recorded = np.arange(len(used)) % channels == 0
    lost = (used == 0) & (recorded | (used[recorded].repeat(channels) > 0))
    exclusions = {
        "file": recordings["file"].to_numpy()[owners[lost]],
        **{name: planned[name][lost] for name in ("row", "start", "end")},
        **axes.labels_of(cells[lost]),
        "reason": np.where(reasons[lost] == "", "silent: no usable frame", reasons[lost]),
    }
    return Account(sources, pd.DataFrame(exclusions), faults)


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
