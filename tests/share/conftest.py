"""The small cube of the store tests."""

from tests.store.conftest import cube, small_chunks, store

__all__ = ["cube", "small_chunks", "store"]
