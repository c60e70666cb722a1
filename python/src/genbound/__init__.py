"""Train classifiers whose error on new examples is certified.

The package runs the `genbound` binary, which does all the mathematics. docs/python.md is its manual.
"""

from typing import TYPE_CHECKING

from ._commands import certify, train
from ._errors import Error, InputError, RunError, RunWarning, Stopped
from ._run import Run

if TYPE_CHECKING:
    from ._estimator import CertifiedClassifier as CertifiedClassifier
else:

    def __getattr__(name: str) -> type:
        """Imports scikit-learn only for those who use it."""
        if name != "CertifiedClassifier":
            raise AttributeError(f"module 'genbound' has no attribute {name!r}")
        try:
            from ._estimator import CertifiedClassifier
        except ImportError as error:
            raise ImportError("CertifiedClassifier needs scikit-learn 1.6 or later") from error
        return CertifiedClassifier


__all__ = ["Error", "InputError", "Run", "RunError", "RunWarning", "Stopped", "certify", "train"]
