"""Praat's TextGrids. Long, short, chronological and binary ones are read; long ones written."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pcdcube.errors import PcdcubeError
from pcdcube.tables import read_text

_HEADER = re.compile(r'"(Praat chronological )?TextGrid')
# Praat reads only quoted text and free-standing numbers; all else in a text file is comment.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|![^\r\n]*|(?<![^\s=])([-+]?\.?\d[^\s"]*)')


class Interval(NamedTuple):
    """A labelled stretch of time, in seconds."""

    start: float
    end: float
    label: str


class Tier(NamedTuple):
    """A named series of labels. `intervals` is None if they mark points, or have no times."""

    name: str
    intervals: list[Interval] | None


def read_textgrid(path: Path) -> list[Tier]:
    """Return all tiers, in the order of the file."""
    with path.open("rb") as file:
        binary = file.read(12) == b"ooBinaryFile"
    try:
        if binary:
            return _binary_tiers(path)
        if not _HEADER.search(text := read_text(path), 0, 200):
            raise PcdcubeError(f"{path} is not a TextGrid: its first lines do not say so.")
        return _text_tiers(_Values(text))
    except PcdcubeError:
        raise
    except (StopIteration, struct.error):
        raise PcdcubeError(f"{path} ends before its last interval. Copy it again.") from None
    except (ValueError, TypeError) as error:
        raise PcdcubeError(f"{path} is not a sound TextGrid: {error}.") from None


class _Values:
    """The values of a Praat text file, to be taken in turn."""

    def __init__(self, text: str) -> None:
        self._matches: Iterator[re.Match[str]] = (m for m in _VALUE.finditer(text) if m.lastindex)

    def text(self) -> str:
        match = next(self._matches)
        if match[1] is None:
            raise ValueError(f"expected text in quotation marks, {_found(match)}")
        return match[1].replace('""', '"')

    def number(self) -> float:
        match = next(self._matches)
        try:
            return float(match[2])
        except (TypeError, ValueError):
            raise ValueError(f"expected a number, {_found(match)}") from None

    def count(self) -> int:
        number = self.number()
        if not (number >= 0 and number.is_integer()):
            raise ValueError(f"{number} is not a count")
        return int(number)

    def optional_count(self) -> int | None:
        try:
            return self.count()
        except StopIteration:
            return None

    def require_end(self) -> None:
        if match := next(self._matches, None):
            raise ValueError(f"it has more intervals than it declares, {_found(match)}")


def _found(match: re.Match[str]) -> str:
    line = match.string.count("\n", 0, match.start()) + 1
    return f"found {match[0][:30]} in line {line}"


def _text_tiers(values: _Values) -> list[Tier]:
    if "chronological" in values.text():
        return _chronological_tiers(values)
    values.text(), values.number(), values.number()  # the class, and the times of the whole
    tiers = []
    for _ in range(values.optional_count() or 0):
        tier = _empty_tier(values)
        for _ in range(values.count()):
            _read_entry(values, tier)
        tiers.append(tier)
    values.require_end()
    return tiers


def _chronological_tiers(values: _Values) -> list[Tier]:
    values.number(), values.number()
    tiers = [_empty_tier(values) for _ in range(values.count())]
    while (number := values.optional_count()) is not None:
        if not 1 <= number <= len(tiers):
            raise ValueError(f"it has no tier {number}")
        _read_entry(values, tiers[number - 1])
    return tiers


def _empty_tier(values: _Values) -> Tier:
    kind, name, _, _ = values.text(), values.text(), values.number(), values.number()
    return Tier(name, [] if kind == "IntervalTier" else None)


def _read_entry(values: _Values, tier: Tier) -> None:
    if tier.intervals is None:
        values.number(), values.text()
    else:
        tier.intervals.append(Interval(values.number(), values.number(), values.text()))


def _binary_tiers(path: Path) -> list[Tier]:
    from pympi.Praat import TextGrid

    return [
        Tier(tier.name, list(map(Interval._make, tier.intervals)))
        if tier.tier_type == "IntervalTier"
        else Tier(tier.name, None)
        for tier in TextGrid(str(path)).tiers
    ]


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Interval]], duration: float) -> None:
    """Write interval tiers as a long UTF-8 TextGrid. Gaps become intervals with no label."""
    span = ["xmin = 0", f"xmax = {duration}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, labelled) in enumerate(tiers.items(), 1):
        intervals = list(_without_gaps(labelled, duration))
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f"name = {_quoted(name)}", *span]
        lines.append(f"intervals: size = {len(intervals)}")
        for index, (start, end, label) in enumerate(intervals, 1):
            lines += [f"intervals [{index}]:", f"xmin = {start}", f"xmax = {end}"]
            lines.append(f"text = {_quoted(label)}")
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _without_gaps(intervals: Sequence[Interval], duration: float) -> Iterator[Interval]:
    reached = 0.0
    for start, end, label in sorted(intervals):
        if start > reached:
            yield Interval(reached, start, "")
        yield Interval(start, end, label)
        reached = end
    if reached < duration:
        yield Interval(reached, duration, "")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
