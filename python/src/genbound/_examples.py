"""Takes examples in the forms that users have, and writes them as the binary reads them."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from . import _labels
from ._errors import InputError


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_torch(value: object, kind: str) -> bool:
    """Asks without importing PyTorch, which may be absent."""
    package, _, name = f"torch.{kind}".rpartition(".")
    return sys.modules.get(package) is not None and isinstance(value, getattr(sys.modules[package], name))


def as_array(values: Any) -> NDArray[Any]:
    if is_torch(values, "Tensor"):
        values = values.detach().cpu()
        return np.asarray(values.float() if values.is_floating_point() and values.element_size() < 4 else values)
    return np.asarray(values)


@dataclass
class Examples:
    """The inputs are a path, a DataFrame, an array, a sequence or a torch Dataset. They may hold their own labels."""

    name: str  # the keyword that gave them
    inputs: Any
    labels: NDArray[Any] | None = None

    @classmethod
    def of(cls, name: str, data: Any) -> "Examples":
        inputs, labels = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
        if is_torch(inputs, "utils.data.DataLoader"):
            raise InputError(f"`{name}` is a DataLoader, and genbound draws its own batches; give its `.dataset`")
        if hasattr(inputs, "toarray"):
            raise InputError(f"`{name}` is sparse; give its `.toarray()`")
        if not (is_path(inputs) or hasattr(inputs, "__len__") or is_torch(inputs, "utils.data.Dataset")):
            raise TypeError(f"`{name}` must be an array, a DataFrame, a Dataset or a path, not {type(inputs).__name__}")
        if labels is None:
            return cls(name, inputs)
        if is_path(inputs) or is_path(labels) or is_torch(inputs, "utils.data.Dataset"):
            raise InputError(
                f"`{name}` takes labels as a sequence, and only beside arrays, sequences or a DataFrame; "
                "name a table's column of labels with `label_column`"
            )
        if isinstance(inputs, pd.DataFrame) and isinstance(labels, pd.Series) and labels.name in inputs.columns:
            if labels.equals(inputs[labels.name]):
                raise InputError(f"the labels of `{name}` are also its column {labels.name!r}; drop that from x")
        examples = cls(name, inputs, labels := _label_array(labels))
        if examples.count() != len(labels):
            raise InputError(f"`{name}` has {examples.count()} examples but {len(labels)} labels")
        return examples

    def count(self) -> int | None:
        inputs = next(iter(self.inputs.values()), ()) if isinstance(self.inputs, Mapping) else self.inputs
        return len(inputs) if hasattr(inputs, "__len__") else None

    def own_labels(self, columns: list[str]) -> NDArray[Any] | None:
        """The labels as the user has them, which may be in one of a DataFrame's columns."""
        if self.labels is None and isinstance(self.inputs, pd.DataFrame) and len(columns) == 1:
            return np.asarray(self.inputs.rename(columns=str)[columns[0]])
        return self.labels

    def each(self) -> Iterator[Any]:
        """The inputs one at a time. A Dataset's labels are known once all have been taken."""
        if is_torch(self.inputs, "utils.data.Dataset"):
            yield from self._each_of_dataset()
        elif isinstance(self.inputs, Mapping):
            yield from (dict(zip(self.inputs, row, strict=True)) for row in zip(*self.inputs.values(), strict=True))
        else:
            yield from self.inputs.to_numpy() if isinstance(self.inputs, pd.DataFrame) else self.inputs

    def _each_of_dataset(self) -> Iterator[Any]:
        dataset = self.inputs
        labels: list[Any] = []
        for item in dataset if is_torch(dataset, "utils.data.IterableDataset") else _by_index(dataset):
            parts = item if isinstance(item, tuple | list) else (item,)
            if len(parts) > 2:
                raise InputError(f"each item of `{self.name}` must be an input and a label, not {len(parts)} things")
            labels.extend(as_array(label).tolist() for label in parts[1:])
            yield parts[0]
        self.labels = _label_array(labels) if labels else None

    def load(self) -> None:
        """Makes the inputs an array of numbers, unless they are a path or a DataFrame."""
        if is_path(self.inputs) or isinstance(self.inputs, pd.DataFrame):
            return
        is_whole = isinstance(self.inputs, np.ndarray) or is_torch(self.inputs, "Tensor")
        rows = None if is_whole else [_example_array(example) for example in self.each()]
        try:
            array = as_array(self.inputs) if rows is None else np.stack(rows)
            if array.dtype.kind not in "buifO":
                raise ValueError(f"they are of the type {array.dtype}")
            self.inputs = array.astype({"b": np.uint8, "O": np.float64}.get(array.dtype.kind, array.dtype), copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the examples of `{self.name}` must be numbers, all in one shape ({error}); "
                "give a table as a DataFrame, and text with a `body`"
            ) from error
        if not 2 <= array.ndim <= 4 or array.size == 0:
            raise InputError(f"`{self.name}` has the shape {array.shape}, and must have a row or picture an example")

    def write(self, folder: Path, label_column: str | None = None, channels_first: bool = False) -> str:
        """Returns the path to give the binary. The file lies alone, since the binary also looks beside it."""
        self.load()
        if is_path(self.inputs):
            return os.fsdecode(self.inputs)
        folder.mkdir()
        if isinstance(self.inputs, pd.DataFrame):
            try:
                self._table(label_column).to_parquet(path := folder / "examples.parquet", index=False)
            except pyarrow.ArrowException as error:
                raise InputError(f"`{self.name}` has a column to convert or drop: {error.args[-1]}") from error
            return str(path)
        arrays: dict[str, Any] = {"x": self.inputs}
        if self.labels is not None:
            arrays["y"] = _labels.spell(self.labels)
        if channels_first and self.inputs.ndim == 4:
            arrays["data_format"] = "channels_first"
        np.savez(path := folder / "examples.npz", **arrays)
        return str(path)

    def names(self, path: str) -> dict[str, str]:
        """What messages should say in place of the names of the file that `write` made."""
        if is_path(self.inputs):
            return {}
        places = {place: f"`{self.name}`" for place in (path, os.path.dirname(path))}
        files = {"examples.parquet": "the DataFrame", "examples.npz": "the arrays", "x.npy, y.npy": "the arrays"}
        files |= {"x.npy": "x", "y.npy": "y"}
        openings = {f"--data: {place}: ": f"{name}: " for place, name in places.items()}
        return places | files | openings | {f"{file}: ": "" for file in files}

    def _table(self, label_column: str | None) -> pd.DataFrame:
        table = self.inputs.set_axis([str(name) for name in self.inputs.columns], axis="columns")
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise InputError(f"two columns of `{self.name}` are called {twice!r}; rename one")
        for name in table.columns[table.dtypes == "object"]:
            table[name] = _one_type(table[name])
        if self.labels is None or label_column is None:
            return table
        if self.labels.ndim > 1:
            raise InputError(f"beside a DataFrame, the labels of `{self.name}` must be one column")
        table[label_column] = _labels.spell(self.labels)
        return table


def _by_index(dataset: Any) -> Iterator[Any]:
    return (dataset[i] for i in range(len(dataset)))


def _label_array(labels: Any) -> NDArray[Any]:
    if isinstance(labels, Sequence) and any(isinstance(label, str) for label in labels):
        return np.array(labels, dtype=object)  # or NumPy would make text of a NaN
    array = as_array(labels)
    if array.ndim == 0:
        raise InputError("the labels must be a sequence, with one for each example")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _example_array(example: Any) -> NDArray[Any]:
    if not hasattr(example, "getbands"):
        return as_array(example)
    is_grey = example.mode in ("1", "L")  # a picture of Pillow's gets the axes that PyTorch has
    return np.atleast_3d(example.convert("L" if is_grey else "RGB")).transpose(2, 0, 1)


def _one_type(column: pd.Series) -> pd.Series:
    """A column that mixes numbers and words becomes text, as it is in a CSV file."""
    try:
        pyarrow.array(column, from_pandas=True)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):
        return column.astype("string")
    return column
