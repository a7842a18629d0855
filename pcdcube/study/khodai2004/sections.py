"""The findings, tables and figures of the study of variability."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from pcdcube.analysis.profiles import best_regions
from pcdcube.bands import band_set
from pcdcube.errors import PcdcubeError, listing
from pcdcube.report import plots, style
from pcdcube.report.chapters import cautions
from pcdcube.report.plots.slices import variable
from pcdcube.report.sections import Section
from pcdcube.report.wording import F_RATIO, band_name, count, number, percent
from pcdcube.study.design import FiledPlot, FiledTable, Results, long_table
from pcdcube.study.khodai2004.steps import Variability
from pcdcube.study.plots import formants_against_cepstra, panel_grid

_PROFILE = ("channel", "vowel", "band")
_EDGES = ("band_lo", "band_hi")
_F_COLUMNS = (
    *_EDGES,
    "f_ratio",
    "f_ratio_low",
    "f_ratio_high",
    "f_ratio_floor",
    "between",
    "within",
)
_FRAMES = {
    "frames_least": ("least variance", style.COLOURS[0]),
    "frames_greatest": ("greatest variance", style.COLOURS[1]),
    "frames_least_shuffled": ("least, speakers shuffled", style.COLOURS[5]),
    "frames_greatest_shuffled": ("greatest, speakers shuffled", style.COLOURS[4]),
}


def sections(results: Results, method: Variability) -> list[Section]:
    """Write a section for each part of the study that ran."""
    if results["fratio"].f_ratio.isnull().all():
        raise PcdcubeError(
            "No F-ratio could be computed: it needs two speakers of a vowel, and one of them with "
            "unequal tokens in two sessions or repeats."
        )
    writers = {
        "fratio": _profiles,
        "fratio_sessions": _session_means,
        "variance": _variance,
        "formants": _formants,
        "frames_least": _frames,
    }
    return [write(results, method) for step, write in writers.items() if step in results]


def _profiles(results: Results, method: Variability) -> Section:
    f, regions = results["fratio"], _region_table(results, method)
    sliding = _sliding(f, method)
    undefined = f.f_ratio.isnull().all("band").to_series()
    gaps = listing(f"{vowel} ({channel})" for channel, vowel in undefined.index[undefined])
    caption = (
        f"After figure 1 of the paper. F-ratios of {method.band_width} Hz bands (solid, shaded "
        f"with each band's {method.confidence:.0%} interval) and of the band from 0 Hz up (dotted)."
    ) + " Grey bars span each formant's mean ± 1 SD." * ("formants" in results)

    def draw(at: dict[str, str], ax: Axes) -> None:
        own = f.sel(at).drop_sel(band="full")
        plots.fratio_profile(own, regions=_formant_regions(results, at), ax=ax)
        limits = sliding.sel(at)
        shade: dict[str, Any] = {"color": style.COLOURS[0], "alpha": 0.18, "linewidth": 0}
        ax.fill_between(limits.band_centre, limits.f_ratio_low, limits.f_ratio_high, **shade)

    return Section(
        "Where speakers differ",
        findings=[
            *(_peak_finding(f, *channel) for channel in regions.groupby("channel", sort=False)),
            *[f"Too few speakers or tokens define an F-ratio for {gaps}."] * bool(gaps),
        ],
        cautions=cautions.of_settings(f.attrs) + cautions.of_choosing(f.sizes["band"]),
        text=[
            F_RATIO,
            "A region is the stretch around a peak in which F stays in the upper half of that "
            "peak's prominence.",
        ],
        plots=_vowel_grids("figure1_fratio", caption, f, draw),
        tables=[
            FiledTable(regions, "The best regions of each vowel, in Hz.", "best_regions"),
            FiledTable(long_table(f, _PROFILE, _F_COLUMNS), "", "figure1_fratio"),
        ],
    )


def _peak_finding(f: xr.Dataset, channel: Any, regions: pd.DataFrame) -> str:
    peaks = regions[regions["rank"] == 1].sort_values("f_ratio", ascending=False)
    top = f.sel(channel=channel, vowel=peaks.vowel.iloc[0], band=peaks.band.iloc[0])
    others = listing(f"{row.vowel} ({number(row.f_ratio)})" for row in peaks[1:].itertuples())
    return (
        f"On channel {channel}, the highest F-ratio is {number(top.f_ratio)}, at {band_name(top)} "
        f"of vowel {top.vowel.item()}, whose full band gives {number(peaks.full_band.iloc[0])}."
    ) + f" The other vowels' peaks follow: {others}." * bool(others)


def _region_table(results: Results, method: Variability) -> pd.DataFrame:
    f = results["fratio"]
    table = best_regions(_sliding(f, method), method.regions)
    at = {dim: xr.DataArray(table[dim].to_numpy(object), dims="row") for dim in _PROFILE}
    table["full_band"] = f.f_ratio.sel(at | {"band": "full"}).values
    if "formants" in results:
        table["formants"] = [
            " ".join(
                name
                for name, (lo, hi) in _formant_regions(results, row).items()
                if lo < row["region_hi"] and row["region_lo"] < hi
            )
            for row in table.to_dict("records")
        ]
    if "fratio_sessions" in results:
        sessions = results["fratio_sessions"].sel(at)
        table["session_means"] = sessions.f_ratio.values
        table["session_floor"] = sessions.f_ratio_floor.values
    return table


def _session_means(results: Results, method: Variability) -> Section:
    f = _sliding(results["fratio_sessions"], method)
    floor = variable(f, "f_ratio_floor")
    caption = (
        f"F-ratios of session means, shaded with each band's {method.confidence:.0%} interval, and "
        "the floor that holds for all bands at once. Speakers differ where the floor is above 1."
    )

    def draw(at: dict[str, str], ax: Axes) -> None:
        own = f.sel(at)
        interval = (own.f_ratio_low, own.f_ratio_high)
        plots.band_profile(
            variable(own, "f_ratio"), label="session means", interval=interval, ax=ax
        )
        plots.band_profile(floor.sel(at), label="floor", ax=ax)
        style.mark_one(ax)
        ax.set_ylabel("F-ratio")

    table = long_table(results["fratio_sessions"], _PROFILE, _F_COLUMNS)
    return Section(
        "Speaker effect on session means",
        findings=[_effect_finding(floor, method)],
        text=[
            "Repeats within a session are alike, so they lift F above 1 even where speakers do not "
            "differ. Here each session counts once, and all frames are used. The limits come from "
            f"drawing the speakers with replacement {method.resamples:,} times. The paper has "
            "neither."
        ],
        plots=_vowel_grids("fratio_sessions", caption, f, draw),
        tables=[FiledTable(table, "", "fratio_sessions")],
    )


def _effect_finding(floor: xr.DataArray, method: Variability) -> str:
    level = f"with {method.confidence:.0%} confidence for all bands at once"
    if not floor.count():
        return "Too few speakers have two sessions to test for a speaker effect."
    if not (floor > 1).any():
        return f"No band shows a speaker effect: none has an F-ratio above 1 {level}."
    return (
        f"Speakers differ in {percent((floor > 1).sum() / floor.count())} of the sliding bands, "
        f"over all vowels and channels: there F is above 1 {level}."
    )


def _variance(results: Results, method: Variability) -> Section:
    result = results["variance"]
    result = result.assign(ratio=result.speaker_variance / result.vowel_variance)
    result.ratio.attrs = {"long_name": "speaker over vowel variance"}
    channels = [result.sel(channel=label) for label in result.channel.values]

    def both(own: xr.Dataset, ax: Axes) -> None:
        for kind in ("speaker", "vowel"):
            plots.band_profile(variable(own, f"{kind}_variance"), label=f"among {kind}s", ax=ax)
        ax.set(ylabel="Variance (PCD)", ylim=(0, None))

    def ratio(own: xr.Dataset, ax: Axes) -> None:
        plots.band_profile(variable(own, "ratio"), colour=style.INK, ax=ax)

    figure = panel_grid([partial(draw, own) for own in channels for draw in (both, ratio)])
    caption = (
        "After figure 2 of the paper. The variance among speakers' means of one vowel, the "
        "variance among the vowel means of one speaker, and their ratio."
    )
    table = long_table(result, ("channel", "band"), [*_EDGES, *map(str, result.data_vars)])
    return Section(
        "Speaker and vowel variance",
        findings=[_variance_finding(own) for own in channels if own.ratio.count()],
        plots=[FiledPlot(figure, caption, "figure2_variance")],
        tables=[FiledTable(table, "", "figure2_variance")],
    )


def _variance_finding(own: xr.Dataset) -> str:
    vowel, speaker, ratio = (
        band_name(own.sel(band=own[name].idxmax()))
        for name in ("vowel_variance", "speaker_variance", "ratio")
    )
    return (
        f"On channel {own.channel.item()}, vowels differ most at {vowel} and speakers at "
        f"{speaker}. Speaker variance is greatest against vowel variance at {ratio}."
    )


def _formants(results: Results, method: Variability) -> Section:
    formants, f = results["formants"], _sliding(results["fratio"], method)
    nearest = abs(f.band_centre - formants.formant_mean.fillna(0)).argmin("band")
    there = f.f_ratio.isel(band=nearest).where(formants.formant_mean.notnull())
    both = formants.rename(f_ratio="formant_f_ratio").assign(cepstral_f_ratio=there)
    columns = ["formant_mean", "formant_sd", "formant_f_ratio", "cepstral_f_ratio"]
    table = long_table(both, ("channel", "vowel", "formant"), columns)
    panels = [
        partial(formants_against_cepstra, both.sel(channel=label), title=f"channel {label}")
        for label in both.channel.values
    ]
    caption = "Each formant's F-ratio against that of the band centred on the formant's mean."
    return Section(
        "Formants beside cepstra",
        findings=[_agreement(*channel) for channel in table.groupby("channel", sort=False)],
        text=[
            "Formants are poles of the LP model that each cell's cepstrum describes. Nobody has "
            "checked them, and a wrong pole lowers a formant's F-ratio."
        ],
        plots=[FiledPlot(panel_grid(panels, row_inches=3.2), caption, "formants")],
        tables=[FiledTable(table, "Formants in Hz, and both kinds of F-ratio.", "formants")],
    )


def _agreement(channel: Any, table: pd.DataFrame) -> str:
    pairs = table[["formant_f_ratio", "cepstral_f_ratio"]].dropna()
    return (
        f"On channel {channel}, formant and cepstral F-ratios have a rank correlation of "
        f"{number(pairs.corr('spearman').iloc[0, 1])} over {count(len(pairs), 'formant')}. "
        f"The cepstral one is higher for {int((pairs.diff(axis=1) > 0).to_numpy().sum())} of them."
    )


def _frames(results: Results, method: Variability) -> Section:
    least = results["frames_least"]
    columns = {step.removeprefix("frames_"): results[step].f_ratio for step in _FRAMES}
    table = long_table(xr.Dataset(columns), _PROFILE, [*_EDGES, *columns])
    mean = {name: number(table[name].mean()) for name in columns}
    caption = (
        "After figure 3 of the paper. F-ratios of the steady frames that vary least, and most, "
        "within each speaker, and what the same selection gives when the speakers are shuffled."
    )

    def draw(at: dict[str, str], ax: Axes) -> None:
        for step, (label, colour) in _FRAMES.items():
            f_ratio = variable(results[step].sel(at), "f_ratio")
            plots.band_profile(f_ratio, label=label, colour=colour, ax=ax)
        style.mark_one(ax)

    return Section(
        "Frames of least and greatest variance",
        findings=[
            f"Over all bands, frames of least variance give a mean F-ratio of {mean['least']}, and "
            f"those of greatest variance {mean['greatest']}. With the speakers shuffled, so that "
            f"none is left to find, the two give {mean['least_shuffled']} and "
            f"{mean['greatest_shuffled']}: that gap is made by the selection alone."
        ],
        cautions=[
            "Frames of least or greatest variance are chosen with the speakers' labels, so their "
            "F-ratios are biased. Read them against the shuffled ones, not against 1."
        ],
        plots=_vowel_grids("figure3_frames", caption, least, draw),
        tables=[FiledTable(table, "", "figure3_frames")],
    )


def _sliding(result: xr.Dataset, method: Variability) -> xr.Dataset:
    return result.sel(band=band_set(method.sliding, result.attrs["sample_rate"]).band.values)


def _formant_regions(results: Results, at: Any) -> dict[str, tuple[float, float]]:
    if "formants" not in results:
        return {}
    own = results["formants"].sel(channel=at["channel"], vowel=at["vowel"])
    spreads = zip(own.formant.values, own.formant_mean.values, own.formant_sd.values, strict=True)
    return {name: (mean - sd, mean + sd) for name, mean, sd in spreads if np.isfinite(sd)}


def _vowel_grids(
    name: str, caption: str, result: xr.Dataset, draw: Callable[..., None]
) -> list[FiledPlot]:
    """Make a figure for each channel, with a panel for each vowel."""
    channels = result.channel.values
    fit_for_files = all(re.fullmatch(r"[a-z0-9_-]{1,40}", label) for label in channels)
    return [
        FiledPlot(
            panel_grid(
                [partial(draw, {"channel": label, "vowel": v}) for v in result.vowel.values]
            ),
            caption,
            f"{name}_{label if fit_for_files else position}",
        )
        for position, label in enumerate(channels, start=1)
    ]
