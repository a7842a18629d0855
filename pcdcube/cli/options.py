"""Options that several commands share, each defined once."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

Overwrite = Annotated[bool, Parameter(help="Replace the output if pcdcube wrote it.")]
Output = Parameter(name=["--output", "-o"])
Json = Annotated[bool, Parameter(name="--json", help="Print the summary as JSON, for scripts.")]


@Parameter(name="*", group="Where to compute")
@dataclass(frozen=True, kw_only=True)
class Compute:
    """Threads are the default.

    Parameters
    ----------
    workers
        Start a local cluster of this many worker processes.
    scheduler
        Use a running Dask cluster: its scheduler's address, or a scheduler file.
    memory_limit
        The memory of each local worker, such as 2GB.
    """

    workers: int | None = None
    scheduler: str | None = None
    memory_limit: str | None = None


THREADS = Compute()
