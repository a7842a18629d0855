"""Block-diagonal matrices, over vowels or over the two sides."""

import numpy as np


def block_diagonal(blocks: np.ndarray, axis: int = -3) -> np.ndarray:
    """Put the matrices (..., m, n) that lie along `axis` on the diagonal of one."""
    blocks = np.moveaxis(blocks, axis, -3)
    *outer, count, height, width = blocks.shape
    stacked = np.zeros((*outer, count, height, count, width))
    for block in range(count):
        stacked[..., block, :, block, :] = blocks[..., block, :, :]
    return stacked.reshape(*outer, count * height, count * width)


def diagonal_blocks(stacked: np.ndarray, count: int) -> np.ndarray:
    """Undo `block_diagonal` for square matrices."""
    *outer, size, _ = stacked.shape
    blocks = stacked.reshape(*outer, count, size // count, count, size // count)
    return np.einsum("...vfvg->...vfg", blocks)
