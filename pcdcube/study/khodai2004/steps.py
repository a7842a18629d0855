"""The steps of Khodai-Joopari, Clermont & Barlow 2004: where in the spectrum speakers differ."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import xarray as xr
from pydantic import Field

from pcdcube.analysis.formants import formant_fratio, formants
from pcdcube.analysis.frames import MAX_TOKENS, select_frames
from pcdcube.analysis.profiles import variance_profiles
from pcdcube.analysis.resampling import (
    FEWEST_RESAMPLES,
    FEWEST_SPEAKERS,
    MOST_RESAMPLES,
    RESAMPLES,
    fratio_intervals,
)
from pcdcube.analysis.variance import Observations, fratio
from pcdcube.bands import band_set
from pcdcube.errors import PcdcubeError
from pcdcube.report.wording import sizes
from pcdcube.study.design import Method, StudyPlan

#: The most sliding bands, and the most cumulative ones.
MAX_PROFILE_BANDS = 5000

_FEWEST_PROFILE_BANDS = 4


class Method2004(Method):
    """The [method] of this design. Frequencies are in Hz."""

    band_width: int = Field(300, gt=0)
    sliding_step: int = Field(10, gt=0)
    cumulative_step: int = Field(100, gt=0)
    frames: Literal["all", "least"] = "all"
    regions: int = Field(3, gt=0)
    resamples: int = Field(RESAMPLES, ge=FEWEST_RESAMPLES, le=MOST_RESAMPLES)
    confidence: float = Field(0.95, ge=0.5, lt=1)

    @property
    def sliding(self) -> str:
        return f"sliding:{self.band_width}:{self.sliding_step}"

    @property
    def cumulative(self) -> str:
        return f"cumulative:{self.band_width}:{self.cumulative_step}"


def plan(cube: xr.Dataset, method: Method2004) -> StudyPlan:
    """Choose the steps that this cube's labels allow."""
    _require_profiles(cube, method)
    made = StudyPlan()
    bands = f"{method.sliding},{method.cumulative},full"
    chosen: dict[str, Any] = {"frames": method.frames, **method.distance}
    limits = method.model_dump(include={"resamples", "confidence", "seed"})
    observations: Observations = "tokens" if cube.sizes["repeat"] > 1 else "sessions"
    made.steps["fratio"] = partial(
        _on_frames, fratio_intervals, bands=bands, observations=observations, **chosen, **limits
    )
    if cube.sizes["session"] > 1:
        made.steps["fratio_sessions"] = partial(
            made.steps["fratio"], observations="sessions", frames="all"
        )
    else:
        made.skipped.append(
            "F-ratios of session means, and with them the test for a speaker effect: the corpus "
            "has one session, so speakers cannot be told from the occasions of their recordings."
        )
    if cube.sizes["speaker"] < FEWEST_SPEAKERS:
        made.skipped.append(f"Confidence limits: they need {FEWEST_SPEAKERS} or more speakers.")
    if cube.sizes["vowel"] > 1:
        made.steps["variance"] = partial(
            _on_frames, variance_profiles, bands=method.sliding, **chosen
        )
    else:
        made.skipped.append("Speaker against vowel variance (figure 2): the corpus has one vowel.")
    try:
        formants(cube)
        made.steps["formants"] = partial(
            formant_fratio, observations=observations, context_weights=method.context_weights
        )
    except PcdcubeError as error:
        made.skipped.append(f"Formant regions and formant F-ratios. {error}")
    _add_frames(made, cube, method, observations)
    return made


def _require_profiles(cube: xr.Dataset, method: Method2004) -> None:
    tokens = cube.sizes["session"] * cube.sizes["repeat"]
    if cube.sizes["speaker"] < 2 or tokens < 2:
        raise PcdcubeError(
            "F-ratios need two or more speakers, and two or more sessions or repeats. This corpus "
            f"has {sizes(cube, ['speaker', 'session', 'repeat'])}."
        )
    for bands in (method.sliding, method.cumulative):
        size = band_set(bands, cube.attrs["sample_rate"]).sizes["band"]
        if not _FEWEST_PROFILE_BANDS <= size <= MAX_PROFILE_BANDS:
            raise PcdcubeError(
                f"{bands} gives {size:,} bands, but a profile needs {_FEWEST_PROFILE_BANDS} to "
                f"{MAX_PROFILE_BANDS:,}. Change the width or the step in [method]."
            )


def _add_frames(
    made: StudyPlan, cube: xr.Dataset, method: Method2004, observations: Observations
) -> None:
    if obstacle := _frames_obstacle(cube):
        if method.frames == "least":
            raise PcdcubeError(f'The study asks for frames = "least", but {obstacle}')
        made.skipped.append(f"Frames of least and greatest variance (figure 3): {obstacle}")
        return
    step = partial(
        _on_frames, fratio, bands=method.sliding, observations=observations, **method.distance
    )
    for frames in ("least", "greatest"):
        made.steps[f"frames_{frames}"] = partial(step, frames=frames)
        made.steps[f"frames_{frames}_shuffled"] = partial(
            step, frames=frames, shuffle_speakers=True, shuffle_seed=method.seed
        )


def _frames_obstacle(cube: xr.Dataset) -> str:
    if "candidates" not in cube:
        return (
            "the cube has no steady candidates. They come from recordings, with "
            "candidates = true in [build]."
        )
    if (tokens := cube.sizes["session"] * cube.sizes["repeat"]) > MAX_TOKENS:
        return f"a speaker can have {tokens} sessions and repeats, and the limit is {MAX_TOKENS}."
    return ""


def _on_frames(
    analyse: Callable[..., xr.Dataset],
    cube: xr.Dataset,
    *,
    frames: Any,
    shuffle_speakers: bool = False,
    shuffle_seed: int = 0,
    **options: Any,
) -> xr.Dataset:
    """Analyse the chosen frames of each token."""
    if frames != "all":
        how = {"shuffle_speakers": shuffle_speakers, "context_weights": options["context_weights"]}
        cube = select_frames(cube, frames, seed=shuffle_seed, **how)
    return analyse(cube, **options)
