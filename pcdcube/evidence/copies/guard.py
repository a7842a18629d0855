"""The three questions: do two samples, a sample and the reference, or two labels share audio?"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.copies.agreement import Repeatability, sessions_in_agreement, share_tokens
from pcdcube.evidence.copies.cells import (
    cells_of,
    same_durations,
    sessions_sharing_cells,
    share_cells,
)
from pcdcube.evidence.copies.sound import has_sound, sessions_sharing_sound, share_sound, sound_of
from pcdcube.schema.recordings import recording_hashes

#: For each field of `ReferenceAudio`: its dimensions in a system, and its description.
_STORED = {
    "hashes": (("reference_recording",), "The sorted hashes of the reference recordings."),
    "sound": (("reference_frame",), "Their fingerprints, end to end: a word for each frame."),
    "cells": (
        ("reference_cell", "reference_first_coef"),
        "The first coefficients of every reference cell, sorted by the first.",
    ),
    "token_axes": (
        ("reference_coef", "reference_axis"),
        "Gives unit variance to a token's cepstrum, about its speaker's for the vowel and context.",
    ),
    "duration_variance": ((), "The same variance of the logarithm of a token's frames."),
    "least_log_lr": ((), "The natural-log LR at which two tables are taken for copies."),
}


@dataclass(frozen=True)
class ReferenceAudio:
    """What a system keeps to know its reference population's audio again. It names nobody."""

    hashes: np.ndarray
    sound: np.ndarray
    cells: np.ndarray
    token_axes: np.ndarray
    duration_variance: np.ndarray
    least_log_lr: np.ndarray

    @classmethod
    def of(cls, cube: xr.Dataset) -> "ReferenceAudio":
        """Summarise a reference cube."""
        hashes = np.array(sorted(recording_hashes(cube)), object)
        repeats = Repeatability.of(cube)
        variance, least = np.array(repeats.duration_variance), np.array(repeats.least_log_lr)
        return cls(hashes, sound_of(cube), cells_of(cube), repeats.axes, variance, least)

    @classmethod
    def from_system(cls, system: xr.Dataset) -> "ReferenceAudio":
        """Read what `to_variables` laid out."""
        names = {field: f"reference_{field}" for field in _STORED}
        if absent := [name for name in names.values() if name not in system.variables]:
            raise PcdcubeError(
                f"This system has no {listing(absent)}, which a case needs. It is only part of a "
                "system, or an earlier pcdcube wrote it: give the whole of it, or validate again."
            )
        arrays = {
            field: system.variables[names[field]].transpose(*dims).values
            for field, (dims, _) in _STORED.items()
        }
        return cls(**arrays)

    def to_variables(self) -> dict[str, xr.Variable]:
        """Lay the arrays out as variables of a system."""
        return {
            f"reference_{field}": xr.Variable(
                dims,
                getattr(self, field),
                {"long_name": f"reference {field}", "units": "1", "description": description},
            )
            for field, (dims, description) in _STORED.items()
        }

    @property
    def repeatability(self) -> Repeatability:
        variance, least = float(self.duration_variance), float(self.least_log_lr)
        return Repeatability(self.token_axes, variance, least)

    def holds(self, sample: xr.Dataset) -> bool:
        """Tell whether a sample shares audio with the reference population."""
        return (
            not recording_hashes(sample).isdisjoint(self.hashes)
            or share_cells(cells_of(sample), self.cells)
            or share_sound(sound_of(sample), self.sound)
        )


def shared_audio(
    known: xr.Dataset, questioned: xr.Dataset, reference: ReferenceAudio
) -> str | None:
    """Return a sentence on how two samples are known to share audio; None if they do not."""
    if recording_hashes(known) & recording_hashes(questioned):
        return "One recording is in both."
    if share_cells(cells_of(known), cells_of(questioned)):
        return "A token has the same cepstrum in both."
    if share_sound(sound_of(known), sound_of(questioned)):
        return "A stretch of one agrees with the other in finer detail than a speaker can repeat."
    if has_sound(known) and has_sound(questioned):
        return None
    if same_durations(known, questioned):
        return "Each vowel has as many tokens and lasts exactly as long in both."
    if share_tokens(known, questioned, reference.repeatability):
        return "Their tokens agree in finer detail than the reference speakers repeat a vowel."
    return None


def copied_speakers(cube: xr.Dataset) -> list[tuple[str, str]]:
    """Return the pairs of labels that share audio in a reference cube, in the cube's order.

    One speaker's channels and repeats within a session may share audio. Two of their sessions may
    not: such a speaker is paired with themselves.
    """
    sessions = [sessions_sharing_sound(cube), sessions_sharing_cells(cube)]
    if not has_sound(cube):
        sessions.append(sessions_in_agreement(cube))
    speakers = np.unique(np.concatenate(sessions) // cube.sizes["session"], axis=0)
    labels = cube.speaker.values
    return [(str(labels[first]), str(labels[second])) for first, second in speakers]
