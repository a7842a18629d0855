"""Plots of results. Each draws on `ax`, or on a new pyplot figure, and returns the Axes."""

from pcdcube.report.plots.bands import band_map, band_profile, cllr_by_band, fratio_profile
from pcdcube.report.plots.casework import shares, speaker_results
from pcdcube.report.plots.cubes import filled_cells, spectra
from pcdcube.report.plots.trials import det, ece, pav, score_distributions, tippett
from pcdcube.report.style import save_figure, subplots

__all__ = [
    "band_map",
    "band_profile",
    "cllr_by_band",
    "det",
    "ece",
    "filled_cells",
    "fratio_profile",
    "pav",
    "save_figure",
    "score_distributions",
    "shares",
    "speaker_results",
    "spectra",
    "subplots",
    "tippett",
]
