"""Kinoshita, Osanai & Clermont 2018: sub-band likelihood ratios across channels."""
