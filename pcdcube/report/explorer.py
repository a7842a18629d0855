"""The band explorer's values. The page's script only looks these values up."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from pcdcube.analysis.variance import fratio
from pcdcube.errors import listing
from pcdcube.report import style, wording
from pcdcube.report.explorer_chart import BORDERS, TITLES, empty_chart
from pcdcube.report.families import band_families
from pcdcube.report.plots.slices import with_dims
from pcdcube.report.sources import Source

#: About 4 MB of page. A result that would pass this is left out, and the explorer says so.
MAX_VALUES = 400_000
#: The step in Hz of the grid of F-ratios that is computed from a cube.
GRID_STEP = 100

_VARIABLES = {"fratio": ("f_ratio",), "evaluation": ("cllr", "cllr_min", "eer")}
_FORM = ("observations", "context_weights", "basis", "scale")

Edges = tuple[float, float]


class _Feed(NamedTuple):
    """The values that one result gives, over (vowel, channel, band)."""

    name: str
    values: xr.Dataset
    #: Computed for this page, to stand in where no store has a band.
    spare: bool = False

    @property
    def variable(self) -> str:
        return str(next(iter(self.values.data_vars)))

    @property
    def size(self) -> int:
        return sum(variable.size for variable in self.values.data_vars.values())


def explorer(sources: Sequence[Source]) -> dict[str, Any] | None:
    """Return what the template needs, or None if no result has F-ratios or Cllrs over bands."""
    from_stores = [_feed(s.name, s.result) for s in sources if _is_over_bands(s)]
    feeds, left_out = _within_limit(from_stores)
    feeds.sort(key=lambda feed: feed.variable != "f_ratio")
    for cube in [source for source in sources if _can_stand_in(source, feeds)][:1]:
        feeds, too_large = _within_limit([*feeds, _computed(cube, feeds)])
        left_out += too_large
    feeds.sort(key=lambda feed: feed.variable != "f_ratio")
    too_many = f"Left out, to stay within {MAX_VALUES:,} values: {listing(left_out)}."
    notes = [too_many] if left_out else []
    if not feeds:
        return {"data": None, "notes": notes} if notes else None
    feeds = [feed._replace(values=feed.values.compute()) for feed in feeds]
    top = max(feed.values.attrs["sample_rate"] for feed in feeds) / 2
    channels = _labels([feed for feed in feeds if feed.variable == "f_ratio"], "channel")
    chart, scripts = empty_chart([feed.variable for feed in feeds], top)
    data = {
        "top": top,
        "channels": channels,
        "sources": [_describe(feed, index) for index, feed in enumerate(feeds)],
        "vowels": [_vowel(name, feeds, channels) for name in _labels(feeds, "vowel")],
        "chart": chart,
    }
    notes += [_how_compared(feed) for feed in feeds if wording.comparison(feed.values.attrs)]
    notes += [_how_computed(feed) for feed in feeds if feed.spare]
    return {"data": data, "scripts": scripts, "borders": BORDERS, "notes": notes}


def _is_over_bands(source: Source) -> bool:
    if source.kind not in _VARIABLES or "band_lo" not in source.result.coords:
        return False
    values = source.result[_VARIABLES[source.kind][0]]
    return bool(values.size) and set(values.dims) <= {"vowel", "channel", "band"}


def _feed(name: str, result: xr.Dataset, *, spare: bool = False) -> _Feed:
    values = result[list(_VARIABLES[result.attrs["kind"]])]
    return _Feed(name, with_dims(values, ["vowel", "channel", "band"]), spare)


def _can_stand_in(source: Source, feeds: list[_Feed]) -> bool:
    """A cube cannot extend F-ratios of other frames than its own."""
    frames = {f.values.attrs.get("frame_selection") for f in feeds if f.variable == "f_ratio"}
    own = source.result.attrs.get("frame_selection")
    return source.kind == "cube" and (not frames or own in frames)


def _computed(cube: Source, feeds: list[_Feed]) -> _Feed:
    """Give F-ratios for a grid and for the other results' bands, with the first one's settings."""
    top = cube.result.attrs["sample_rate"] / 2
    held = {band for feed in feeds for band in _edges(feed.values) if band[1] <= top}
    first = feeds[0].values.attrs if feeds else {}
    form = {name: first[name] for name in _FORM if name in first}
    # Among finer edges, a drag would seldom land on a band that has a Cllr.
    grid = [] if any(map(_has_cllr_grid, feeds)) and held else [f"grid:{GRID_STEP}"]
    return _feed(cube.name, fratio(cube.result, [*grid, *sorted(held)], **form), spare=True)


def _has_cllr_grid(feed: _Feed) -> bool:
    lo, hi = np.unique(_edges(feed.values.isel(vowel=0)), axis=0).T
    return feed.variable == "cllr" and any(f.kind == "grid" for f in band_families(lo, hi))


def _how_compared(feed: _Feed) -> str:
    attrs = feed.values.attrs
    unseen = attrs.get("validation") == "speakers"
    how = ", with models that saw neither speaker of a trial" if unseen else ""
    return f"The Cllr of {feed.name} compares {wording.comparison(attrs)}{how}."


def _how_computed(feed: _Feed) -> str:
    form = ", ".join(f"{name} = {feed.values.attrs[name]}" for name in _FORM)
    return f"The F-ratios computed from {feed.name} use {form}."


def _within_limit(feeds: list[_Feed]) -> tuple[list[_Feed], list[str]]:
    kept: list[_Feed] = []
    left_out = []
    for feed in feeds:
        if sum(each.size for each in (*kept, feed)) <= MAX_VALUES:
            kept.append(feed)
        else:
            left_out.append(feed.name)
    return kept, left_out


def _labels(feeds: list[_Feed], dim: str) -> list[str]:
    return list(dict.fromkeys(label for feed in feeds for label in feed.values[dim].values))


def _edges(values: xr.Dataset) -> list[Edges]:
    lo, hi = (np.ravel(values[name]).tolist() for name in ("band_lo", "band_hi"))
    return list(zip(lo, hi, strict=True))


def _describe(feed: _Feed, index: int) -> dict[str, Any]:
    origin = f"computed from {feed.name}" if feed.spare else feed.name
    return {
        "name": feed.name,
        "title": TITLES[feed.variable],
        "detail": origin,
        "variable": feed.variable,
        "byChannel": feed.variable == "f_ratio",
        "spare": feed.spare,
        "colour": style.colour(index),
    }


def _vowel(name: str, feeds: list[_Feed], channels: list[str]) -> dict[str, Any]:
    """List every band that any result has for this vowel, and each result's values for them."""
    slices = [f.values.sel(vowel=name) if name in f.values.vowel.values else None for f in feeds]
    held = [values for values in slices if values is not None]
    positions = {band: at for at, band in enumerate(sorted({b for v in held for b in _edges(v)}))}
    lo, hi = np.array(list(positions)).T
    names = {
        positions[band]: label
        for values in held
        for band, label in zip(_edges(values), values.band.values, strict=True)
        if not wording.is_edges(label)
    }
    stored = [v for f, v in zip(feeds, slices, strict=True) if v is not None and not f.spare]
    return {
        "name": name,
        "lo": lo.tolist(),
        "hi": hi.tolist(),
        "names": names,
        "families": _families(
            lo, hi, list(names), [positions[b] for v in stored for b in set(_edges(v))]
        ),
        "values": [
            None if values is None else _by_channel(values, positions, channels)
            for values in slices
        ],
    }


def _families(
    lo: np.ndarray, hi: np.ndarray, named: list[int], stored: list[int]
) -> list[dict[str, Any]]:
    """Offer first the family whose bands the most stores hold."""
    holders = np.bincount(np.array(stored, int), minlength=len(lo))
    families = sorted(band_families(lo, hi, named), key=lambda f: -np.median(holders[f.members]))
    return [family._asdict() | {"members": family.members.tolist()} for family in families]


def _by_channel(values: xr.Dataset, positions: dict[Edges, int], channels: list[str]) -> list[Any]:
    own = values.channel.values.tolist()
    at = [positions[band] for band in _edges(values)]
    return [
        {
            name: _spread(variable.values[own.index(channel)], at, len(positions))
            for name, variable in values.data_vars.items()
        }
        if channel in own
        else None
        for channel in (channels if "f_ratio" in values else own[:1])
    ]


def _spread(values: np.ndarray, at: list[int], size: int) -> list[float | str | None]:
    """Put values at their bands: None is a band not held, and text a value that is not finite."""
    spread: list[float | str | None] = [None] * size
    for position, value in zip(at, values.tolist(), strict=True):
        spread[position] = float(f"{value:.7g}") if math.isfinite(value) else str(value)
    return spread
