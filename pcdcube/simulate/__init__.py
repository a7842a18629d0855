"""Synthetic cubes and speech, and simulated channels."""
