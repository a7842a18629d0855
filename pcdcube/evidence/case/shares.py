"""What each vowel and band adds to a case's log10 LR."""

from math import comb

import numpy as np

from pcdcube.evidence.system.scorer import Scorer
from pcdcube.features.pooling import Samples, SamplesByKind
from pcdcube.features.population import KNOWN, QUESTIONED


def vowel_shares(
    scorer: Scorer, known: SamplesByKind, questioned: SamplesByKind, band_kinds: np.ndarray
) -> np.ndarray:
    """Return shares over (vowel, band) that add up to the log10 LR; NaN if nothing is scored.

    `band_kinds` names each band's kind of feature. Vowels that are scored as one divide their
    score by Shapley's rule: each gets what it adds, averaged over every order in which the vowels
    could be added.
    """
    by_kind = scorer.models.by_kind
    vowels = known[next(iter(by_kind))].tokens.shape[1]
    rows = {kind: model.scored_under(vowels) for kind, model in by_kind.items()}
    # Bit b of a subset's number keeps the b-th vowel of every score, so all scores share subsets.
    bits = {kind: np.tril(own[:, None] == own, -1).sum(axis=1) for kind, own in rows.items()}
    size = 1 + max(own.max() for own in bits.values())
    subsets = np.arange(2**size)

    def prepared(samples: SamplesByKind, side: int) -> dict[str, Samples]:
        copies = {kind: samples[kind].take(np.zeros_like(subsets)) for kind in by_kind}
        kept = {
            kind: own._replace(tokens=own.tokens * (subsets[:, None] >> bits[kind] & 1))
            for kind, own in copies.items()
        }
        return dict(scorer.models.prepare(kept, side))

    values = scorer.shares(prepared(known, KNOWN), prepared(questioned, QUESTIONED))[
        subsets, subsets
    ]
    values = values.reshape(len(subsets), vowels, -1)
    if np.isnan(values[-1]).all():
        return values[-1]
    by_bit = np.tensordot(_shapley_weights(size), np.nan_to_num(values), 1)
    row_of, bit_of = (np.column_stack([own[kind] for kind in band_kinds]) for own in (rows, bits))
    return by_bit[bit_of, row_of, np.arange(values.shape[-1])]


def _shapley_weights(size: int) -> np.ndarray:
    """Return the matrix (player, subset) from the values of all subsets to the players' shares."""
    holds = np.arange(2**size) >> np.arange(size)[:, None] & 1
    others = holds.sum(axis=0) - holds
    return (2 * holds - 1) / (size * np.vectorize(comb)(size - 1, others))
