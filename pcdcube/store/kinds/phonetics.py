"""Formants, steady-state frames and variance profiles."""

from pcdcube.store.kinds.entries import Kind, Variable

KINDS: dict[str, Kind] = {}

VARIABLES: dict[str, Variable] = {}
