"""Run pcdcube and its peers side by side: ``python -m workflows.benchmarks [GROUP ...]``.

Every group checks that the answers agree before it reports a ratio. A group is a module here whose
`run(folder, quick)` yields rows; `folder` is scratch space, and `quick` asks for tiny inputs.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from workflows.benchmarks.harness import HEADER, THREADS

GROUPS = ("sweeps", "distances", "fratios", "corpus", "scale", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="check the answers on tiny inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {', '.join(unknown)}")
    print(f"{THREADS} threads\n\n{HEADER}", flush=True)
    for group in arguments.groups or GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            module = import_module(f"workflows.benchmarks.{group}")
            for row in module.run(Path(folder), arguments.quick):
                print(row, flush=True)


if __name__ == "__main__":
    main()
