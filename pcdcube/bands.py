"""Band sets, and the matrix that confines a cepstral distance to one band."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.labels import clean_label
from pcdcube.tables import RowFaults, numbers, read_table

Basis = Literal["cosine", "sine"]
Scale = Literal["mean", "area"]
Edges = tuple[float, float]

#: Text as the command line takes it, the path of a band table, a list of texts or (lo, hi) pairs,
#: a mapping {vowel: {name: (lo, hi)}}, or any result that has band coordinates.
Bands = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any] | xr.Dataset | xr.DataArray

MAX_BANDS = 200_000


def _formant_bands(*edges: Edges) -> dict[str, Edges]:
    return {f"subF{number}": band for number, band in enumerate(edges, start=1)}


# Table 1 of Kinoshita, Osanai & Clermont 2018.
_JAPANESE = {
    "a": _formant_bands((600, 800), (1200, 1600), (2300, 2800)),
    "e": _formant_bands((300, 600), (1800, 2200), (2500, 2900)),
    "i": _formant_bands((200, 400), (1900, 2400), (2600, 3100)),
    "o": _formant_bands((300, 600), (1000, 1300), (2300, 2700)),
    "ɯ": _formant_bands((200, 400), (1300, 1800), (2200, 2700)),
}
VOWEL_PRESETS = {"kinoshita2018": _JAPANESE | {"u": _JAPANESE["ɯ"]}}
TELEPHONE_BAND = (300.0, 3400.0)

_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"


def band_set(bands: Bands, sample_rate: float, vowels: Sequence[str] = ()) -> xr.Dataset:
    """Resolve a band set into the coordinates that results carry.

    Parameters
    ----------
    bands
        Comma-separated ``full``, ``telephone``, ``LO-HI``, ``sliding:WIDTH:STEP``,
        ``cumulative:FIRST:STEP`` or ``grid:STEP`` (every pair of edges), in Hz. For bands that
        differ by vowel: the preset ``kinoshita2018``, the path of a table with the columns
        lo and hi and, if wanted, vowel and band; or a mapping ``{vowel: {name: (lo, hi)}}``.
    sample_rate
        In Hz. Bands end at half of it.
    vowels
        The vowels that need bands, where bands differ by vowel.

    Returns
    -------
    Coordinates `band`, and `band_lo`, `band_hi` and `band_centre` in Hz over band or over
    (vowel, band).

    Examples
    --------
    >>> band_set("full,1900-2400", 8000).band.values.tolist()
    ['full', '1900-2400']
    >>> band_set("sliding:300:10", 8000).sizes["band"]
    371
    """
    nyquist = sample_rate / 2
    named = _named_bands(bands, nyquist)
    if not named:
        raise PcdcubeError("The band set is empty. Give a band such as 1900-2400, or full.")
    if not isinstance(next(iter(named.values())), Mapping):
        return _coordinates(list(named), np.array(list(named.values()), float), nyquist)
    names, edges = _edges_by_vowel(named, vowels)
    labels = np.array(list(vowels), dtype=object)
    return _coordinates(names, edges, nyquist).assign_coords(vowel=labels)


def band_matrices(
    lo: Any,
    hi: Any,
    sample_rate: float,
    coefs: Any,
    *,
    basis: Basis = "cosine",
    scale: Scale = "mean",
) -> np.ndarray:
    """Return Q = K W K for each band, so that the PCD of a cepstral difference d is d' Q d.

    K = diag(coefs), and W[k, l] is the integral over the band of cos(kw) cos(lw), or of
    sin(kw) sin(lw) for the sine basis. The integral is multiplied by 2 / width for the scale
    ``mean`` and by 2 / pi for ``area``. At full band every choice gives W = I.

    >>> band_matrices(0, 4000, 8000, [1, 2]).round(12) + 0
    array([[1., 0.],
           [0., 4.]])
    """
    require_form(basis, scale)
    k = np.asarray(coefs, dtype=np.intp)
    centre = (np.add(lo, hi) * np.pi / sample_rate)[..., None]
    width = (np.subtract(hi, lo) * 2 / sample_rate)[..., None]  # as a fraction of the full band
    lags = np.arange(2 * k.max() + 1)
    # The band mean of cos(nw), in a form that loses no digits in a narrow band.
    mean_cosine = np.cos(lags * centre) * np.sinc(lags * width / 2)
    if scale == "area":
        mean_cosine *= width
    sign = 1 if basis == "cosine" else -1
    weights = mean_cosine[..., abs(k[:, None] - k)] + sign * mean_cosine[..., k[:, None] + k]
    return weights * np.outer(k, k)


def require_form(basis: str, scale: str) -> None:
    """Refuse a basis or a scale that `band_matrices` does not have."""
    require_choice("basis", basis, ("cosine", "sine"))
    require_choice("scale", scale, ("mean", "area"))


def _named_bands(bands: Bands, nyquist: float) -> Mapping[str, Any]:
    if isinstance(bands, xr.Dataset | xr.DataArray):
        return _bands_of_result(bands)
    if isinstance(bands, Mapping):
        return {clean_label(name): edges for name, edges in bands.items()}
    if isinstance(bands, str) and bands.strip().lower() in VOWEL_PRESETS:
        return VOWEL_PRESETS[bands.strip().lower()]
    if isinstance(bands, os.PathLike) or (isinstance(bands, str) and names_a_table(bands)):
        return _read_band_table(Path(bands))
    parts = filter(str.strip, bands.split(",")) if isinstance(bands, str) else bands
    named = {"full": (0.0, nyquist), "telephone": TELEPHONE_BAND}
    resolved: dict[str, Edges] = {}
    for part in parts:
        if (name := str(part).strip().lower()) in named:
            resolved[name] = named[name]
        else:
            resolved.update((_band_label(*band), band) for band in _expand(part, nyquist))
    return resolved


def names_a_table(text: str) -> bool:
    """Tell the path of a band table from a band set written out, by its suffix."""
    return re.search(r"\.[A-Za-z]{3,4}$", text) is not None


def _band_label(lo: float, hi: float) -> str:
    return f"{lo:.10g}-{hi:.10g}"


def _expand(part: Any, nyquist: float) -> list[Edges]:
    if not isinstance(part, str):
        if np.shape(part) != (2,):
            raise PcdcubeError(f"Cannot read the band {part!r}. Give a list of (lo, hi) pairs.")
        return [(float(part[0]), float(part[1]))]
    text = part.strip().lower()
    if match := re.fullmatch(f"{_NUMBER}[-–]{_NUMBER}", text):
        return [(float(match[1]), float(match[2]))]
    if match := re.fullmatch(f"(sliding|cumulative):{_NUMBER}:{_NUMBER}", text):
        first = float(match[2])
        uppers = _steps(first, float(match[3]), nyquist, text)
        return [(round(hi - first, 6) if match[1] == "sliding" else 0.0, hi) for hi in uppers]
    if match := re.fullmatch(f"grid:{_NUMBER}", text):
        edges = [0.0, *_steps(float(match[1]), float(match[1]), nyquist, text)]
        _check_count(math.comb(len(edges), 2), text)
        return [(lo, hi) for index, lo in enumerate(edges) for hi in edges[index + 1 :]]
    raise PcdcubeError(
        f"Cannot read the band {part!r}. Write full, telephone, LO-HI in Hz (0-{nyquist:g}), "
        f"sliding:WIDTH:STEP, cumulative:FIRST:STEP, grid:STEP, {listing(VOWEL_PRESETS)} "
        "or the path of a band table."
    )


def _steps(first: float, step: float, nyquist: float, text: str) -> list[float]:
    if not (0 < first <= nyquist and step > 0):
        raise PcdcubeError(
            f"The band set {text} needs a step above 0 and a width within 0-{nyquist:g} Hz."
        )
    count = math.floor((nyquist - first) / step + 1e-9) + 1
    _check_count(count, text)
    return [round(first + index * step, 6) for index in range(count)]


def _check_count(count: int, what: str) -> None:
    if count > MAX_BANDS:
        raise PcdcubeError(
            f"{what} has {count:,} bands; the limit is {MAX_BANDS:,}. Take a larger step."
        )


def _bands_of_result(result: xr.Dataset | xr.DataArray) -> Mapping[str, Any]:
    if "band_lo" not in result.coords:
        raise PcdcubeError(
            "A result given as a band set needs the coordinates band_lo and band_hi."
        )
    if "vowel" in result.band_lo.dims:
        return {v: _bands_of_result(result.sel(vowel=v)) for v in result.vowel.values.tolist()}
    names, lo, hi = (np.ravel(result[name]).tolist() for name in ("band", "band_lo", "band_hi"))
    return dict(zip(names, zip(lo, hi, strict=True), strict=True))


def _read_band_table(path: Path) -> Mapping[str, Any]:
    """With no band column, bands are named by their edges; or 1, 2, ... within each vowel."""
    table = read_table(path, required=("lo", "hi"))
    faults = RowFaults(path)
    edges = numbers(table, ["lo", "hi"], faults=faults).tolist()
    by_vowel: dict[Any, dict[str, Edges]] = {}
    for (row, cells), (lo, hi) in zip(table.to_dict("index").items(), edges, strict=True):
        vowel = cells.get("vowel")
        bands = by_vowel.setdefault(vowel, {})
        name = cells.get("band", _band_label(lo, hi) if vowel is None else str(len(bands) + 1))
        if vowel == "" or name == "":
            faults.add(row, f"the {'vowel' if vowel == '' else 'band'} is empty.")
        elif bands.setdefault(name, (lo, hi)) != (lo, hi):
            faults.add(row, f"the band {name} already has other edges.")
    faults.refuse()
    return by_vowel if "vowel" in table else by_vowel.get(None, {})


def _edges_by_vowel(
    table: Mapping[str, Mapping[str, Edges]], vowels: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    if missing := [vowel for vowel in vowels if vowel not in table]:
        raise PcdcubeError(
            f"The band set has no bands for {listing(missing)}; it covers {listing(table)}. "
            "Select those vowels, or give a band table with the others."
        )
    if not len(vowels):
        raise PcdcubeError("These bands differ by vowel, so they need at least one vowel.")
    names = list(dict.fromkeys(name for vowel in vowels for name in table[vowel]))
    if gaps := [f"{v} has no {name}" for v in vowels for name in names if name not in table[v]]:
        raise PcdcubeError(f"Every vowel needs the same band names, but {listing(gaps)}.")
    return names, np.array([[table[vowel][name] for name in names] for vowel in vowels], float)


def _coordinates(names: list[str], edges: np.ndarray, nyquist: float) -> xr.Dataset:
    _check_count(len(names), "The band set")
    lo, hi = edges[..., 0], edges[..., 1]
    invalid = ~((lo >= 0) & (lo < hi) & (hi <= nyquist))
    if invalid.any():
        raise PcdcubeError(
            f"Cannot use the band {listing(_band_label(*band) for band in edges[invalid])}: "
            f"a band runs from a lower to a higher frequency within 0-{nyquist:g} Hz."
        )
    if (tiny := hi <= nyquist / 1000).any():
        raise PcdcubeError(
            f"The band {listing(_band_label(*band) for band in edges[tiny])} lies within "
            f"0-{nyquist / 1000:g} Hz, where there is no speech. Give edges in Hz, not kHz."
        )
    dims = ("vowel", "band")[-lo.ndim :]
    return xr.Dataset(
        coords={
            "band": np.array(names, dtype=object),
            "band_lo": (dims, lo),
            "band_hi": (dims, hi),
            "band_centre": (dims, (lo + hi) / 2),
        }
    )
