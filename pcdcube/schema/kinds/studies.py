"""What the two studies add: profiles of variance, checks of score models, and systems compared."""

from pcdcube.schema.kinds.entries import Kind, Variable

KINDS = {
    "variance_profiles": Kind("store of variance profiles", ("speaker_variance", "vowel_variance")),
    "distribution_fits": Kind("store of distribution fits", ("aic", "bic")),
    "lr_correlations": Kind("store of LR correlations", ("correlation",)),
    "calibration_check": Kind("calibration check", ("cllr_before", "cllr_after")),
    "removal_check": Kind("speaker-removal check", ("cllr_seen", "cllr_unseen")),
    "band_systems": Kind("comparison of band systems", ("cllr", "cllr_min", "eer")),
}

VARIABLES = {
    "f_ratio_low": Variable(
        "F-ratio, lower limit", "1", "Of this band's interval from resampling speakers."
    ),
    "f_ratio_high": Variable(
        "F-ratio, upper limit", "1", "Of this band's interval from resampling speakers."
    ),
    "f_ratio_floor": Variable(
        "F-ratio, joint lower limit", "1", "Holds for every band, vowel and channel at once."
    ),
    "speaker_variance": Variable(
        "speaker variance", "1", "Among the speakers' means of one vowel, pooled over vowels."
    ),
    "vowel_variance": Variable(
        "vowel variance", "1", "Among the vowel means of one speaker, pooled over speakers."
    ),
    "trial_kind": Variable("kind of trial", None, "Of the same speaker, or of different ones."),
    "distribution": Variable("distribution", None, "The family that is fitted to the distances."),
    "aic": Variable("AIC", "1", "Akaike's information criterion: the lower, the better."),
    "bic": Variable("BIC", "1", "The Bayesian information criterion: the lower, the better."),
    "n_trials": Variable("trials", "1", "How many were used."),
    "band_pair": Variable("pair of bands", None, "The two bands whose LRs are correlated."),
    "correlation": Variable("correlation", "1", "Pearson's r of two bands' log LRs over trials."),
    "cllr_before": Variable("Cllr before calibration", "bit", "On the tested half of the trials."),
    "cllr_after": Variable("Cllr after calibration", "bit", "On the tested half of the trials."),
    "removal": Variable("removal", "1", "The number of the set of speakers that was removed."),
    "cllr_seen": Variable(
        "Cllr, speakers seen", "bit", "Of the removed speakers' trials, fitted on all trials."
    ),
    "cllr_unseen": Variable(
        "Cllr, speakers unseen", "bit", "Of the removed speakers' trials, fitted without them."
    ),
    "log10_lr_shift": Variable(
        "shift of the log10 LR", "1", "The mean absolute change in the removed speakers' trials."
    ),
    "band_system": Variable("band system", None, "One band, or a way to combine the sub-bands."),
    "validation": Variable("validation", None, "Fitted on all trials, or on other speakers."),
}
