"""Validate several systems on one cube, and print their results as a Markdown table.

python workflows/casework/systems_table.py CUBE --known SEL --matched SEL --mismatched SEL
"""

from cyclopts import run

import pcdcube as pc
from pcdcube.analysis.sides import select


def table(cube: str, /, *, known: str, matched: str, mismatched: str) -> None:
    """Compare the known side with a questioned side on its own channel, and on another."""
    population = pc.open_cube(cube)
    three_bands = pc.formant_bands(select(population, known))
    systems = {
        "Gamma, full band": {"model": "gamma"},
        "Gamma, telephone band": {"model": "gamma", "bands": "telephone"},
        "Gamma, three formant bands (2018)": {"model": "gamma", "bands": three_bands},
        "MVKD, full band": {"model": "mvkd"},
        "Two-covariance, formants": {"model": "two-covariance", "features": "formants"},
        "Two-covariance, three formant bands": {"model": "two-covariance", "bands": three_bands},
        "Two-covariance, telephone band": {"model": "two-covariance", "bands": "telephone"},
        "Two-covariance, full band": {"model": "two-covariance"},
        "Joint, full band (default)": {},
    }
    print("| System | Matched Cllr | Matched EER | Mismatched Cllr | Mismatched EER |")
    print("|---|---|---|---|---|")
    for name, options in systems.items():
        results = (
            pc.validate(population, known, side, **options) for side in (matched, mismatched)
        )
        cells = (f"{system.cllr_unbounded:.3f} | {system.eer:.1%}" for system in results)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run(table)
