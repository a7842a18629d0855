"""The frames that best represent a token."""

import math

import numpy as np

# A longer token is represented by an even sample of its frames, so that time grows with its length.
_MOST_FRAMES = 128


def steady_frames(frame_cepstra: np.ndarray, count: int = 4) -> np.ndarray:
    """Return the indices of the `count` frames that best represent a token, the best first.

    `frame_cepstra` lies over (frame, coef), from c_1. Frames are ranked by their summed full-band
    PCD to the nearer half of the token's frames. That finds where the spectrum dwells: the mean
    would be drawn towards the transitions. A token with too few frames has them repeated.

    >>> steady_frames(np.array([[0.0], [3.0], [3.2], [3.3], [6.0], [9.0]]), count=2).tolist()
    [3, 2]
    """
    frames, order = frame_cepstra.shape
    weighted = (frame_cepstra - frame_cepstra.mean(axis=0)) * np.arange(1, order + 1)
    squares = np.einsum("fk,fk->f", weighted, weighted)
    sample = slice(None, None, math.ceil(frames / _MOST_FRAMES))
    distances = squares[:, None] + squares[sample] - 2 * weighted @ weighted[sample].T
    nearer_half = np.sort(distances)[:, : distances.shape[1] // 2 + 1]
    return np.argsort(nearer_half.sum(axis=1), kind="stable")[np.arange(count) % frames]
