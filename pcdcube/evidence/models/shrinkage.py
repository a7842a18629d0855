"""Making usable covariances of estimates from little data."""

import numpy as np

#: In tokens: each of the two priors that `shrunk` puts on the variation of tokens.
TOKEN_PRIOR = 200.0


def shrunk(
    matrices: np.ndarray,
    counts: np.ndarray,
    shared_prior: float,
    spherical_prior: float,
    sides: int = 1,
) -> np.ndarray:
    """Shrink matrices (set, vowel, n, n) to their mean, and that to multiples of the identity.

    Each step is (count * estimate + prior * target) / (count + prior).
    """
    counts = counts[..., None, None]
    total = counts.sum(axis=1, keepdims=True)
    shared = (counts * matrices).sum(axis=1, keepdims=True) / np.maximum(total, 1)
    width = matrices.shape[-1] // sides
    levels = np.einsum("sifjf->sij", shared.reshape(-1, sides, width, sides, width)) / width
    spherical = np.kron(levels, np.eye(width))[:, None]
    shared = (total * shared + spherical_prior * spherical) / (total + spherical_prior)
    return (counts * matrices + shared_prior * shared) / (counts + shared_prior)


def nearest_semidefinite(matrices: np.ndarray) -> np.ndarray:
    """A difference of covariances can have negative variances; set those to zero."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.maximum(values, 0)[..., None, :]) @ vectors.mT
