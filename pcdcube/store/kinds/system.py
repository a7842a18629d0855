"""The validated system."""

from pcdcube.store.kinds.entries import Kind, Variable

KINDS: dict[str, Kind] = {}

VARIABLES: dict[str, Variable] = {}
