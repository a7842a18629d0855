"""What a capable user would write without pcdcube. These use none of its kernels."""

from pathlib import Path

import numpy as np
import xarray as xr
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy import special, stats
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist

from workflows.benchmarks.harness import THREADS, on_threads


def read_sides(cube: Path | xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return session 1 mic and session 2 phone of a cube with no gaps, as (vowel, token, coef)."""
    lpcc = (xr.open_zarr(cube, chunks=None) if isinstance(cube, Path) else cube).lpcc.values
    sides = (lpcc[:, side, :, side].mean(axis=3, dtype=float) for side in (0, 1))
    known, questioned = (side.reshape(-1, *side.shape[2:]).swapaxes(0, 1) for side in sides)
    return known, questioned


def projections(matrices: np.ndarray) -> list[np.ndarray]:
    """Factor each band's matrix, keeping only the axes above 1e-7 of the first."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-7 * values[:, -1:]
    return [u[:, k] * np.sqrt(w[k]) for w, u, k in zip(values, vectors, kept, strict=True)]


def gemm_distances(known: np.ndarray, questioned: np.ndarray, out: np.ndarray) -> np.ndarray:
    """|a|^2 + |b|^2 - 2ab as one float64 product, with the norms in two extra columns."""
    left = np.column_stack([known, np.vecdot(known, known), np.ones(len(known))])
    ones = np.ones(len(questioned))
    right = np.column_stack([-2 * questioned, ones, np.vecdot(questioned, questioned)])
    return np.matmul(left, right.T, out=out)


def tuned_sweep(
    known: np.ndarray, questioned: np.ndarray, matrices: np.ndarray, repeats: int
) -> np.ndarray:
    """Pooled Cllr and Cllr_min over (vowel, band, 2), in reused float32 buffers."""
    axes, count = projections(matrices), known.shape[1]
    speaker = np.arange(count) // repeats
    same_at = np.flatnonzero(speaker[:, None] == speaker)

    def some_bands(job: tuple[int, np.ndarray]) -> list[tuple[float, float]]:
        vowel, bands = job
        wide = np.empty((count, count))
        scores, logs, work = np.empty((3, count * count), np.float32)
        results = []
        for band in bands:
            gemm_distances(known[vowel] @ axes[band], questioned[vowel] @ axes[band], wide)
            np.maximum(wide.ravel(), 1e-12, out=scores)
            same = scores[same_at]
            scores[same_at] = np.inf
            scores.sort()
            n = len(scores) - len(same)
            results.append(_tuned_metrics(same, scores[:n], logs[:n], work[:n]))
        return results

    parts = np.array_split(np.arange(len(axes)), THREADS)
    done = on_threads(some_bands, [(v, part) for v in range(len(known)) for part in parts])
    return np.array([row for rows in done for row in rows]).reshape(len(known), len(axes), 2)


def plain_sweep(
    known: np.ndarray, questioned: np.ndarray, matrices: np.ndarray, repeats: int
) -> np.ndarray:
    """Pooled Cllr, Cllr_min and EER over (vowel, band, 3), from SciPy and llreval."""
    speaker = np.arange(known.shape[1]) // repeats
    is_same = speaker[:, None] == speaker

    def one_band(job: tuple[int, int]) -> tuple[float, float, float]:
        vowel, band = job
        d = cdist(known[vowel], questioned[vowel], "mahalanobis", VI=matrices[band]) ** 2
        same, different = (stats.gamma.fit(d[kind], floc=0) for kind in (is_same, ~is_same))
        log_lr = stats.gamma.logpdf(d, *same) - stats.gamma.logpdf(d, *different)
        eer, cllr, cllr_min = tarnon_2_eer_cllr_mincllr(log_lr[is_same], log_lr[~is_same])
        return cllr, cllr_min, eer

    done = on_threads(one_band, np.ndindex(len(known), len(matrices)))
    return np.array(done).reshape(len(known), len(matrices), 3)


def _gamma_terms(scores: np.ndarray, logs: np.ndarray) -> np.ndarray:
    mean = float(scores.mean())
    s = np.log(mean) - float(logs.mean())
    shape = (3 - s + np.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
    for _ in range(2):
        shape -= (np.log(shape) - special.digamma(shape) - s) / (1 / shape - special.zeta(2, shape))
    return np.array([shape * np.log(shape / mean) - special.gammaln(shape), shape, -shape / mean])


def _tuned_metrics(
    same: np.ndarray, different: np.ndarray, logs: np.ndarray, work: np.ndarray
) -> tuple[float, float]:
    """`different` is sorted. The LR has one turn at most, so it is sorted in two runs."""
    np.log(different, out=logs)
    terms = _gamma_terms(same, np.log(same)) - _gamma_terms(different, logs)
    a, b, c = terms.astype(np.float32)
    same_lr = np.sort(np.log(same) * b + same * c + a)
    logs *= b
    logs += np.multiply(different, c, out=work)
    logs += a
    turn = np.searchsorted(different, -b / c)
    runs = [run if run[0] < run[-1] else run[::-1] for run in np.split(logs, [turn]) if len(run)]
    below = sum(np.searchsorted(run, same_lr) for run in runs)
    np.exp(logs, out=work)
    work += 1
    cost = np.log(work, out=work).mean() + np.logaddexp(0, -same_lr).mean()
    d = np.diff(below, append=len(different)) / len(different)
    s = 1 / len(same)
    share = isotonic_regression(s / (s + d), weights=s + d).x
    best = -special.xlogy(s, share).sum() - special.xlog1py(d, -share).sum()
    return cost / np.log(4), best / np.log(4)
