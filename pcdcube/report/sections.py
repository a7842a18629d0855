"""What a page is made of. All text is plain: the page escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure and its caption. One of a single panel's width shares its row with another."""

    figure: Figure
    caption: str


@dataclass(frozen=True)
class Table:
    """A table and its caption. A named index becomes the first columns; numbers are rounded."""

    frame: pd.DataFrame
    caption: str


@dataclass(frozen=True)
class Section:
    """One titled part of a report.

    Parameters
    ----------
    findings
        Sentences for the top of the page.
    cautions
        Limits of those findings, shown right under them.
    text
        Paragraphs that open the section, before its plots and tables.
    warns
        Set the findings apart as a warning.

    Examples
    --------
    >>> counts = Table(pd.DataFrame({"vowel": ["i"], "tokens": [120]}), "Tokens by vowel")
    >>> Section("Material", findings=["Every speaker has /i/."], tables=[counts]).title
    'Material'
    """

    title: str
    findings: Sequence[str] = ()
    cautions: Sequence[str] = ()
    text: Sequence[str] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    warns: bool = False
