"""The attributes that say how a cube's cepstra were made."""

from collections.abc import Mapping
from typing import Any

from pcdcube.errors import PcdcubeError

#: Attributes that must agree before cepstra are mixed. An absent one is unknown.
SETTINGS = ("sample_rate", "order", "frame_length", "frame_step", "pre_emphasis", "window")

#: The attributes that an LPCC table may state in columns. Its order shows in its coefficients.
TABLE_SETTINGS = (*(name for name in SETTINGS if name != "order"), "min_duration", "max_duration")


def simulated_channels(attrs: Mapping[Any, Any]) -> list[str]:
    """Name the channels that a result's attributes mark as simulated."""
    return [name for name in attrs.get("simulated_channels", "").split(",") if name]


def require_same_settings(first: Mapping[Any, Any], second: Mapping[Any, Any], what: str) -> None:
    """Refuse to mix cepstra whose analysis settings differ. `what` names the two sides."""
    differences = [
        f"{name} is {first.get(name, 'unknown')} and {second.get(name, 'unknown')}"
        for name in SETTINGS
        if first.get(name) != second.get(name)
    ]
    if differences:
        raise PcdcubeError(
            f"{what} were analysed with different settings: {'; '.join(differences)}. "
            "Analyse both with the same settings."
        )
