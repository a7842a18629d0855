"""The root exception, and wording that many of its messages share."""

from collections.abc import Iterable


class PcdcubeError(ValueError):
    """Input that pcdcube cannot use. The message names the cause and what to do."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short.

    >>> listing("abcde", most=3)
    'a, b, c and 2 more'
    """
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse an option's value unless it is one of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise PcdcubeError(f"{name} is {value!r}; choose one of: {listing(allowed)}.")
