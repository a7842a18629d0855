"""The settings of the analysis, and the range of each. Imports stay light, for the CLI's help."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pcdcube.errors import PcdcubeError

MAX_ORDER = 64

_RANGES = {
    "sample_rate": (2000, 96000, " Hz"),
    "order": (1, MAX_ORDER, ""),
    "frame_length": (0.005, 0.2, " s"),
    "frame_step": (0.001, 0.2, " s"),
    "pre_emphasis": (0, 1, ""),
    "min_duration": (0, 60, " s"),
    "max_duration": (0.005, 60, " s"),
}


def require_in_range(settings: Mapping[str, Any]) -> None:
    """Refuse a numeric setting that lies outside its range, as a wrong unit would put it."""
    for name, (low, high, unit) in _RANGES.items():
        if name in settings and not low <= settings[name] <= high:
            raise PcdcubeError(
                f"{name.replace('_', ' ').capitalize()} is {settings[name]}; "
                f"it must lie between {low} and {high}{unit}."
            )


@dataclass(frozen=True)
class Analysis:
    """How a token becomes a cepstrum.

    Parameters
    ----------
    sample_rate
        The rate of the analysis in Hz. Bands reach up to half of it.
    order
        The order of the LP model, and the number of coefficients.
    frame_length
        In seconds.
    frame_step
        In seconds.
    pre_emphasis
        The coefficient of the pre-emphasis filter.
    min_duration
        Exclude shorter tokens, in seconds.
    max_duration
        Exclude longer tokens, in seconds.
    """

    sample_rate: int = 8000
    order: int = 14
    frame_length: float = 0.025
    frame_step: float = 0.005
    pre_emphasis: float = 0.97
    min_duration: float = 0.03
    max_duration: float = 5.0

    def __post_init__(self) -> None:
        require_in_range(asdict(self))
        if self.order >= self.frame_samples:
            raise PcdcubeError(
                f"A frame holds {self.frame_samples} samples, too few for order {self.order}."
            )
        if max(self.min_duration, self.frame_length) > self.max_duration:
            raise PcdcubeError(
                f"The longest duration, {self.max_duration} s, is below the shortest or a frame's."
            )

    @property
    def frame_samples(self) -> int:
        return round(self.frame_length * self.sample_rate)

    @property
    def step_samples(self) -> int:
        return round(self.frame_step * self.sample_rate)

    @property
    def attrs(self) -> dict[str, Any]:
        """The settings as a cube records them."""
        return asdict(self) | {"window": "hamming"}
