"""Distances, F-ratios, formants and frame selection: kernels mapped over chunks."""
