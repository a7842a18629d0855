"""How speakers, sessions, channels, contexts and tokens vary, learned from training speakers.

On each side, the mean x of a sample's n tokens of a vowel, with the shares c of its contexts, is

    x = centre + c' effects + z + e,    e ~ N(0, W / n)

W is the covariance within a sample, and z is what speaker and session add. One speaker's known and
questioned z are jointly N(0, B). The off-diagonal block of B says what survives both the change of
session and the change of channel, which is the learned channel compensation, and needs no
simultaneous recordings. W and B are method-of-moments estimates, shrunk towards simpler matrices.

Each fold is reduced once to sums, so that any set of folds is fitted without the data.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.blocks import block_diagonal
from pcdcube.evidence.models.contexts import cell_scatter, regress_on_contexts
from pcdcube.evidence.models.shrinkage import TOKEN_PRIOR, nearest_semidefinite, shrunk
from pcdcube.features.pooling import HALF_RELIABLE, Samples
from pcdcube.features.population import KNOWN, Population

#: Of arrays over (set, side, vowel, ...).
SIDE_AXIS = 1

# Each prior counts as this much data, so it fades as the population grows.
_SPHERICAL_PRIOR = 40.0  # speakers' vowels, for features that vary alike and independently
_SHARED_PRIOR = 120.0  # speakers, for vowels that vary alike
_SESSION_PRIOR = 3.0  # speakers' vowels, for sessions that differ as much as two tokens

_SETS_AT_ONCE = 16


class Sums(NamedTuple):
    """Sums over speakers, under a leading axis of folds or of training sets.

    A row is a mean's features followed by its context shares.
    """

    #: (side, vowel, row, row): scatter of cells about their speaker's session mean.
    cells: np.ndarray
    #: (side, vowel): its degrees of freedom.
    freedom: np.ndarray
    #: (group, vowel, 2, row + 2, 2, row + 2): weighted products of same-speaker pairs, known side
    #: first. 1 / tokens and 1 follow each row. The compared sessions are group 0; others group 1.
    pairs: np.ndarray
    #: (group, vowel): the squared weights of speakers.
    squared_weights: np.ndarray
    #: (vowel,): speakers with a pair.
    speakers: np.ndarray


class Covariances(NamedTuple):
    """A fitted population, under a leading axis of training sets."""

    #: (side, vowel, context, feature)
    context_effects: np.ndarray
    #: (side, vowel, feature): the mean of the compared session and channel.
    centres: np.ndarray
    #: (vowel, 2 feature, 2 feature): B, with the known side first.
    between: np.ndarray
    #: (side, vowel, feature, feature): W.
    within: np.ndarray
    #: (side, vowel): E[1/n], over the training samples.
    inverse_tokens: np.ndarray


class _Rows(NamedTuple):
    """One side's samples, over (vowel, speaker, session and repeat)."""

    #: (..., row + 2): a row of `Sums`, then 1 / tokens and 1.
    values: np.ndarray
    #: A pair's weight is the product of its samples': the geometric mean of their reliabilities.
    weights: np.ndarray


def fold_sums(population: Population, n_folds: int) -> Sums:
    """Reduce each fold of speakers to its sums."""
    folds = [_sums(population.speakers(population.folds == fold)) for fold in range(n_folds)]
    return Sums(*map(np.stack, zip(*folds, strict=True)))


def estimate(folds: Sums, training: np.ndarray, width: int) -> Covariances:
    """Fit `width` features for each row of `training` (set, fold), which marks the folds to use."""
    sums = Sums(*(np.tensordot(training.astype(np.float64), part, 1) for part in folds))
    effects, scatter, freedom = regress_on_contexts(sums.cells, sums.freedom, width)
    centres, paired, inverse_tokens = _pair_moments(sums.pairs, sums.squared_weights, effects)
    within = _within(scatter, freedom, paired, inverse_tokens)
    # B = cov(pairs) - diag(W_k, W_q) E[1/n]. What the pairs hold of W is best told unshrunk.
    observed = (scatter + width * within) / (freedom[..., None, None] + width)
    noise = block_diagonal(observed * inverse_tokens[..., None, None], SIDE_AXIS)
    between = _between(paired - noise, sums.speakers, within)
    # A vowel that no training speaker has on both sides gets no model.
    compared_weight = sums.pairs[:, :1, :, KNOWN, -1, KNOWN, -1]
    centres[np.broadcast_to(compared_weight == 0, inverse_tokens.shape)] = np.nan
    return Covariances(effects, centres, between, within, inverse_tokens)


def fitted_in_batches(population: Population, training: np.ndarray) -> Iterator[Covariances]:
    """Yield the `estimate` of a few rows of `training` at a time."""
    sums = fold_sums(population, training.shape[1])
    for sets in np.split(training, range(_SETS_AT_ONCE, len(training), _SETS_AT_ONCE)):
        yield estimate(sums, sets, population.known.cells.shape[-1])


def _sums(fold: Population) -> Sums:
    cells, freedom = zip(*(cell_scatter(side, fold.contexts) for side in fold.sides), strict=True)
    known, questioned = map(_rows, fold.pooled())
    groups = [_pair_sums(known, questioned, pairing) for pairing in _pairings(fold)]
    pairs, weights = map(np.stack, zip(*groups, strict=True))
    speakers = weights.any(axis=0).sum(axis=1)
    return Sums(np.stack(cells), np.stack(freedom), pairs, (weights**2).sum(axis=2), speakers)


