"""Kinoshita, Osanai & Clermont 2018: sub-band likelihood ratios across channels."""

from pcdcube.study.design import Design
from pcdcube.study.kinoshita2018 import sections, steps

DESIGN = Design(
    title="Sub-band voice comparison, after Kinoshita, Osanai & Clermont 2018",
    method=steps.Method2018,
    plan=steps.plan,
    sections=sections.sections,
    explored="band_grid",
)
