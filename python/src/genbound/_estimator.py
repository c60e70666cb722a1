"""`certify` as a scikit-learn estimator."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._commands import certify
from ._errors import InputError


class CertifiedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with a certified bound on its error. The parameters are keywords of `certify`.

    It scales columns itself, and encodes a DataFrame's categories and gaps. In a Pipeline, an earlier step that is
    fitted on the same rows voids the certificate, and the estimator cannot see that. In a search over K candidates,
    give `tries=K`.

    Attributes:
        certificate_: the bound on the true error, or None if it is not valid.
        sentence_: the text to quote.
        run_: the whole `Run`, whose classes are positions in `classes_`.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        steps: int | None = None,
        delta: float = 0.05,
        tries: int | None = None,
        repeats: str | None = None,
        seed: int = 0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.steps = steps
        self.delta = delta
        self.tries = tries
        self.repeats = repeats
        self.seed = seed
        self.device = device
        self.threads = threads

    def fit(self, X: Any, y: Any) -> "CertifiedClassifier":
        if isinstance(X, pd.DataFrame):  # it may have text and gaps
            X, y = validate_data(self, X, y, skip_check_array=True)
            y = column_or_1d(y, warn=True)
        else:
            X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has one class, and a classifier needs at least two")
        self._columns = X.columns if isinstance(X, pd.DataFrame) else None
        self.run_ = certify(X, numbers, normalize="none", **self.get_params())
        self.certificate_, self.sentence_ = self.run_.certificate, self.run_.sentence
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "run_")
        if self._columns is None:
            X = validate_data(self, X, reset=False)
        else:
            X = validate_data(self, X, reset=False, skip_check_array=True)
            X = pd.DataFrame(X).set_axis(self._columns, axis="columns")
        numbers = self.run_.predict(X, device=self.device, threads=self.threads)
        if numbers.dtype == object:
            raise InputError("some rows of X have values that overflow in the model")
        return self.classes_[numbers]
