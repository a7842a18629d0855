"""The tiers of an ELAN file."""

from pathlib import Path
from typing import Any

from pcdcube.errors import PcdcubeError
from pcdcube.textgrid import Interval, Tier


def read_elan(path: Path) -> list[Tier]:
    """Return all tiers, with times counted from the start of the linked sound."""
    from pympi.Elan import Eaf

    try:
        document = Eaf(str(path), suppress_version_warning=True)
        return [Tier(name, _intervals(document, name)) for name in document.get_tier_names()]
    except Exception as error:  # pympi raises bare Exceptions
        raise PcdcubeError(f"{path} is not a sound ELAN file: {error}") from None


def _intervals(document: Any, tier: str) -> list[Interval] | None:
    aligned, referring, *_ = document.tiers[tier]
    labels = {key: label for key, (_, _, label, _) in aligned.items()}
    labels |= {key: label for key, (_, label, _, _) in referring.items()}
    spans = [_span(document, key) for key in labels]
    # Symbolic subdivisions all have their parent's times, and unaligned slots have none.
    if len(set(spans)) < len(spans) or any(None in span for span in spans):
        return None
    sounds = [item for item in document.media_descriptors if "audio" in item.get("MIME_TYPE", "")]
    origin = int(sounds[0].get("TIME_ORIGIN", 0)) if sounds else 0
    return [
        Interval((start + origin) / 1000, (end + origin) / 1000, label or "")
        for (start, end), label in zip(spans, labels.values(), strict=True)
    ]


def _span(document: Any, key: str) -> tuple[Any, Any]:
    """Follow references to an annotation with times. pympi's own walk fails on nested tiers."""
    aligned, referring, *_ = document.tiers[document.annotations[key]]
    if key in referring:
        parent, *_ = referring[key]
        return _span(document, parent)
    start, end, *_ = aligned[key]
    return document.timeslots[start], document.timeslots[end]
