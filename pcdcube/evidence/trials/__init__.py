"""Trials and what is measured of them: folds, tiles, metrics, calibration and bounds."""
