"""The designs that a study file can name."""

from pcdcube.study.design import Design
from pcdcube.study.khodai2004 import sections as variability_sections
from pcdcube.study.khodai2004 import steps as variability
from pcdcube.study.kinoshita2018 import sections as comparison_sections
from pcdcube.study.kinoshita2018 import steps as comparison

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
