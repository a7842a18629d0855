"""Timed labels from Praat, ELAN, HTK, ESPS, TIMIT and Audacity, and the choice of a tier."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

from pcdcube.corpus.annotation.textgrid import Interval, Tier, read_textgrid
from pcdcube.corpus.sound.audio import Header
from pcdcube.errors import PcdcubeError, listing
from pcdcube.labels import clean_label
from pcdcube.tables import read_text

#: The suffixes of label files, the most telling first.
LABEL_SUFFIXES = (".textgrid", ".eaf", ".phn", ".lab", ".txt")

_PHONE_TIERS = [
    re.compile(rf"(.*[\W_])?({names})([\W_].*)?", re.IGNORECASE)
    for names in ("phones?|phons?|mau|phonalign|phonetic", "phonemes?", "vowels?")
]
_TIME = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_TIMED_LINE = re.compile(rf"\s*({_TIME})\s+({_TIME})(?:\s+(.*))?")
_ESPS_LINE = re.compile(rf"\s*({_TIME})\s+(-?\d+)(?:\s+([^;]*).*)?")
_IN_CONTEXT = re.compile(r"[^-+]+-([^-+]+)\+.+")
_HTK_UNITS = 10_000_000
_TIMIT_RATE = 16_000


def read_labels(path: Path, audio: Header, tier: str = "") -> list[Interval]:
    """Return the intervals of a label file in order of time, with trimmed NFC labels.

    `tier` is a name, or a number from 1. Without it, the one tier of phones is taken.
    """
    suffix = path.suffix.lower()
    if suffix == ".textgrid":
        intervals = _choose_tier(read_textgrid(path), tier, path)
    elif suffix == ".eaf":
        intervals = _choose_tier(_read_elan(path), tier, path)
    else:
        intervals = _read_lines(path, audio)
    for start, end, label in intervals:
        if not (math.isfinite(start + end) and start <= end):
            raise PcdcubeError(f"{path} has {label!r} from {start:g} s to {end:g} s. Correct it.")
    cleaned = {label: clean_label(label) for label in {interval[2] for interval in intervals}}
    return sorted((start, end, cleaned[label]) for start, end, label in intervals)


def labels_beside(recording: Path, neighbours: Iterable[Path]) -> Path | None:
    """Find a recording's label file among its neighbours. A bare transcript is passed over."""
    stems = (recording.stem.lower(), recording.name.lower())
    namesakes = {path.suffix.lower(): path for path in neighbours if path.stem.lower() in stems}
    for suffix in LABEL_SUFFIXES:
        path = namesakes.get(suffix)
        if path and (suffix not in (".lab", ".txt") or _has_phone_times(path)):
            return path
    return None


def _has_phone_times(path: Path) -> bool:
    lines = _lines(path)
    timed = [match for _, line in lines if (match := _TIMED_LINE.fullmatch(line))]
    # TIMIT's .txt gives one sentence with its times.
    return bool(timed) and not (len(lines) == 1 and " " in (timed[0][3] or ""))


def _choose_tier(tiers: list[Tier], wanted: str, path: Path) -> list[Interval]:
    if wanted:
        chosen = [tier for tier in tiers if clean_label(tier.name) == wanted]
        if not chosen and wanted.isdecimal() and 1 <= int(wanted) <= len(tiers):
            chosen = [tiers[int(wanted) - 1]]
    else:
        timed = [tier for tier in tiers if tier.intervals is not None]
        groups = ([tier for tier in timed if rule.fullmatch(tier.name)] for rule in _PHONE_TIERS)
        chosen = next(filter(None, groups), [])
    if len(chosen) == 1 and chosen[0].intervals is not None:
        return chosen[0].intervals
    what = f"named {wanted!r}" if wanted else "of phones"
    cause = {0: f"no tier {what}", 1: f"no timed intervals in the tier {what}"}
    names = listing((f"{number} {tier.name!r}" for number, tier in enumerate(tiers, 1)), 30)
    raise PcdcubeError(
        f"{path} has {cause.get(len(chosen), f'{len(chosen)} tiers {what}')}; its tiers are "
        f"{names or 'none'}. Choose one by name or number, in the manifest's column tier or "
        "with --tier."
    )


def _read_elan(path: Path) -> list[Tier]:
    from pympi.Elan import Eaf

    try:
        document = Eaf(str(path), suppress_version_warning=True)
        return [Tier(name, _elan_intervals(document, name)) for name in document.get_tier_names()]
    except Exception as error:  # pympi raises bare Exceptions
        raise PcdcubeError(f"{path} is not a sound ELAN file: {error}") from None


