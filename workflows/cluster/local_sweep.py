"""Sweep Cllr over bands on worker processes of this machine.

python workflows/cluster/local_sweep.py CUBE OUTPUT --known SEL --questioned SEL
"""

from cyclopts import run

import pcdcube as pc


def sweep(
    cube: str,
    output: str,
    /,
    *,
    known: str,
    questioned: str,
    bands: str = "sliding:300:100",
    workers: int = 2,
    memory_limit: str = "1GB",
) -> None:
    """Evaluate every band of a cube on a local cluster, and print each vowel's best."""
    with pc.computing(workers=workers, memory_limit=memory_limit):
        result = pc.evaluate(pc.open_cube(cube), bands=bands, known=known, questioned=questioned)
        pc.save(result, output)
    print(pc.open_store(output).cllr.compute().idxmin("band").to_series().to_string())


# Worker processes import this file again, and must not start a cluster of their own.
if __name__ == "__main__":
    run(sweep)
