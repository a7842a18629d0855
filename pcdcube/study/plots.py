"""Plots that compare band systems and formants, and the grid that sets panels side by side."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from pcdcube.report import style
from pcdcube.report.plots.slices import quantity

_COLUMNS = 2
_ROW_INCHES = 2.3
_LEGEND_INCHES = 0.5
_GROUP_WIDTH = 0.8


@style.styled()
def panel_grid(
    panels: Sequence[Callable[..., Any]], *, row_inches: float = _ROW_INCHES, **sharing: Any
) -> Figure:
    """Call each of `panels` with an `ax` of one figure, and merge their legends under it."""
    columns = min(_COLUMNS, len(panels))
    rows = math.ceil(len(panels) / columns)
    size = (_COLUMNS * style.PANEL[0], rows * row_inches + _LEGEND_INCHES)
    figure, axes = style.subplots(rows, columns, figsize=size, squeeze=False, **sharing)
    entries: dict[str, Any] = {}
    for draw, ax in zip(panels, axes.flat, strict=False):
        draw(ax=ax)
        if legend := ax.get_legend():
            labels = (text.get_text() for text in legend.get_texts())
            entries |= dict(zip(labels, legend.legend_handles, strict=True))
            legend.remove()
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    if entries:
        across = len(entries) if sum(len(label) + 8 for label in entries) < 140 else 3
        style.literal_legend(figure, entries, loc="outside lower center", ncols=across)
    # Lay it out once, rather than for each format that it is saved in.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    return figure


@style.styled()
def formants_against_cepstra(f_ratios: xr.Dataset, *, title: str, ax: Axes) -> None:
    """Plot `cepstral_f_ratio` against `formant_f_ratio`, both over (vowel, formant)."""
    for number, formant in enumerate(f_ratios.formant.values):
        x, y = (
            f_ratios[f"{kind}_f_ratio"].sel(formant=formant) for kind in ("formant", "cepstral")
        )
        ax.plot(x, y, linestyle="", label=formant, **style.look(number))
        for vowel, *point in zip(f_ratios.vowel.values, x.values, y.values, strict=True):
            if np.isfinite(point).all():
                ax.annotate(vowel, tuple(point), (4, 2), textcoords="offset points", size="small")
    ax.axline((1, 1), slope=1, color=style.MUTED, linewidth=0.8)
    ax.margins(0.1)
    ax.set(xlabel="F-ratio of the formant", ylabel="F-ratio of the band at its mean")
    style.title(ax, title)
    style.legend(ax)


@style.styled()
def mean_llrs(systems: xr.Dataset, *, ax: Axes) -> None:
    """Draw the mean log10 LR of each kind of trial over (vowel, band_system), as bars from 0."""
    for number, (name, x, width) in enumerate(_groups(systems, "vowel", "band_system", ax)):
        own, colour = systems.sel(band_system=name), style.colour(number)
        ax.bar(x, own.mean_log10_lr_same, width, color=colour, label=name)
        ax.bar(x, own.mean_log10_lr_different, width, color=colour, alpha=0.55)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    ax.set(xlabel="Vowel", ylabel="Mean log10 LR")
    style.legend(ax)


@style.styled()
def grouped_dots(
    values: xr.DataArray,
    *,
    shown: Sequence[str] | None = None,
    hollow: xr.DataArray | None = None,
    title: str = "",
    percent: bool = False,
    ax: Axes,
) -> None:
    """Draw values over (group, series) as dots, and perhaps other values as hollow dots.

    Each series keeps its look when only those that are `shown` are drawn.
    """
    group, series = map(str, values.dims)
    names = values[series].values.tolist()
    for name, x, _ in _groups(values.sel({series: list(shown or names)}), group, series, ax):
        look = style.look(names.index(name))
        ax.plot(x, values.sel({series: name}), linestyle="", markersize=5, label=name, **look)
        if hollow is not None:
            ax.plot(x, hollow.sel({series: name}), linestyle="", markersize=8, mfc="none", **look)
    if percent:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel=group.capitalize(), ylabel=quantity(values))
    style.title(ax, title)
    style.legend(ax)


@style.styled()
def cllr_parts(systems: xr.Dataset, *, ax: Axes) -> None:
    """Stack Cllr_cal on Cllr_min, in one bar for each (vowel, band_system)."""
    table = systems[["cllr_min", "cllr_cal"]].to_dataframe(["vowel", "band_system"])
    rows = np.arange(len(table)) + 0.6 * (np.arange(len(table)) // systems.sizes["band_system"])
    ax.barh(rows, table.cllr_min, color=style.COLOURS[5], label="Cllr_min")
    ax.barh(rows, table.cllr_cal, left=table.cllr_min, color=style.INK, label="Cllr_cal")
    style.label_ticks(ax.yaxis, [f"{system}, {vowel}" for vowel, system in table.index], rows)
    ax.axvline(1, color=style.MUTED, linewidth=0.8)
    ax.set(xlabel="Cllr", ylim=(rows[-1] + 1, -1))
    ax.grid(False, axis="y")
    style.legend(ax)


@style.styled()
def violins(samples: Mapping[str, Any], *, ylabel: str, zero: bool = False, ax: Axes) -> None:
    """Draw each named sample as a violin, with its values as dots and a bar at its median."""
    for position, sample in enumerate(samples.values()):
        values = np.ravel(sample)[np.isfinite(np.ravel(sample))]
        if len(np.unique(values)) > 1:
            ax.violinplot(values, [position], showextrema=False, facecolor=(style.SAME, 0.25))
            ax.hlines(np.median(values), position - 0.2, position + 0.2, color=style.INK)
        spread = position + np.random.default_rng(0).uniform(-0.15, 0.15, len(values))
        ax.plot(spread, values, ".", color=style.SAME, markersize=3, alpha=0.6, zorder=1.5)
    if zero:
        ax.axhline(0, color=style.MUTED, linewidth=0.8)
    style.label_ticks(ax.xaxis, list(samples))
    ax.set(ylabel=ylabel, xlim=(-0.6, len(samples) - 0.4))


def _groups(
    values: xr.Dataset | xr.DataArray, group: str, series: str, ax: Axes
) -> list[tuple[str, np.ndarray, float]]:
    """Label the groups along x, and return each series' name, places and width."""
    names, centres = values[series].values, np.arange(values.sizes[group])
    style.label_ticks(ax.xaxis, values[group].values.tolist())
    ax.set_xlim(-0.5, len(centres) - 0.5)
    ax.grid(False, axis="x")
    for between in centres[1:] - 0.5:
        ax.axvline(between, color=style.GRID, linewidth=0.6)
    width = _GROUP_WIDTH / len(names)
    shifts = (np.arange(len(names)) - (len(names) - 1) / 2) * width
    return [(name, centres + shift, width) for name, shift in zip(names, shifts, strict=True)]
