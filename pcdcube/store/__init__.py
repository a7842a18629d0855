"""The schema of every result, and the one reader and one writer of Zarr."""
