"""Khodai-Joopari, Clermont & Barlow 2004: where in the spectrum speakers differ."""

from pcdcube.study.design import Design
from pcdcube.study.khodai2004 import sections, steps

DESIGN = Design(
    title="Speaker variability by sub-band, after Khodai-Joopari, Clermont & Barlow 2004",
    method=steps.Method2004,
    plan=steps.plan,
    sections=sections.sections,
    explored="fratio",
)
