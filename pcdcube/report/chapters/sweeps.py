"""Sections on F-ratios and on evaluations: which bands do best, and by how much."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.analysis.formants import formant_bands
from pcdcube.errors import PcdcubeError
from pcdcube.report import plots, style, wording
from pcdcube.report.chapters import cautions
from pcdcube.report.chapters.panels import on_one_scale, panel, panels
from pcdcube.report.plots.bands import grid_bands
from pcdcube.report.plots.slices import each, with_dims
from pcdcube.report.sections import Plot, Section, Table
from pcdcube.report.sources import Source
from pcdcube.schema.stamps import sole_variable

_MOST_BANDS_LISTED = 8
_WEAK_CLLR = 0.95


def fratio(source: Source) -> Section:
    """Say where in the spectrum speakers differ most, against their own variation."""
    result = with_dims(source.result, ["channel", "vowel", "band"]).compute()
    best = _best_bands(result, "f_ratio", np.nanargmax)
    regions = _formant_regions(source.cube)
    caption = "F-ratio along frequency. The grey line at 1 is what no speaker effect would give."
    caption += " Grey bars mark the formant regions of this corpus." * (regions is not None)
    values = sole_variable(result, "f_ratio")
    profiles = panels(plots.fratio_profile, caption, values, ["channel", "band"], regions=regions)
    figures = on_one_scale(profiles) + _maps(values, "F-ratio")
    findings = ["No F-ratio could be computed: it needs two speakers, and one with two tokens."]
    if best:
        top = max(best, key=lambda point: point.f_ratio.item())
        findings = _fratio_findings(top, result)
        figures += _spectra(source.cube, top)
    columns = {"f_ratio": "F-ratio", "n_speakers": "Speakers", "n_observations": "Observations"}
    return Section(
        "Where speakers differ",
        findings=findings,
        cautions=cautions.of_choosing(result.sizes["band"]),
        text=[wording.F_RATIO],
        plots=figures,
        tables=_tables(result, best, columns, "highest F-ratio"),
    )


def evaluation(source: Source) -> Section:
    """Say how well each band's likelihood ratios tell one speaker from two."""
    result = with_dims(source.result.drop_dims("speaker", errors="ignore"), ["vowel", "band"])
    result = result.compute()
    best = _best_bands(result, "cllr", np.nanargmin)
    findings = ["No Cllr could be computed: there were too few trials of one kind or of both."]
    if best:
        findings = _cllr_findings(best, result)
    columns = {"cllr": "Cllr", "cllr_min": "Cllr min", "eer": "EER (%)"}
    columns |= {"n_same": "Same-speaker trials", "n_different": "Different-speaker trials"}
    return Section(
        "How well bands compare speakers",
        findings=findings,
        cautions=cautions.of_choosing(result.sizes["band"]),
        text=[wording.CLLR],
        plots=_cllr_plots(sole_variable(result, "cllr")) if "band_lo" in result.coords else [],
        tables=_tables(result, best, columns, "lowest Cllr"),
    )


def _best_bands(result: xr.Dataset, name: str, pick: Callable[..., Any]) -> list[xr.Dataset]:
    """Return the best band's slice for each vowel and channel that has a value."""
    curves = (result.isel(at) for _, at in each(result[name], ["band"]))
    return [c.isel(band=pick(c[name].values)) for c in curves if c[name].notnull().any()]


def _full_band(result: xr.Dataset, point: xr.Dataset) -> xr.Dataset | None:
    """Return the full band's slice for the vowel and channel of `point`, if it was computed."""
    if "band_lo" not in result.coords:
        return None
    curve = result.sel({dim: point[dim].item() for dim in result.indexes if dim != "band"})
    full = np.flatnonzero((curve.band_lo == 0) & (curve.band_hi == result.sample_rate / 2))
    return curve.isel(band=full[0]) if len(full) else None


def _labels(point: xr.Dataset) -> dict[str, Any]:
    """Return what picks out a slice, apart from its band."""
    names = sorted(map(str, point.coords), key=lambda name: name != "vowel")
    return {n: point[n].item() for n in names if not point[n].dims and not n.startswith("band")}


def _place(point: xr.Dataset) -> str:
    return ", ".join(f"{name} {label}" for name, label in _labels(point).items())


def _headline(result: xr.Dataset, top: xr.Dataset, name: str) -> str:
    """Give the best value and its place, and the full band's value beside it."""
    text = f"{wording.number(top[name])}, for {_place(top)}, band {wording.band_name(top)}"
    full = _full_band(result, top)
    if full is None or full[name] == top[name]:
        return text
    return f"{text}, where the full band has {wording.number(full[name])}"


