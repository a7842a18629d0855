"""What surrounds a command's work: its scheduler, its progress and its summary."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pcdcube.cli.options import Compute


@contextmanager
def computing(where: Compute) -> Iterator[None]:
    """Run the block's Dask work on the chosen scheduler."""
    if where.workers is None and where.scheduler is None:
        yield
        return
    from distributed import Client

    local = {"n_workers": where.workers, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(where.scheduler) if where.scheduler else Client(threads_per_worker=1, **local):
        yield


def print_summary(summary: Mapping[str, Any], *, as_json: bool) -> None:
    """Print a command's result on stdout, as ``name: value`` lines or as JSON."""
    if as_json:
        print(json.dumps(summary, ensure_ascii=False))
        return
    for name, value in summary.items():
        print(f"{name.replace('_', ' ')}: {value}")