def _pairings(population: Population) -> list[np.ndarray]:
    """Mark which (session, repeat) pairs are the compared ones, and which others are like them."""
    sessions, repeats = population.known.tokens.shape[1:3]
    compared = np.zeros((sessions, sessions))
    compared[population.known.session, population.questioned.session] = 1
    if population.same_session:
        alike, across = np.eye(sessions), 1 - np.eye(repeats)
    else:
        alike, across = 1 - np.eye(sessions), np.ones((repeats, repeats))
    return [np.kron(compared, across), np.kron(alike - compared, across)]


def _pair_sums(
    known: _Rows, questioned: _Rows, pairing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the products of paired rows, and the weights (vowel, speaker) of their speakers."""
    first, second = known.values, questioned.values
    weights = known.weights[..., :, None] * pairing * questioned.weights[..., None, :]
    # A speaker counts once, however many pairs they have.
    weights /= np.maximum((weights > 0).sum(axis=(2, 3), keepdims=True), 1)

    def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        flat = (len(left), -1, left.shape[-1])
        return left.reshape(flat).mT @ right.reshape(flat)

    across = products(first, weights @ second)
    upper = [products(first, weights.sum(axis=3)[..., None] * first), across]
    lower = [across.mT, products(second, weights.sum(axis=2)[..., None] * second)]
    return np.stack([np.stack(upper, 2), np.stack(lower, 2)], 1), weights.sum(axis=(2, 3))


def _rows(samples: Samples) -> _Rows:
    tokens = samples.tokens[..., None]
    rows = [
        samples.means,
        samples.contexts,
        1 / np.where(tokens > 0, tokens, 1),
        np.ones_like(tokens),
        samples.reliability(HALF_RELIABLE)[..., None],
    ]
    table = np.moveaxis(np.concatenate(rows, axis=-1), 3, 0)
    table = table.reshape(*table.shape[:2], table.shape[2] * table.shape[3], table.shape[4])
    return _Rows(table[..., :-1], np.sqrt(table[..., -1]))


def _pair_moments(
    pairs: np.ndarray, squared_weights: np.ndarray, effects: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the centres, joint covariance and E[1/n] of pairs, without their contexts."""
    sets, _, vowels, contexts, width = effects.shape
    identity = np.broadcast_to(np.eye(width), (sets, 2, vowels, width, width))
    rest = np.zeros((sets, 2, vowels, 2, width))
    # The linear map from a pair's two rows to its two x - c' effects.
    compensate = block_diagonal(np.concatenate([identity, -effects, rest], axis=3), SIDE_AXIS)
    compensate = compensate[:, None]
    row = width + contexts + 2
    pairs = pairs.reshape(sets, 2, vowels, 2 * row, 2 * row)
    weights = pairs[..., -1, -1]
    divisors = np.where(weights > 0, weights, 1)
    totals = pairs[..., -1:, :] @ compensate
    means = totals / divisors[..., None, None]
    scatter = (compensate.mT @ pairs @ compensate - means.mT @ totals).sum(axis=1)
    # Unbiased under reliability weights: divide by sum(w) - sum(w^2) / sum(w), over the groups.
    freedom = (weights - squared_weights / divisors).sum(axis=1)
    covariance = scatter / np.where(freedom > 1e-9, freedom, np.inf)[..., None, None]
    inverse_tokens = pairs[..., -1, [row - 2, -2]].sum(axis=1)
    inverse_tokens /= np.maximum(weights.sum(axis=1), 1e-9)[..., None]
    centres = means[:, 0].reshape(sets, vowels, 2, width).swapaxes(1, 2)
    return (
        centres.copy(),
        covariance,
        np.where(inverse_tokens > 0, inverse_tokens, 1).swapaxes(1, 2),
    )


def _within(
    scatter: np.ndarray, freedom: np.ndarray, paired: np.ndarray, inverse_tokens: np.ndarray
) -> np.ndarray:
    """Return W: the residual scatter over its degrees of freedom, shrunk.

    One more degree of freedom puts all that differs within a pair down to tokens, as
    cov(x_k - x_q) / (E[1/n_k] + E[1/n_q]). It decides where sessions have single cells.
    """
    vowels, width = scatter.shape[2:4]
    difference = np.hstack([np.eye(width), -np.eye(width)])
    assumed = difference @ paired @ difference.T / inverse_tokens.sum(axis=1)[..., None, None]
    weights = freedom + 1
    observed = (scatter + assumed[:, None]) / weights[..., None, None]
    flat = observed.reshape(-1, vowels, width, width), weights.reshape(-1, vowels)
    return shrunk(*flat, TOKEN_PRIOR, TOKEN_PRIOR).reshape(scatter.shape)


def _between(observed: np.ndarray, speakers: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Return B: shrunk, made a covariance, and with a prior's worth of session variation added."""
    between = shrunk(observed, speakers, _SHARED_PRIOR, _SPHERICAL_PRIOR, sides=2)
    prior_share = _SESSION_PRIOR / (_SESSION_PRIOR + speakers.sum(axis=1))
    session = prior_share[:, None, None, None] * block_diagonal(within, SIDE_AXIS)
    return nearest_semidefinite(between) + session