def _fratio_findings(top: xr.Dataset, result: xr.Dataset) -> list[str]:
    sizes = (wording.count(result.sizes[dim], dim) for dim in ("band", "vowel", "channel"))
    return [
        "Over {}, {} and {}, ".format(*sizes)
        + f"the highest F-ratio is {_headline(result, top, 'f_ratio')}. An F-ratio near 1 would "
        "mean that speakers differ no more from each other than from themselves."
    ]


def _cllr_findings(best: list[xr.Dataset], result: xr.Dataset) -> list[str]:
    top, *others = sorted(best, key=lambda point: point.cllr.item())
    compared = wording.comparison(result.attrs)
    findings = [
        f"{f'Comparing {compared}, the' if compared else 'The'} lowest Cllr is "
        f"{_headline(result, top, 'cllr')}. A Cllr of 0 is perfect, and 1 is no better than having "
        f"no evidence. That band's equal error rate is {wording.percent(top.eer)}."
    ]
    if top.cllr >= _WEAK_CLLR:
        findings.append("No band does much better than having no evidence.")
    elif others:
        findings.append(
            f"The weakest is {_place(others[-1])}, whose best band has a "
            f"Cllr of {wording.number(others[-1].cllr)}."
        )
    return findings


def _cllr_plots(cllr: xr.DataArray) -> list[Plot]:
    caption = "Cllr along frequency. Lower is better, and the grey line at 1 is no information."
    few = cllr.sizes["vowel"] <= len(style.COLOURS) and cllr.sizes["band"] <= _MOST_BANDS_LISTED
    profiles = panels(plots.cllr_by_band, caption, cllr, ["band", "vowel"] if few else ["band"])
    return on_one_scale(profiles) + _maps(cllr, "Cllr")


def _maps(values: xr.DataArray, name: str) -> list[Plot]:
    grid = grid_bands(values)
    finite = values[..., grid].where(np.isfinite) if grid is not None else None
    if finite is None or not finite.count():
        return []
    caption = (
        f"{name} of every band, by its lower and upper edge, on one scale of colour. Narrow bands "
        "lie along the diagonal. Brighter is better, and the ring marks the best."
    )
    limits = float(finite.min()), float(finite.max())
    return panels(plots.band_map, caption, values, ["band"], limits=limits)


def _formant_regions(cube: xr.Dataset | None) -> Any:
    try:
        return None if cube is None else formant_bands(cube)
    except PcdcubeError:  # too few formants were found, and the profiles stand without them
        return None


def _spectra(cube: xr.Dataset | None, top: xr.Dataset) -> list[Plot]:
    where = {dim: top[dim].item() for dim in ("vowel", "channel")}
    if cube is None or any(label not in np.ravel(cube[dim]) for dim, label in where.items()):
        return []
    cube = cube.sel(where)
    tokens = cube.n_tokens.sum(["session", "repeat", "context"]).to_series()
    speakers = tokens.index[tokens > 0][:2]
    caption = (
        "An example: the mean spectra of the first two speakers, with the band of the highest "
        "F-ratio shaded. The curve at the foot shows what each frequency adds to their distance, "
        "in its default form whatever the F-ratios used."
    )
    band = [(top.band_lo.item(), top.band_hi.item())]
    return [panel(plots.spectra, caption, cube, *speakers, band)] if len(speakers) == 2 else []


def _tables(
    result: xr.Dataset, best: list[xr.Dataset], columns: Mapping[str, str], best_is: str
) -> list[Table]:
    """List a few bands in full, and of many only the best."""
    name, title = next(iter(columns.items()))
    if result.sizes["band"] <= _MOST_BANDS_LISTED:
        points = [result.isel(at) for _, at in each(result[name], [])]
        return [Table(pd.DataFrame(_row(p, columns) for p in points), "Results for every band.")]
    rows = [_row(point, columns) for point in best]
    for row, point in zip(rows, best, strict=True):
        if (full := _full_band(result, point)) is not None:
            row[f"{title} of the full band"] = full[name].item()
    return [Table(pd.DataFrame(rows), f"The band with the {best_is}, for each vowel.")] * bool(rows)


def _row(point: xr.Dataset, columns: Mapping[str, str]) -> dict[str, Any]:
    row = {name.capitalize(): label for name, label in _labels(point).items()}
    row["Band"] = wording.band_name(point)
    for name, title in columns.items():
        if name in point:
            row[title] = point[name].item() * (100 if "%" in title else 1)
    return row
