"""Progress callbacks."""

from collections.abc import Callable

# Takes the completed fraction, from 0 to 1, and a status message. It may raise to cancel the work.
type Progress = Callable[[float, str], None]


def ignore_progress(fraction: float, message: str) -> None:
    """Discard a progress report. This is the default callback."""


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps fractions from 0 to 1 onto the range `start` to `end` of `progress`."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
