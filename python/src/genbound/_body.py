"""Runs a frozen body for the features on which a head is certified."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ._errors import InputError
from ._examples import Examples, as_array, is_path
from ._progress import Progress

# How far an example's features may move with its batch, relative to the features' spread. Rounding stays well below.
_MOST_DRIFT = 0.1


@dataclass
class Body:
    function: Callable[..., Any]
    batch: int

    def features(self, splits: list[Examples], progress: bool | None) -> list[Examples]:
        """Equal inputs get the very same features, in any split, so that the binary still sees them as repeats."""
        known: dict[bytes, NDArray[np.float32]] = {}
        with _evaluating(self.function), torch.inference_mode():
            return [self._of_split(split, known, progress) for split in splits]

    def _of_split(self, split: Examples, known: dict[bytes, NDArray[np.float32]], progress: bool | None) -> Examples:
        if is_path(split.inputs):
            raise InputError(f"a `body` runs in Python, so `{split.name}` must be arrays, a list or a torch Dataset")
        rows: list[NDArray[np.float32]] = []
        inputs = split.each()
        with Progress(progress) as bar:
            while batch := list(islice(inputs, self.batch)):
                features = self._apply(batch)
                if not known:
                    self._check_independence(batch, features)
                rows += [known.setdefault(_digest(example), row) for example, row in zip(batch, features, strict=True)]
                bar.show(len(rows), split.count() or 0, "example")
        return Examples(split.name, rows, split.labels)

    def _apply(self, batch: list[Any]) -> NDArray[np.float32]:
        weights = self.function.parameters() if isinstance(self.function, torch.nn.Module) else iter(())
        inputs = _collate(batch, next(weights, torch.zeros(())))
        output = self.function(**inputs) if isinstance(inputs, dict) else self.function(inputs)
        output = getattr(output, "pooler_output", output)  # where Hugging Face's models have one vector an example
        if not isinstance(output, torch.Tensor | np.ndarray) or output.shape[:1] != (len(batch),):
            found = f"the shape {tuple(output.shape)}" if hasattr(output, "shape") else type(output).__name__
            raise InputError(f"`body` must return a tensor with a row for each of {len(batch)} examples, not {found}")
        return as_array(output).reshape(len(batch), -1).astype(np.float32)

    def _check_independence(self, batch: list[Any], features: NDArray[np.float32]) -> None:
        if len(batch) < 4:
            return
        alone = self._apply(batch[:2])
        spread = np.linalg.norm(features - features.mean(axis=0), axis=1).mean()
        if alone.shape != features[:2].shape or np.linalg.norm(alone - features[:2], axis=1).max() > max(
            _MOST_DRIFT * spread, 1e-5 * np.linalg.norm(alone)
        ):
            raise InputError(
                "`body` gives an example other features in another batch, which would void the certificate; "
                "put its modules in eval mode, and take no statistics over a batch"
            )


@contextmanager
def _evaluating(body: object) -> Iterator[None]:
    modes = {module: module.training for module in body.modules()} if isinstance(body, torch.nn.Module) else {}
    try:
        if isinstance(body, torch.nn.Module):
            body.eval()
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def _collate(batch: list[Any], weight: torch.Tensor) -> Any:
    """Numbers become a tensor where the body's weights are. Anything else, such as text, stays a list."""
    if isinstance(batch[0], Mapping):
        return {key: _collate([example[key] for example in batch], weight) for key in batch[0]}
    if not isinstance(batch[0], torch.Tensor | np.ndarray):
        return batch
    tensor = torch.from_numpy(np.stack([as_array(example) for example in batch]))
    return tensor.to(weight.device, weight.dtype if tensor.is_floating_point() else None)


def _digest(example: Any) -> bytes:
    if isinstance(example, Mapping):
        return b"".join(map(_digest, example.values()))
    array = as_array(example)
    content = repr(example).encode() if array.dtype == object else array.tobytes()
    return hashlib.sha256(repr(array.shape).encode() + content).digest()
