"""Drawing a plot for a page, once or for each slice of a result."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr

from pcdcube.report import style
from pcdcube.report.plots.slices import each
from pcdcube.report.sections import Plot

#: The most panels in one figure. Its caption says when there would be more.
MAX_PANELS = 12

# Room for a legend under the Axes.
_SIZE = (style.PANEL[0], style.PANEL[1] + 0.25)


def panel(draw: Callable[..., Any], caption: str, *arguments: Any, **options: Any) -> Plot:
    """Call a plot function on a new figure."""
    figure, ax = style.subplots(figsize=_SIZE)
    draw(*arguments, ax=ax, **options)
    return Plot(figure, caption)


def panels(
    draw: Callable[..., Any],
    caption: str,
    values: xr.DataArray,
    over: Sequence[str],
    **options: Any,
) -> list[Plot]:
    """Draw a panel for each slice of `values` over the dimensions `over`."""
    total = math.prod(size for dim, size in values.sizes.items() if dim not in over)
    if total > MAX_PANELS:
        caption += f" These are the first {MAX_PANELS} of {total:,} panels."
    slices = itertools.islice(each(values, over), MAX_PANELS)
    return [panel(draw, caption, values.isel(at), **options) for _, at in slices]


def on_one_scale(drawn: list[Plot]) -> list[Plot]:
    """Give the panels of a figure the same vertical range, so that they can be compared."""
    axes = [plot.figure.axes[0] for plot in drawn]
    limits = [limit for ax in axes for limit in ax.get_ylim()]
    for ax in axes:
        ax.set_ylim(min(limits), max(limits))
    return drawn
