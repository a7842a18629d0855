"""Recordings and their labels, to a cube."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask import delayed

from pcdcube.corpus.annotation.vowels import LabelMap, VowelChoice, Vowels, unmatched_table
from pcdcube.corpus.cells.assembly import CellTokens, PendingTokens, assemble
from pcdcube.corpus.cells.axes import Axes, LabelCensus
from pcdcube.corpus.cells.provenance import source_digest
from pcdcube.corpus.cells.settings import Analysis
from pcdcube.corpus.recordings.build_log import (
    Account,
    BuildLog,
    account,
    nothing_left,
    recording_uses,
    samples_of,
)
from pcdcube.corpus.recordings.manifest import Manifest, read_manifest
from pcdcube.corpus.recordings.measure import PLANNED, RecordingPlan, TokenAnalyser
from pcdcube.corpus.recordings.survey import Survey, survey
from pcdcube.corpus.recordings.token_plan import plan_tokens
from pcdcube.errors import PcdcubeError, listing
from pcdcube.labels import clean_label, natural_order
from pcdcube.simulate.channels import parse_channels
from pcdcube.store.side_tables import with_tables


def build(
    manifest: str | Path,
    *,
    vowels: Vowels = None,
    label_map: LabelMap = None,
    tier: str | int | None = None,
    speakers: str | Path | None = None,
    number_sessions: bool = False,
    sample_rate: int = Analysis.sample_rate,
    order: int = Analysis.order,
    frame_length: float = Analysis.frame_length,
    frame_step: float = Analysis.frame_step,
    pre_emphasis: float = Analysis.pre_emphasis,
    min_duration: float = Analysis.min_duration,
    max_duration: float = Analysis.max_duration,
    simulate: str | Sequence[str] = (),
    seed: int = 0,
    candidates: bool = False,
) -> xr.Dataset:
    """Check a manifest and its files now, and return their cube of LP cepstra, lazily.

    Each recording is resampled and pre-emphasised. Whole Hamming frames give autocorrelation LPC
    and then c_1..c_M. Frames are averaged into a token, and tokens into a cell of
    `lpcc(speaker, session, repeat, channel, vowel, context, coef)`. The side tables `exclusions`,
    `sources` and `unmatched_labels` travel with the cube, and its coordinate `recording_hashes`
    tells which recordings each sample came from. The coordinates `net_speech`, `snr`, `band_low`,
    `band_high`, `clipping` and `pause_lpcc` describe each sample's audio.

    Parameters
    ----------
    manifest
        A table with `file` and `speaker`. A row is a token (`vowel`, `start`, `end` in seconds),
        a recording with a `labels` file, or a recording whose listed vowels are to be found.
    vowels
        The vowels to keep, or one of the presets ``arpabet``, ``ipa`` and ``sampa``. By default,
        all that the manifest names, and those of the preset that fits its label files.
    label_map
        The vowel of each label: a mapping, text like ``iː=i,ɪ=i``, or a table with the columns
        `label` and `vowel`.
    tier
        The name or number of the tier of phones, for rows that do not choose one.
    speakers
        A table of facts about speakers, which become coordinates.
    number_sessions
        Number each speaker's sessions from 1, keeping their names in the side table `sessions`.
    sample_rate, order, frame_length, frame_step, pre_emphasis
        The analysis, in Hz and seconds.
    min_duration, max_duration
        Tokens outside these limits, in seconds, are excluded and listed.
    simulate, seed
        Simulated channels to add, such as ``gsm`` or ``field+amr``, and the seed of their noise
        and of each session's handset and room.
    candidates
        Also keep the four steadiest frames of each cell's longest token, for `select_frames`.

    Examples
    --------
    >>> import pcdcube as pc
    >>> cube = pc.build(pc.simulate_corpus("corpus", speakers=2), vowels="a,i", simulate="gsm")
    >>> cube.channel.values.tolist(), cube.vowel.values.tolist(), cube.sizes["coef"]
    (['gsm', 'mic'], ['a', 'i'], 14)
    """
    analysis = Analysis(
        sample_rate, order, frame_length, frame_step, pre_emphasis, min_duration, max_duration
    )
    analyser = TokenAnalyser(analysis, parse_channels(simulate, sample_rate), seed, candidates)
    choice = VowelChoice.parse(vowels, label_map)
    return manifest_cube(
        read_manifest(manifest),
        analyser,
        choice,
        tier=tier,
        speakers=speakers,
        number_sessions=number_sessions,
    )


def manifest_cube(
    manifest: Manifest,
    analyser: TokenAnalyser,
    choice: VowelChoice,
    *,
    tier: str | int | None = None,
    speakers: str | Path | None = None,
    number_sessions: bool = False,
    each_vowel: bool = True,
) -> xr.Dataset:
    """Do the work of `build`. Without `each_vowel`, chosen vowels may be missing."""
    if manifest.rows.empty:
        manifest.faults.refuse()
    found = survey(
        manifest, analyser.analysis.sample_rate, "" if tier is None else clean_label(tier)
    )
    plan = plan_tokens(manifest, found, choice, analyser.analysis, each_vowel=each_vowel)
    usable = plan.tokens["reason"] == ""
    tokens, excluded = plan.tokens[usable], plan.tokens[~usable]
    if tokens.empty:
        raise nothing_left(manifest.path, excluded["reason"])
    channels = _simulated_labels(natural_order(plan.tokens["channel"].unique()), analyser.simulated)
    copies = [tokens, *(tokens.assign(channel=tokens["channel"].map(new)) for new in channels)]
    axes = _axes(manifest, copies, excluded, analyser.analysis.order, number_sessions)
    if speakers:
        manifest.facts.add_table(speakers, axes.labels["speaker"])
    cells = np.column_stack([axes.cells(labels) for labels in copies])
    batches, accounts = _tasks(analyser, found, _recording_plans(tokens, cells, found, axes), axes)
    files = _files(manifest, found)
    names = files["file"].to_numpy()[excluded["recording"]]
    excluded = excluded.assign(file=names, session=axes.sessions(excluded))
    uses = recording_uses(files.iloc[tokens["recording"]], cells, axes)
    log = BuildLog(manifest.path, uses, excluded, accounts, axes, analyser.analysis)
    attrs = analyser.analysis.attrs | plan.choice.attrs
    added = [label for new in channels for label in new.values()]
    attrs |= manifest.marks.attrs(axes.labels["channel"], added)
    attrs |= {"channel_seed": analyser.seed} if added else {}
    attrs["source_digest"] = source_digest(filter(None, [*manifest.files, speakers]), found.hashes)
    cube = assemble(batches, axes, attrs, candidates=analyser.candidates, checks=[log.checked])
    return with_tables(
        log.attach(manifest.facts.attach(cube)),
        sessions=axes.session_table(),
        unmatched_labels=unmatched_table(plan.unmatched),
    )


def _files(manifest: Manifest, found: Survey) -> pd.DataFrame:
    """Describe each recording, in the survey's order."""
    rows = [
        (
            recording.row,
            manifest.name_of(recording.path),
            recording.track,
            found.hashes[recording.path],
        )
        for recording in found.recordings
    ]
    return pd.DataFrame(rows, columns=["recording", "file", "track", "file_sha256"])


