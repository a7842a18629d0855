"""A system and a case as plain values, for JSON and for printing."""

from typing import Any

import xarray as xr

from pcdcube.evidence.case import wording
from pcdcube.evidence.system.performance import BOUNDS, VALIDATION_FIGURES
from pcdcube.features.population import SIDES
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.settings import SETTINGS
from pcdcube.schema.stamps import require_kind


def system_record(system: xr.Dataset) -> dict[str, Any]:
    """Return the main results of `validate`."""
    system = system.drop_dims(TRIAL_DIMS).compute()
    set_aside = system.speaker_tokens_set_aside.to_series()
    stressed = system.stress_cllr.to_pandas().round(2).rename_axis(index="conditions")
    return {
        **{name: system[name].item() for name in (*VALIDATION_FIGURES, *BOUNDS)},
        "population": wording.describe_speakers(system),
        "tokens_kept": int(system.speaker_tokens.sum()),
        "tokens_set_aside": int(set_aside.sum()),
        "most_set_aside": set_aside[set_aside > 0].nlargest(3).to_dict(),
        "pause_cllr": float(system.pause_cllr),
        "cllr_by_questioned_tokens": stressed.reset_index().to_dict("records"),
        "warnings": [
            *wording.corpus_warnings(system),
            *filter(None, [wording.uselessness(system)]),
        ],
    }


def case_record(case: xr.Dataset) -> dict[str, Any]:
    """Return what `compare` gave as the plain values of ``result.json``."""
    require_kind(case, "case")
    case, attrs = case.compute(), case.attrs
    shares = case.share.to_dataframe().reset_index()
    share_columns = ["vowel", "band", "feature_kind", "band_lo", "band_hi", "share"]
    described = ("model", "features", *SIDES, *SETTINGS, "synthetic", "content_id")
    return {
        "log10_lr": float(case.log10_lr),
        "log10_lr_unbounded": float(case.log10_lr_unbounded),
        **{name: float(case[name]) for name in BOUNDS},
        "statement": attrs["statement"],
        "flags": case["flags"].to_series().to_dict(),
        "propositions": {
            name: attrs[f"{name}_proposition"] for name in ("same_speaker", "different_speaker")
        },
        "reference_population": attrs["reference_population"],
        "samples": {
            side: {
                "name": attrs[f"{side}_sample"],
                "digest": attrs.get(f"{side}_digest"),
                "tokens": case[f"{side}_tokens"].to_series().to_dict(),
                "tokens_set_aside": case[f"{side}_set_aside"].to_series().to_dict(),
                "quality": case[f"{side}_quality"].to_series().dropna().to_dict(),
            }
            for side in SIDES
        },
        "shares": shares[share_columns].to_dict("records"),
        "tippett": {name: float(case[name]) for name in ("same_above", "different_above")},
        "validation": {
            "conditions": attrs["stress_condition"],
            "length": attrs["stress_length"],
            **{name: case[name].item() for name in VALIDATION_FIGURES},
        },
        "system": {name: attrs[name] for name in described if name in attrs},
        "limits": case["limits"].values.tolist(),
        "pcdcube_version": attrs["pcdcube_version"],
    }
