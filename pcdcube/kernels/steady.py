"""The frames that best represent a token."""

import numpy as np


def steady_frames(frame_cepstra: np.ndarray, count: int = 4) -> np.ndarray:
    """Return the indices of the `count` frames that best represent a token, the best first.

    `frame_cepstra` lies over (frame, coef), from c_1. The chosen frames have the least summed
    full-band PCD to all frames of the token, which makes them the nearest to its mean. A token
    with fewer than `count` frames has them repeated.

    >>> steady_frames(np.array([[0.0], [4.0], [5.0], [6.5], [9.0]]), count=2).tolist()
    [2, 1]
    """
    index_weights = np.arange(1, frame_cepstra.shape[1] + 1)
    offsets = (frame_cepstra - frame_cepstra.mean(axis=0)) * index_weights
    ranked = np.argsort(np.einsum("fk,fk->f", offsets, offsets), kind="stable")
    return ranked[np.arange(count) % len(ranked)]