def _axes(
    manifest: Manifest,
    tokens: list[pd.DataFrame],
    excluded: pd.DataFrame,
    order: int,
    number_sessions: bool,
) -> Axes:
    census = LabelCensus()
    census.keep_speakers(manifest.rows["speaker"].unique())
    # An excluded token's labels keep their places, except for its context.
    for labels in [*tokens, excluded.assign(context=tokens[0]["context"].iloc[0])]:
        census.add(labels)
    return census.axes(order, number_sessions=number_sessions)


def _simulated_labels(recorded: list[str], simulated: Sequence[str]) -> list[dict[str, str]]:
    """For each simulated channel, give its label by the recorded channel that it starts from."""
    labels = [
        {channel: name if len(recorded) == 1 else f"{channel}+{name}" for channel in recorded}
        for name in simulated
    ]
    every = pd.Series([*recorded, *(label for new in labels for label in new.values())])
    if len(taken := every[every.duplicated()]):
        raise PcdcubeError(
            f"The manifest already has a channel {listing(taken)}, which would be confused with "
            "the simulated one. Rename it in the manifest."
        )
    return labels


def _recording_plans(
    tokens: pd.DataFrame, cells: np.ndarray, found: Survey, axes: Axes
) -> dict[int, RecordingPlan]:
    """Group the tokens by the position of their recording."""
    planned = np.empty(len(tokens), PLANNED)
    for name in PLANNED.names or ():
        planned[name] = tokens[name]
    spans = np.column_stack([tokens["start"], tokens["end"]]).astype(float)
    samples = samples_of(cells, axes)
    sessions = (tokens["speaker"] + "\n" + tokens["session"]).to_numpy(object)
    return {
        at: RecordingPlan(
            found.recordings[at],
            planned[own],
            spans[own],
            cells[own],
            samples[own],
            sessions[own],
            found.durations[at],
        )
        for at, own in tokens.groupby("recording").indices.items()
    }


def _tasks(
    analyser: TokenAnalyser, found: Survey, recordings: Mapping[int, RecordingPlan], axes: Axes
) -> tuple[list[PendingTokens], list[Any]]:
    """Make a task of each batch of recordings; return their tokens and their accounts."""
    shared = delayed(axes, traverse=False)
    batches, accounts = [], []
    for positions in found.batches:
        if own := {at: recordings[at] for at in positions if at in recordings}:
            task = partial(_measure_batch, analyser, list(own.values()))
            tokens, batch_account = delayed(task, nout=2)(shared)
            cells = np.concatenate([plan.cells[:, 0] for plan in own.values()])
            batches.append(PendingTokens(tokens, np.unravel_index(cells, axes.shape)[0]))
            accounts.append(batch_account)
    return batches, accounts


def _measure_batch(
    analyser: TokenAnalyser, recordings: list[RecordingPlan], axes: Axes
) -> tuple[CellTokens, Account]:
    tokens, outcomes, faults = analyser.measure(recordings)
    return tokens, account(outcomes, faults, axes)
