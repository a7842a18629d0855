"""Commands that validate a system and apply it to a case."""

from pathlib import Path

import pcdcube as pc
from pcdcube.cli.options import THREADS, Compute, Json, Overwrite
from pcdcube.cli.runtime import computing, print_summary


def validate(
    cube: str,
    system: str,
    /,
    *,
    known: str,
    questioned: str,
    leave_out: str = "",
    model: str = "joint",
    features: str = "cepstra",
    bands: str | None = None,
    search: int | None = None,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train one calibrated system, and test it on speakers that it has not seen.

    Example: pcdcube validate cube.zarr system.zarr
    --known session=1,channel=mic --questioned session=2,channel=gsm

    Parameters
    ----------
    cube
        The reference population.
    system
        The store to write. pcdcube export turns its trials into a table.
    known
        The session and channel that are like the case's known sample.
    questioned
        The session and channel that are like the questioned sample.
    leave_out
        Comma-separated speakers to keep out of the population, such as the case's.
    model
        The default allows for unknown lines, rooms and noise. two-covariance, mvkd and gamma
        hold only in the validated conditions.
    features
        Comma-separated kinds of feature to fuse, such as cepstra,formants.
    bands
        The bands to fuse, written as for evaluate; the full band by default.
    search
        Keep only this many of the bands for each score, chosen on training speakers.
    """
    from pcdcube.evidence.case.record import system_record
    from pcdcube.store.targets import check_output

    check_output(system, overwrite=overwrite, inputs=[cube])
    with computing(where):
        result = pc.validate(
            pc.open_cube(cube),
            known,
            questioned,
            leave_out=[name for name in leave_out.split(",") if name.strip()],
            model=model,
            features=features,
            bands=bands,
            search=search,
        )
        pc.save(result, system, overwrite=overwrite, inputs=[cube])
    print_summary({"output": system, "model": model, **system_record(result)}, as_json=as_json)


def compare(
    system: str,
    known: Path,
    questioned: Path,
    folder: Path,
    /,
    *,
    tier: str | None = None,
    known_track: str | None = None,
    questioned_track: str | None = None,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Weigh one case with a validated system: a bounded likelihood ratio, and its report.

    Example: pcdcube compare system.zarr interview.wav call.wav case

    Parameters
    ----------
    system
        The store that validate wrote.
    known
        The known sample: a manifest, an LPCC table, or a recording with its labels beside it.
    questioned
        The questioned sample, in any of those forms.
    folder
        Where to write result.json and report.html.
    tier
        The tier of the label files that holds the vowels.
    known_track
        The side of a lone stereo recording that holds the known speaker.
    questioned_track
        The same for the questioned recording.
    """
    from pcdcube.evidence.case.wording import trial_set

    tracks = {"known_track": known_track, "questioned_track": questioned_track}
    with computing(where):
        case = pc.compare(system, known, questioned, tier=tier, **tracks)
    files = pc.write_case(case, folder, overwrite=overwrite, inputs=[system, known, questioned])
    record = pc.case_record(case)
    brief = {
        "log10_lr": record["log10_lr"],
        "bounds": f"{case.log10_lr_lower:.2f} to {case.log10_lr_upper:.2f}",
        "statement": record["statement"],
        "validation": f"Cllr {case.cllr:.2f} ({case.cllr_low:.2f} to {case.cllr_high:.2f}) "
        + trial_set(case.attrs),
        "flags": record["flags"],
    }
    print_summary((record if as_json else brief) | files._asdict(), as_json=as_json)
