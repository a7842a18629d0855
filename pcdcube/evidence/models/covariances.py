"""How voices, sessions, channels, contexts and tokens vary, learned from training speakers.

Each fold is reduced once to sums, so that any set of folds is fitted without the data. A voice is
modelled by the joint covariance of a known and a questioned sample. Its off-diagonal block says
what survives both the change of session and the change of channel, which is the learned channel
compensation, and needs no simultaneous recordings.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pcdcube.features.population import Population, Samples, Side, summarise

# Each prior counts as this much data, so it fades as the population grows.
_CONTEXT_PRIOR = 3.0  # tokens, for a context without effect
_ROUND_PRIOR = 40.0  # speakers' vowels, for features that vary alike and independently
_SHARED_PRIOR = 120.0  # speakers, for vowels that vary alike
_TOKEN_PRIOR = 200.0  # tokens, for both of those in the variation of tokens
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
    #: (vowel, 2 feature, 2 feature): of one speaker's two samples, were they endless.
    voices: np.ndarray
    #: (side, vowel, feature, feature): of a token about its sample.
    tokens: np.ndarray
    #: (side, vowel): the mean of 1 / tokens.
    scarcity: np.ndarray


def fold_sums(population: Population, n_folds: int) -> Sums:
    """Reduce each fold of speakers to its sums."""
    folds = [_sums(population.speakers(population.folds == fold)) for fold in range(n_folds)]
    return Sums(*map(np.stack, zip(*folds, strict=True)))


def estimate(folds: Sums, training: np.ndarray, width: int) -> Covariances:
    """Fit `width` features for each row of `training` (set, fold), which marks the folds to use."""
    sums = Sums(*(np.tensordot(training.astype(np.float64), part, 1) for part in folds))
    effects, scatter, freedom = _context_effects(sums, width)
    centres, paired, scarcity = _pair_moments(sums.pairs, sums.squared_weights, effects)
    tokens = _token_covariances(scatter, freedom, paired, scarcity)
    # What the pairs hold of the tokens' variation is best told by its unshrunk estimate.
    observed = (scatter + width * tokens) / (freedom[..., None, None] + width)
    voices = _voices(paired - joint(observed * scarcity[..., None, None]), sums.speakers, tokens)
    # A vowel that no training speaker has on both sides gets no model.
    centres[np.broadcast_to(sums.pairs[:, :1, :, 0, -1, 0, -1] == 0, scarcity.shape)] = np.nan
    return Covariances(effects, centres, voices, tokens, scarcity)


def fitted_in_batches(
    population: Population, training: np.ndarray
) -> Iterator[tuple[np.ndarray, Covariances]]:
    """Yield a few rows of `training` at a time, with their `estimate`."""
    sums = fold_sums(population, training.shape[1])
    for sets in np.split(training, range(_SETS_AT_ONCE, len(training), _SETS_AT_ONCE)):
        yield sets, estimate(sums, sets, population.known.cells.shape[-1])


def estimate_derived(
    sets: Iterable[list[Samples]], population: Population, tokens: np.ndarray
) -> Covariances:
    """Fit samples that have no contexts left, and whose covariances of `tokens` are known.

    Each training set gives its two sides, over (speaker, session, repeat) as in `population`.
    """
    sums = (_speaker_sums(known, questioned, population) for known, questioned in sets)
    pairs, squared_weights, speakers = map(np.stack, zip(*sums, strict=True))
    effects = tokens[..., :0, :]
    centres, paired, scarcity = _pair_moments(pairs, squared_weights, effects)
    voices = _voices(paired - joint(tokens * scarcity[..., None, None]), speakers, tokens)
    return Covariances(effects, centres, voices, tokens, scarcity)


def joint(sides: np.ndarray) -> np.ndarray:
    """Put the two sides' matrices (set, side, vowel, n, n) on the diagonal of one."""
    known, questioned = sides[:, 0], sides[:, 1]
    zeros = np.zeros_like(known)
    return np.block([[known, zeros], [zeros, questioned]])


