"""One case: a known and a questioned sample, compared by a validated system.

A case is a Dataset of kind ``case``:

- scalars `log10_lr` (bounded), `log10_lr_unbounded`, `same_above`, `different_above`;
- `share` over (vowel, band), which sums to `log10_lr` (0 for a vowel that a sample lacks), with
  `band_lo` and `band_hi`; `known_tokens` and `questioned_tokens` over vowel;
- `flags` over flag (short codes as labels; often empty) and `limits` over limit: sentences;
- from the system: the scalars `cllr`, `cllr_low`, `cllr_high`, `cllr_unbounded`, `cllr_min`, `eer`,
  `misleading_same`, `misleading_different`, `n_same`, `n_different`, `n_speakers`,
  `log10_lr_lower`, `log10_lr_upper`, and `tippett_same`, `tippett_different` over threshold;
- attributes: the system's (`known`, `questioned`, `model`, `features`, analysis settings,
  `synthetic`), and the sentences `statement`, `same_speaker_proposition`,
  `different_speaker_proposition` and `reference_population`, and the samples' names
  `known_sample` and `questioned_sample`.

A system has the same scalars and Tippett curves, `log10_lr` and `log10_lr_unbounded` over the four
trial dimensions, and over speaker `fold`, `speaker_cllr`, `speaker_log10_lr_same` and
`speaker_log10_lr_different`.
"""
