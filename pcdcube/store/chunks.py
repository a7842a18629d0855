"""The chunks of one Zarr array: their keys, their bytes and their checksums.

Chunks go straight through Zarr's codecs, and a task checks the very bytes that it decodes. A
``zarr.Array`` over a store that hashes them took 1.4 to 1.6 times as long on a cube of 280 MB.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numcodecs import VLenUTF8, Zstd

#: Negative levels still squeeze out empty cells, and pass noisy floats at the speed of a copy.
ZSTD_LEVEL = -1

TEXT = "string"

Index = tuple[int, ...]

_zstd = Zstd(level=ZSTD_LEVEL, checksum=True)


def file_checksum(data: bytes) -> str:
    """Return what a store records of a file: its size, and its XXH3-128 hash.

    >>> file_checksum(b"")
    '0:99aa06d3014798d86001c324468d497f'
    """
    return f"{len(data)}:{xxhash.xxh3_128_hexdigest(data)}"


def recorded_size(checksum: str) -> int:
    """Return the size of the file that has this checksum."""
    return int(checksum.partition(":")[0])


@dataclass(frozen=True)
class Grid:
    """An array's path in its store, its type, and its division into equal chunks."""

    path: str
    data_type: str
    shape: tuple[int, ...]
    chunk_shape: tuple[int, ...]

    @classmethod
    def from_metadata(cls, path: str, metadata: Mapping[str, Any]) -> "Grid":
        """Read the grid from an array's ``zarr.json``."""
        chunk_shape = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        return cls(path, metadata["data_type"], tuple(metadata["shape"]), tuple(chunk_shape))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(object if self.data_type == TEXT else self.data_type)

    def indices(self) -> Iterator[Index]:
        """Go through the chunks in C order."""
        pairs = zip(self.shape, self.chunk_shape, strict=True)
        return np.ndindex(*(math.ceil(size / step) for size, step in pairs))

    def key(self, index: Index) -> str:
        """Return the name of a chunk's file."""
        return "/".join([self.path, "c", *map(str, index)])

    def region(self, index: Index) -> tuple[Any, ...]:
        """Return the slices of the array that a chunk holds."""
        axes = zip(index, self.chunk_shape, self.shape, strict=True)
        return tuple(slice(i * step, min((i + 1) * step, size)) for i, step, size in axes)

    def extent(self, index: Index) -> tuple[int, ...]:
        """Return the shape of that part, which is smaller than the chunk at the array's edge."""
        return tuple(part.stop - part.start for part in self.region(index))

    def encode(self, index: Index, block: Any) -> bytes:
        """Turn a block of the array into a chunk's file."""
        block = np.asarray(block, self.dtype.newbyteorder("<"))
        if block.shape != self.extent(index):
            raise ValueError(f"{self.key(index)} has shape {block.shape}, not {self.extent(index)}")
        if block.shape != self.chunk_shape:
            whole = np.full(self.chunk_shape, "" if self.data_type == TEXT else 0, block.dtype)
            whole[tuple(map(slice, block.shape))] = block
            block = whole
        flat = block.ravel()
        return _zstd.encode(VLenUTF8().encode(flat) if self.data_type == TEXT else flat)

    def decode(self, index: Index, data: bytes) -> np.ndarray:
        """Turn a chunk's file into a block of the array."""
        if self.data_type == TEXT:
            flat = VLenUTF8().decode(_zstd.decode(data))
        else:
            flat = np.empty(math.prod(self.chunk_shape), self.dtype.newbyteorder("<"))
            _zstd.decode(data, out=flat)
        return flat.reshape(self.chunk_shape)[(*map(slice, self.extent(index)), ...)]
