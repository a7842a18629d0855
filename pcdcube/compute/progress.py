"""How a scheduler tells of its progress."""

from collections.abc import Callable

#: Hears how many of the current computation's tasks are done, and how many it has.
Watcher = Callable[[int, int], None]
