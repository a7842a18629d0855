"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pcdcube as pc
from pcdcube.cli.options import THREADS, Compute, Json, Output, Overwrite
from pcdcube.cli.runtime import computing, print_summary


def report(
    *stores: Annotated[str, Parameter(required=True)],
    output: Annotated[Path, Output],
    title: str | None = None,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write one offline HTML page about any stores, with a band explorer.

    Example: pcdcube report cube.zarr fratio.zarr evaluation.zarr --output report.html

    Parameters
    ----------
    stores
        Stores of any kinds. With a cube, the explorer has F-ratios for any band edges.
    output
        The page to write, such as report.html.
    title
        The page's heading.
    """
    with computing(where):
        page = pc.write_report(stores, output, title=title, overwrite=overwrite)
    print_summary({"report": page}, as_json=as_json)
