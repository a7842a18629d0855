"""The section that a page gives each kind of result."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from pcdcube.report.chapters import casework, corpus, generic, sweeps, trials
from pcdcube.report.sections import Section
from pcdcube.report.sources import Source
from pcdcube.report.wording import CLLR

# In page order: conclusions first, and their material last.
_CHAPTERS: dict[str, Callable[[Source], Section | list[Section]]] = {
    "case": casework.case,
    "system": casework.system,
    "evaluation": sweeps.evaluation,
    "fratio": sweeps.fratio,
    "likelihood_ratios": trials.likelihood_ratios,
    "pcd": trials.distances,
    "cube": corpus.cube,
}


def chapters(sources: Sequence[Source]) -> list[Section]:
    """Write a section for each result. Two of one kind are told apart by their names."""
    totals = Counter(source.kind for source in sources)
    rank = {kind: position for position, kind in enumerate(_CHAPTERS)}
    sections: list[Section] = []
    for source in sorted(sources, key=lambda source: rank.get(source.kind, len(rank))):
        written = _CHAPTERS.get(source.kind, generic.any_result)(source)
        suffix = f": {source.name}" if totals[source.kind] > 1 else ""
        for section in written if isinstance(written, list) else [written]:
            new = [text for text in section.text if text != CLLR or not _explained(sections)]
            sections.append(replace(section, title=section.title + suffix, text=new))
    return sections


def _explained(sections: list[Section]) -> bool:
    return any(CLLR in section.text for section in sections)
