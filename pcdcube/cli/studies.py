"""The commands that run a whole pipeline: the demo, and a study."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import pcdcube as pc
from pcdcube.cli.options import THREADS, Compute, Json, Output, Overwrite
from pcdcube.cli.runtime import computing, print_summary


def demo(
    directory: Path = Path("pcdcube-demo"),
    /,
    *,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run the whole pipeline on synthetic speech, and write its report.

    A second run reuses what is finished; --overwrite makes everything again.

    Example: pcdcube demo

    Parameters
    ----------
    directory
        The folder for the recordings, the stores and the report.
    """
    from pcdcube.study.demo import run_demo

    _name_steps_on_terminal()
    with computing(where):
        summary = run_demo(directory, overwrite=overwrite)
    print_summary(summary, as_json=as_json)


def run(
    study: Path,
    /,
    *,
    corpus: str | None = None,
    output: Annotated[str | None, Output] = None,
    where: Compute = THREADS,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run either paper's study on any corpus, into stores, tables, figures and a report.

    A rerun reuses the steps whose inputs and settings are unchanged.

    Example: pcdcube run study.toml --corpus manifest.csv --output results

    Parameters
    ----------
    study
        A TOML file. The line design = "khodai2004" or design = "kinoshita2018" is enough.
    corpus
        A manifest, an LPCC table or a cube store, in place of the study's own.
    output
        The folder for the results, in place of the study's own.
    """
    _name_steps_on_terminal()
    with computing(where):
        summary = pc.run_study(study, corpus=corpus, output=output, overwrite=overwrite)._asdict()
    report = summary.pop("report")
    print_summary(summary | {"report": report}, as_json=as_json)


def _name_steps_on_terminal() -> None:
    level = logging.INFO if sys.stderr.isatty() else logging.WARNING
    logging.getLogger("pcdcube.study").setLevel(level)
