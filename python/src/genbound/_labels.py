"""Spells the user's labels for the binary, and finds them again in its classes."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import InputError

_WHOLE = re.compile(r"[+-]?[0-9]+")


def spell(labels: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers and one-hot rows stay as they are. Anything else becomes text, and a missing label is empty."""
    if labels.dtype.kind in "iu" or labels.ndim > 1:
        return labels
    codes, distinct = pd.factorize(labels)
    return np.array([*map(_text, distinct), ""])[codes]


def restore(names: list[str], labels: NDArray[Any] | None) -> NDArray[Any]:
    """A run's classes as the labels that it was given. Those from a file are whole numbers or text."""
    if labels is not None and labels.dtype.kind not in "iu" and labels.ndim == 1:
        own = {_identity(_text(label)): label for label in pd.factorize(labels)[1]}
        as_they_are = object if labels.dtype == object else None
        return np.array([own.get(_identity(name), _number_or_text(name)) for name in names], dtype=as_they_are)
    values = [_number_or_text(name) for name in names]
    return np.array(values if all(isinstance(value, int) for value in values) else names)


def _text(label: Any) -> str:
    if not isinstance(label, float | np.floating):
        return str(label)
    if not float(label).is_integer():
        raise InputError(f"the label {label} is no whole number; genbound classifies, so name or number each class")
    return str(int(label))


def _number_or_text(name: str) -> int | str:
    return int(name) if _WHOLE.fullmatch(name) and str(int(name)) == name else name


def _identity(text: str) -> int | str:
    """The same for the spellings that the binary takes as one class."""
    text = unicodedata.normalize("NFC", text.strip())
    if text.lower() in ("true", "false"):
        return text.lower()
    return int(text) if _WHOLE.fullmatch(text) else text
