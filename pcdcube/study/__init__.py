"""Whole studies, run from a study file."""