def _elan_intervals(document: Any, tier: str) -> list[Interval] | None:
    aligned, referring = document.tiers[tier][:2]
    labels = {key: entry[2] for key, entry in aligned.items()}
    labels |= {key: entry[1] for key, entry in referring.items()}
    spans = [_elan_span(document, key) for key in labels]
    # Symbolic subdivisions all have their parent's times, and unaligned slots have none.
    if len(set(spans)) < len(spans) or any(None in span for span in spans):
        return None
    media = document.media_descriptors
    sound: dict[str, str] = next(
        (item for item in media if "audio" in item.get("MIME_TYPE", "")), {}
    )
    origin = int(sound.get("TIME_ORIGIN", 0))
    return [
        ((start + origin) / 1000, (end + origin) / 1000, label or "")
        for (start, end), label in zip(spans, labels.values(), strict=True)
    ]


def _elan_span(document: Any, key: str) -> tuple[Any, Any]:
    """Follow references to an annotation with times. pympi's own walk fails on nested tiers."""
    aligned, referring = document.tiers[document.annotations[key]][:2]
    if key in referring:
        return _elan_span(document, referring[key][0])
    return document.timeslots[aligned[key][0]], document.timeslots[aligned[key][1]]


def _lines(path: Path) -> list[tuple[int, str]]:
    """Number the lines that say something. Audacity starts a frequency range with a backslash."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    return [(n, line.strip()) for n, line in numbered if line.strip() and line[0] != "\\"]


def _read_lines(path: Path, audio: Header) -> list[Interval]:
    lines = _lines(path)
    texts = [text for _, text in lines]
    if "#" in texts:
        rows = _fields(lines[texts.index("#") + 1 :], _ESPS_LINE, "end, colour and label", path)
        ends = [_number(row[0]) for row in rows]
        return list(zip([0.0, *ends], ends, [row[2] for row in rows], strict=False))
    rows = _fields(lines, _TIMED_LINE, "start, end and label", path)
    if len(rows) > 1 and len({row[1] for row in rows}) == 1 and rows[0][1].isdecimal():
        raise PcdcubeError(f"{path} looks like ESPS end times, but lacks the line '#' above them.")
    spans = [(_number(start), _number(end)) for start, end, _ in rows]
    whole = all(row[0].isdecimal() and row[1].isdecimal() for row in rows)
    unit = _whole_number_unit(path, spans, audio) if whole else 1
    label = str if path.suffix.lower() == ".txt" else _htk_phone
    return [(a / unit, b / unit, label(row[2])) for (a, b), row in zip(spans, rows, strict=True)]


def _fields(
    lines: list[tuple[int, str]], pattern: re.Pattern[str], expected: str, path: Path
) -> list[tuple[str, ...]]:
    matches = [pattern.fullmatch(text) for _, text in lines]
    if not any(matches):
        raise PcdcubeError(
            f"{path} has no times: it is empty or a bare transcript. Align it first, or give a "
            f"TextGrid, an ELAN file, or lines of {expected}."
        )
    if None in matches:
        number, text = lines[matches.index(None)]
        raise PcdcubeError(f"{path}, line {number}: found {text[:40]!r}; expected {expected}.")
    return [match.groups("") for match in matches if match]


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _whole_number_unit(path: Path, spans: list[tuple[float, float]], audio: Header) -> int:
    """Return how many units make a second, where the format and the recording leave no doubt."""
    last = max(end for _, end in spans)
    if path.suffix.lower() == ".phn":
        if audio.sample_rate == _TIMIT_RATE or last > 0.9 * audio.duration * audio.sample_rate:
            return audio.sample_rate
    elif median(end - start for start, end in spans) >= 0.005 * _HTK_UNITS:
        return _HTK_UNITS
    raise PcdcubeError(
        f"{path} has whole-number times up to {last:.0f}, for {audio.duration:.2f} s of sound at "
        f"{audio.sample_rate} Hz, so their unit is ambiguous. Write them in seconds, with decimals."
    )


def _htk_phone(text: str) -> str:
    """Take the phone out of ``a-b+c`` or an HTS full-context label, and drop any score after it."""
    name = text.split()[0] if text.strip() else ""
    return match[1] if (match := _IN_CONTEXT.fullmatch(name)) else name