def _sums(fold: Population) -> Sums:
    cells, freedom = zip(*(_cell_scatter(side, fold.contexts) for side in fold[:2]), strict=True)
    known, questioned = (summarise(side.cells, side.tokens, fold.contexts) for side in fold[:2])
    return Sums(np.stack(cells), np.stack(freedom), *_speaker_sums(known, questioned, fold))


def _speaker_sums(
    known: Samples, questioned: Samples, population: Population
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs, squared weights and speakers of `Sums`."""
    rows = _rows(known), _rows(questioned)
    groups = [_pair_sums(*rows, pairing) for pairing in _pairings(population)]
    pairs, weights = map(np.stack, zip(*groups, strict=True))
    return pairs, (weights**2).sum(axis=2), weights.any(axis=0).sum(axis=1)


def _cell_scatter(side: Side, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Vowel, speaker's session, repeat, context.
    tokens = np.moveaxis(side.tokens, 3, 0).astype(np.float64)
    tokens = tokens.reshape(len(tokens), -1, *tokens.shape[3:])
    width = side.cells.shape[-1]
    cells = np.moveaxis(side.cells, 3, 0).reshape(*tokens.shape, width).astype(np.float64)
    totals = np.maximum(tokens.sum(axis=(2, 3)), 1)[..., None]
    cells -= (np.einsum("vsrc,vsrcf->vsf", tokens, cells) / totals)[:, :, None, None]
    weighted = cells * tokens[..., None]
    flat = (len(tokens), -1, width)
    features = weighted.reshape(flat).mT @ cells.reshape(flat)
    mixed = weighted.sum(axis=(1, 2))[:, contexts]
    counts = tokens.sum(axis=2)[..., contexts]
    shares = counts.sum(axis=1)[..., None] * np.eye(len(contexts)) - (counts / totals).mT @ counts
    freedom = np.maximum((tokens > 0).sum(axis=(2, 3)) - 1, 0).sum(axis=1)
    return np.block([[features, mixed.mT], [mixed, shares]]), freedom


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
    known: tuple[np.ndarray, ...], questioned: tuple[np.ndarray, ...], pairing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the products of paired `_rows`, and the weights (vowel, speaker) of their speakers."""
    (first, first_trust), (second, second_trust) = known, questioned
    weights = first_trust[..., :, None] * pairing * second_trust[..., None, :]
    weights /= np.maximum((weights > 0).sum(axis=(2, 3), keepdims=True), 1)

    def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        flat = (len(left), -1, left.shape[-1])
        return left.reshape(flat).mT @ right.reshape(flat)

    across = products(first, weights @ second)
    upper = [products(first, weights.sum(axis=3)[..., None] * first), across]
    lower = [across.mT, products(second, weights.sum(axis=2)[..., None] * second)]
    return np.stack([np.stack(upper, 2), np.stack(lower, 2)], 1), weights.sum(axis=(2, 3))


def _rows(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return rows (vowel, speaker, session and repeat, row), and the square root of a weight."""
    tokens = samples.tokens[..., None]
    rows = [
        samples.means,
        samples.contexts,
        1 / np.where(tokens > 0, tokens, 1),
        np.ones_like(tokens),
    ]
    table = np.moveaxis(np.concatenate([*rows, samples.reliability[..., None]], axis=-1), 3, 0)
    table = table.reshape(*table.shape[:2], table.shape[2] * table.shape[3], table.shape[4])
    return table[..., :-1], np.sqrt(table[..., -1])


def _context_effects(sums: Sums, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress cells on context within sessions; also return the residual scatter and freedom."""
    mixed, shares = sums.cells[..., width:, :width], sums.cells[..., width:, width:]
    inverse = np.linalg.inv(shares + _CONTEXT_PRIOR * np.eye(shares.shape[-1]))
    effects = inverse @ mixed
    residual = sums.cells[..., :width, :width] - effects.mT @ (mixed + _CONTEXT_PRIOR * effects)
    hat = inverse @ shares
    spent = 2 * np.trace(hat, axis1=-2, axis2=-1) - (hat * hat.mT).sum(axis=(-2, -1))
    return effects, residual, np.maximum(sums.freedom - spent, 0)


def _pair_moments(
    pairs: np.ndarray, squared_weights: np.ndarray, effects: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the centres, joint covariance and scarcity of pairs, without their contexts."""
    sets, _, vowels, contexts, width = effects.shape
    identity = np.broadcast_to(np.eye(width), (sets, 2, vowels, width, width))
    rest = np.zeros((sets, 2, vowels, 2, width))
    compensate = joint(np.concatenate([identity, -effects, rest], axis=3))[:, None]
    row = width + contexts + 2
    pairs = pairs.reshape(sets, 2, vowels, 2 * row, 2 * row)
    weights = pairs[..., -1, -1]
    divisors = np.where(weights > 0, weights, 1)
    totals = pairs[..., -1:, :] @ compensate
    means = totals / divisors[..., None, None]
    scatter = (compensate.mT @ pairs @ compensate - means.mT @ totals).sum(axis=1)
    freedom = (weights - squared_weights / divisors).sum(axis=1)
    covariance = scatter / np.where(freedom > 1e-9, freedom, np.inf)[..., None, None]
    scarcity = pairs[..., -1, [row - 2, -2]].sum(axis=1)
    scarcity /= np.maximum(weights.sum(axis=1), 1e-9)[..., None]
    centres = means[:, 0].reshape(sets, vowels, 2, width).swapaxes(1, 2)
    return centres.copy(), covariance, np.where(scarcity > 0, scarcity, 1).swapaxes(1, 2)


def _token_covariances(
    scatter: np.ndarray, freedom: np.ndarray, paired: np.ndarray, scarcity: np.ndarray
) -> np.ndarray:
    """Where sessions have single cells, all that differs within a pair is put down to tokens."""
    vowels, width = scatter.shape[2:4]
    difference = np.hstack([np.eye(width), -np.eye(width)])
    assumed = difference @ paired @ difference.T / scarcity.sum(axis=1)[..., None, None]
    weights = freedom + 1
    observed = (scatter + assumed[:, None]) / weights[..., None, None]
    flat = observed.reshape(-1, vowels, width, width), weights.reshape(-1, vowels)
    return _regularised(*flat, _TOKEN_PRIOR, _TOKEN_PRIOR, 1).reshape(scatter.shape)


def _voices(observed: np.ndarray, speakers: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    voices = _nearest_valid(_regularised(observed, speakers, _SHARED_PRIOR, _ROUND_PRIOR, 2))
    doubt = _SESSION_PRIOR / (_SESSION_PRIOR + speakers.sum(axis=1))
    return voices + doubt[:, None, None, None] * joint(tokens)


def _regularised(
    matrices: np.ndarray, counts: np.ndarray, shared_prior: float, round_prior: float, sides: int
) -> np.ndarray:
    """Shrink matrices (set, vowel, n, n) to their mean, and that to multiples of the identity."""
    counts = counts[..., None, None]
    total = counts.sum(axis=1, keepdims=True)
    shared = (counts * matrices).sum(axis=1, keepdims=True) / np.maximum(total, 1)
    width = matrices.shape[-1] // sides
    levels = np.einsum("sifjf->sij", shared.reshape(-1, sides, width, sides, width)) / width
    rounded = np.kron(levels, np.eye(width))[:, None]
    shared = (total * shared + round_prior * rounded) / (total + round_prior)
    return (counts * matrices + shared_prior * shared) / (counts + shared_prior)


def _nearest_valid(matrices: np.ndarray) -> np.ndarray:
    """A difference of covariances can have negative variances; set those to zero."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.maximum(values, 0)[..., None, :]) @ vectors.mT
