"""Opening and naming the results that a report is about."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import xarray as xr

from pcdcube.errors import PcdcubeError
from pcdcube.schema.kinds import KINDS
from pcdcube.store.layout import as_result
from pcdcube.store.location import Folder, PathLike
from pcdcube.store.read import open_store

ResultOrPath = xr.Dataset | xr.DataArray | PathLike
ReportInputs = ResultOrPath | Iterable[ResultOrPath] | Mapping[str, ResultOrPath]

MAX_RESULTS = 100


class Source(NamedTuple):
    """A result, what the page calls it, and the cube it came from if the report has that too."""

    name: str
    result: xr.Dataset
    cube: xr.Dataset | None = None

    @property
    def kind(self) -> str:
        return self.result.attrs["kind"]


def open_sources(results: ReportInputs) -> list[Source]:
    """Open stores and check results. Each gets a name of its own, and none shows its folder."""
    if isinstance(results, xr.Dataset | xr.DataArray | str | os.PathLike):
        results = [results]
    given: list[tuple[Any, Any]]
    given = list(results.items()) if isinstance(results, Mapping) else [(None, r) for r in results]
    if len(given) > MAX_RESULTS:
        raise PcdcubeError(
            f"A report holds up to {MAX_RESULTS} results, not {len(given):,}. Write several."
        )
    sources = [_open(name, result) for name, result in given]
    cubes = {s.result.attrs.get("content_id"): s.result for s in sources if s.kind == "cube"}
    totals, seen = Counter(source.name for source in sources), Counter[str]()
    named = []
    for source in sources:
        name, result = source.name, source.result
        seen[name] += 1
        # A result that is not yet saved still carries the identity of its cube.
        origin = result.attrs.get("derived_from") if "source" in result.encoding else None
        origin = origin or result.attrs.get("content_id")
        unique = name if totals[name] == 1 else f"{name} ({seen[name]})"
        named.append(Source(unique, result, cubes.get(origin) if origin else None))
    return named


def _open(name: str | None, given: ResultOrPath) -> Source:
    opened = open_store(given) if isinstance(given, str | os.PathLike) else given
    result = as_result(opened)
    path = result.encoding.get("source")
    return Source(name or (Folder(path).name if path else KINDS[result.kind].title), result)
