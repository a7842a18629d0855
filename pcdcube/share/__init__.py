"""Handing results on: merging, exporting, packing and describing stores."""
