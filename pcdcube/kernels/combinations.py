"""An exact search for the one candidate of each token that gives the least or greatest variance.

Write a candidate as its token's mean plus an offset e, and let m be that mean less the mean of
all n tokens. Up to a constant, n times the sum of squares of a combination is then

    sum over i of (2 n m_i.e_i + (n - 1) e_i.e_i)  -  2 sum over i < j of e_i.e_j

The search is branch and bound. It minimises the terms of the last 1, 2, ... tokens in turn, and
each of those optima bounds the searches that follow ("Russian doll" search).
"""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel


def choose_candidates(candidates: np.ndarray, greatest: bool) -> np.ndarray:
    """Choose from (..., token, candidate, feature), and return indices over (..., token).

    A token with NaN takes no part. It gets index 0, as does a token that stands alone.
    """
    *outer, tokens, count, width = candidates.shape
    groups = contiguous(candidates, np.float64).reshape(-1, tokens, count, width)
    means = groups.mean(axis=2)
    filled = np.isfinite(means).all(axis=-1)
    offsets = groups - means[:, :, None]
    sizes = filled.sum(axis=1)[:, None, None]
    means -= np.where(filled[..., None], means, 0).sum(axis=1, keepdims=True) / sizes.clip(1)
    own = 2 * sizes * np.einsum("gtk,gtck->gtc", means, offsets)
    own += (sizes - 1) * np.einsum("gtck,gtck->gtc", offsets, offsets)
    sign = -1.0 if greatest else 1.0
    chosen = _choose(offsets, contiguous(sign * own, np.float64), filled, -2 * sign)
    return chosen.reshape(*outer, tokens)


@kernel
def _choose(
    offsets: np.ndarray, own: np.ndarray, filled: np.ndarray, pair_weight: float
) -> np.ndarray:
    groups, tokens = filled.shape
    chosen = np.zeros((groups, tokens), np.int64)
    for group in range(groups):
        members = np.nonzero(filled[group])[0]
        n = len(members)
        pairs = _pair_costs(offsets[group], members, pair_weight)
        floors = np.zeros(n + 1)
        best = np.zeros(n, np.int64)
        for first in range(n - 1, -1, -1):
            floors[first] = _search(own[group][members], pairs, floors, first, best)
        for token in range(n):
            chosen[group, members[token]] = best[token]
    return chosen


@kernel
def _pair_costs(offsets: np.ndarray, members: np.ndarray, weight: float) -> np.ndarray:
    """Tabulate weight * e_i.e_j over (token, candidate, later token and its candidate)."""
    _, count, width = offsets.shape
    n = len(members)
    pairs = np.zeros((n, count, n * count))
    for token in range(n):
        for candidate in range(count):
            for entry in range((token + 1) * count, n * count):
                other = offsets[members[entry // count], entry % count]
                for k in range(width):
                    product = offsets[members[token], candidate, k] * other[k]
                    pairs[token, candidate, entry] += weight * product
    return pairs


@kernel
def _search(
    own: np.ndarray, pairs: np.ndarray, floors: np.ndarray, first: int, best: np.ndarray
) -> float:
    """Put the cheapest choices for the tokens from `first` on into `best`, and return their cost.

    `floors[t]` is the least that the tokens from t on can cost among themselves.
    """
    n, count, _ = pairs.shape
    costs = np.zeros((n + 1, n * count))  # what each candidate adds to the choices before a token
    spent = np.zeros(n + 1)
    tried = np.zeros(n + 1, np.int64)
    path = np.zeros(n, np.int64)
    lead = best.copy()  # the last search's choices are good ones to try first
    lead[first] = np.argmin(own[first])
    record = np.inf
    token = first
    while token >= first:
        if tried[token] == count:
            token -= 1
            continue
        path[token] = candidate = (lead[token] + tried[token]) % count
        tried[token] += 1
        added = own[token, candidate] + costs[token, token * count + candidate]
        spent[token + 1] = spent[token] + added
        bound = spent[token + 1] + floors[token + 1]
        for later in range(token + 1, n):
            cheapest = np.inf
            for entry in range(later * count, (later + 1) * count):
                cost = costs[token, entry] + pairs[token, candidate, entry]
                costs[token + 1, entry] = cost
                cheapest = min(cheapest, cost)
            bound += cheapest
        if bound < record:
            if token == n - 1:
                record = bound
                for index in range(first, n):
                    best[index] = path[index]
            else:
                token += 1
                tried[token] = 0
    return record
