"""Simulated channels: chains of conditions and lines, such as ``field+gsm``."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from pcdcube.errors import PcdcubeError, listing
from pcdcube.simulate.conditions import Draws, coloured_noise, handset, room, white_noise
from pcdcube.simulate.lines import LINES, check_line, through_line


class _Condition(NamedTuple):
    apply: Callable[..., np.ndarray]
    #: The limits and the unit of the value after the colon.
    least: float
    most: float
    unit: str
    #: Whether each session has its own. Only then may the value be left out.
    is_drawn: bool = True


_CONDITIONS = {
    "handset": _Condition(handset, 0, 12, "dB"),
    "room": _Condition(room, 0.05, 3, "s"),
    "coloured": _Condition(coloured_noise, -100, 100, "dB"),
    "noise": _Condition(white_noise, -100, 100, "dB", is_drawn=False),
}
_FIELD = ("handset", "room", "coloured")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def parse_channels(simulate: str | Sequence[str], sample_rate: int) -> tuple[str, ...]:
    """Check the names of simulated channels, such as ``gsm`` or the chain ``noise:15+gsm``."""
    items = [simulate] if isinstance(simulate, str) else simulate
    names = [name.replace(" ", "").lower() for item in items for name in item.split(",")]
    for step in dict.fromkeys(step for name in names if name for step in _steps(name)):
        if step in LINES:
            check_line(step, sample_rate)
        else:
            _condition(step)
    return tuple(dict.fromkeys(filter(None, names)))


def differs_by_session(name: str) -> bool:
    """Tell whether a channel has a step that is drawn for each session."""
    conditions = [_condition(step) for step in _steps(name) if step not in LINES]
    return any(condition.is_drawn for condition, _ in conditions)


def through_channel(
    name: str, samples: np.ndarray, sample_rate: int, seed: str, session_seed: str = ""
) -> np.ndarray:
    """Pass float32 samples through a channel. The result has the same length and timing.

    `session_seed` chooses the handset, the room, and the colour and level of noise. `seed` chooses
    the noise itself. Chains that begin alike draw alike.

    >>> tone = np.sin(np.arange(800, dtype=np.float32))
    >>> through_channel("field+gsm", tone, 8000, seed="0", session_seed="ann 1").shape
    (800,)
    """
    for position, step in enumerate(_steps(name)):
        if step in LINES:
            samples = through_line(step, samples, sample_rate)
        else:
            condition, value = _condition(step)
            draws = Draws(
                session=_generator(f"session {session_seed} {position}"),
                recording=_generator(f"{seed} {position}"),
            )
            samples = condition.apply(samples, sample_rate, draws, value)
    return samples


def _steps(name: str) -> list[str]:
    return [step for part in name.split("+") for step in (_FIELD if part == "field" else [part])]


def _condition(step: str) -> tuple[_Condition, float | None]:
    """Read a step such as ``room`` or ``room:0.4``, or refuse it."""
    name, colon, text = step.partition(":")
    condition = _CONDITIONS.get(name)
    if condition and condition.is_drawn and not colon:
        return condition, None
    if not condition or not _NUMBER.fullmatch(text):
        raise PcdcubeError(
            f"Cannot simulate {step!r}; choose from {listing(LINES)}, noise:SNR, handset[:DB], "
            "room[:RT60], coloured[:SNR] and field. Join steps with +, as in noise:15+gsm."
        )
    if not condition.least <= float(text) <= condition.most:
        raise PcdcubeError(
            f"Cannot simulate {step!r}: its value must lie between {condition.least} and "
            f"{condition.most} {condition.unit}."
        )
    return condition, float(text)


def _generator(seed: str) -> np.random.Generator:
    return np.random.default_rng(xxhash.xxh3_64_intdigest(seed.encode()))
