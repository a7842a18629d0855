"""The designs that a study file can name."""

from pcdcube.study import comparison, comparison_sections, variability, variability_sections
from pcdcube.study.parts import Design

DESIGNS = {
    "khodai2004": Design(
        "Speaker variability by sub-band, after Khodai-Joopari, Clermont & Barlow 2004",
        variability.Variability,
        variability.plan,
        variability_sections.sections,
        "fratio",
    ),
    "kinoshita2018": Design(
        "Sub-band voice comparison, after Kinoshita, Osanai & Clermont 2018",
        comparison.Comparison,
        comparison.plan,
        comparison_sections.sections,
        "band_grid",
    ),
}
