"""A case's folder: its result as JSON, and its report."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from pcdcube.evidence.case.record import case_record
from pcdcube.report.page import write_report
from pcdcube.schema.stamps import require_kind
from pcdcube.store.files import atomic_file, check_file, to_json
from pcdcube.store.location import PathLike


class CaseFiles(NamedTuple):
    """The paths of ``result.json`` and ``report.html``."""

    result: Path
    report: Path


def write_case(
    case: xr.Dataset, folder: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> CaseFiles:
    """Write what `compare` returned as ``result.json`` and ``report.html`` in `folder`.

    Both files appear or neither does. None of `inputs` is ever replaced.

    >>> import pcdcube as pc
    >>> cube = pc.simulate_cube(12, vowels=["i"], channels=["mic"], speaker_effect=0.4)
    >>> system = pc.validate(cube, "session=1", "session=2", leave_out=["s1"])
    >>> known, questioned = (cube.sel(speaker="s1", session=session) for session in "12")
    >>> pc.write_case(pc.compare(system, known, questioned), "case").result.name
    'result.json'
    """
    require_kind(case, "case")
    files, inputs = CaseFiles(Path(folder, "result.json"), Path(folder, "report.html")), [*inputs]
    for file in files:
        check_file(file, overwrite=overwrite, inputs=inputs)
    # The result appears only once its report has, so that the two never disagree for long.
    with atomic_file(files.result, overwrite=overwrite) as aside:
        aside.write_text(to_json(case_record(case), indent=2) + "\n", encoding="utf-8")
        write_report([case], files.report, overwrite=overwrite)
    return files
