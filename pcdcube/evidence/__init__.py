"""Likelihood ratios: models, calibration, metrics, validated systems and cases."""
