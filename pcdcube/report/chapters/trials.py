"""Sections on stores of trials: distances, and likelihood ratios."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.report import plots, wording
from pcdcube.report.chapters import cautions
from pcdcube.report.chapters.panels import MAX_PANELS, panel
from pcdcube.report.plots.slices import each, heading
from pcdcube.report.plots.trials import split_trials, thinned
from pcdcube.report.sections import Section, Table
from pcdcube.report.sources import Source
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.stamps import sole_variable

_ZEROS = "Some distances are 0, which suggests that the same token is on both sides."


def distances(source: Source) -> Section:
    """Show the distances of one band for each vowel."""
    values = sole_variable(source.result, "pcd")
    shown = _examples(values)
    caption = (
        "Distances between samples of one speaker and of two, with the gamma densities that fit "
        "them best. The less the two overlap, the more the band can tell."
    )
    return Section(
        "Distances",
        findings=[_holdings(values, "distances")],
        cautions=[_ZEROS] * any((d == 0).any() for d in shown),
        text=_scope(values, shown),
        plots=[panel(plots.score_distributions, caption, one) for one in shown if _scored(one)],
        tables=[_medians(shown, "PCD")],
    )


def likelihood_ratios(source: Source) -> Section:
    """Show the likelihood ratios of one band for each vowel."""
    values = sole_variable(source.result, "log10_lr")
    shown = _examples(values)
    return Section(
        "Likelihood ratios",
        findings=[_holdings(values, "likelihood ratios")],
        text=_scope(values, shown),
        plots=[panel(plots.tippett, wording.TIPPETT, one) for one in shown if _scored(one)],
        tables=[_medians(shown, "log10 LR")],
    )


def _examples(values: xr.DataArray) -> list[xr.DataArray]:
    """Read only the widest band, or of equally wide ones the middle one: a store may be huge."""
    shown = []
    for _, at in list(each(values, [*TRIAL_DIMS, "band"]))[:MAX_PANELS]:
        bands = values.isel(at)
        chosen: dict[Hashable, int] = {}
        if "band" in bands.dims:
            widths = np.round((bands.band_hi - bands.band_lo).values, 6)
            widest = np.flatnonzero(widths == widths.max())
            chosen["band"] = widest[len(widest) // 2]
        shown.append(thinned(bands.isel(chosen)).compute())
    return shown


def _scored(values: xr.DataArray) -> bool:
    return all(len(scores) for scores in split_trials(values))


def _holdings(values: xr.DataArray, what: str) -> str:
    known, questioned = (values[dim].size for dim in ("known_speaker", "questioned_speaker"))
    compared = wording.comparison(values.attrs)
    sizes = [wording.count(values.sizes.get(dim, 1), dim) for dim in ("vowel", "band")]
    return (
        f"The store holds {what} between {known:,} known and "
        f"{wording.count(questioned, 'questioned speaker')}{f' ({compared})' * bool(compared)}, "
        f"for {' and '.join(sizes)}."
    )


def _scope(values: xr.DataArray, shown: list[xr.DataArray]) -> list[str]:
    text = "One band is shown for each vowel: the widest, or the middle one of the widest."
    speakers = [array.known_speaker.size for array in (shown[0], values)]
    return [text] * (values.sizes.get("band", 1) > 1) + cautions.of_thinning(*speakers)


def _medians(shown: list[xr.DataArray], name: str) -> Table:
    rows = []
    for values in shown:
        row: dict[str, object] = {"Trials of": heading(values)}
        for kind, scores in zip(("Same", "Different"), split_trials(values), strict=True):
            row[f"{kind}-speaker trials"] = len(scores)
            row[f"Median {name}, {kind.lower()}"] = np.median(scores) if len(scores) else np.nan
        rows.append(row)
    return Table(pd.DataFrame(rows), "The trials behind these plots.")
