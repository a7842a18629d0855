"""Labels are text: trimmed, in NFC, and in natural order."""

import unicodedata
from collections.abc import Iterable, Mapping

from natsort import natsort_keygen

from pcdcube.errors import PcdcubeError

#: Labels to keep for each dimension or speaker fact, as a mapping or as ``session=1,channel=mic``.
Selection = Mapping[str, object] | str

_natural_key = natsort_keygen()


def clean_label(value: object) -> str:
    """Return the one spelling of a label that cubes hold."""
    return unicodedata.normalize("NFC", str(value).strip())


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sort the distinct labels with their numbers compared by value.

    >>> natural_order(["s10", "s2", "7", "007", "s2"])
    ['007', '7', 's2', 's10']
    """
    return sorted(set(labels), key=lambda label: (_natural_key(label), label))


def parse_selection(selection: Selection) -> dict[str, list[str]]:
    """Turn a selection into lists of labels. In text, a name is repeated for several labels.

    >>> parse_selection("session=1,repeat=1,repeat=2")
    {'session': ['1'], 'repeat': ['1', '2']}
    """
    if not isinstance(selection, str):
        return {name: _as_labels(value) for name, value in selection.items()}
    parsed: dict[str, list[str]] = {}
    for part in filter(str.strip, selection.split(",")):
        name, equals, label = part.partition("=")
        if not (equals and name.strip() and label.strip()):
            raise PcdcubeError(
                f"Cannot read {part!r} in the selection {selection!r}. "
                "Write NAME=LABEL pairs, such as session=1,channel=mic."
            )
        parsed.setdefault(name.strip(), []).append(clean_label(label))
    return parsed


def format_selection(selection: Mapping[str, list[str]]) -> str:
    """Write a parsed selection as the text that `parse_selection` reads."""
    return ",".join(f"{name}={label}" for name, labels in selection.items() for label in labels)


def _as_labels(value: object) -> list[str]:
    if hasattr(value, "values") and hasattr(value, "dims"):
        value = value.values
    if hasattr(value, "tolist"):
        value = value.tolist()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [clean_label(label) for label in (value if several else [value])]  # type: ignore[attr-defined]
