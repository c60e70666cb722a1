"""The package's exceptions, and its warning."""

import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of genbound's exceptions."""


class InputError(Error, ValueError):
    """The data, the model or a keyword cannot be used. Nothing was written."""


class RunError(Error, RuntimeError):
    """The run began, and then failed, diverged or was killed."""


class Stopped(Error):
    """The run stopped at its `time_limit`, or at a signal. With `out`, the same call resumes it."""


class RunWarning(UserWarning):
    """Something to know about a run's data, model or result."""


def warn(text: str) -> None:
    """Warns at the line that called the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, RunWarning, stacklevel=level)
