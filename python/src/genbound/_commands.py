"""`certify` and `train`."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._binary import execute
from ._errors import InputError, Stopped, warn
from ._examples import Examples, is_path, is_torch
from ._keywords import check_names, flags, reword
from ._run import WEIGHTS_FILE, Run

if TYPE_CHECKING:
    from ._body import Body
    from ._module import ModuleBridge

_UNKNOWN_START = (
    'genbound cannot tell whether the module\'s weights have seen these examples. Give init="uniform" to draw new '
    "ones, or pretrained_elsewhere=True to vouch that they have not"
)

# The keywords that decide an example's shape.
_READING = ("data", "label_column", "drop_column", "decimal_mark", "resize", "classes", "normalize")


def certify(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    test_data: Any = None,
    model: Any = None,
    body: Callable[..., Any] | None = None,
    body_batch: int = 64,
    out: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **keywords: Any,
) -> Run:
    """Trains a classifier, and certifies its error on new examples.

    Args:
        x, y: the examples and their labels. `data=(x, y)` is the same.
        data: such a pair, a DataFrame with its labels, a torch Dataset, a path, or a set's name such as "mnist".
        test_data: an optional test set, in the same form.
        model: a PyTorch module, which gets the trained weights; an ONNX file; or layers. By default it is linear.
        body: a frozen module or a function, from a batch of examples to their features. The model is certified on
            those. It needs `pretrained_elsewhere=True`, by which you vouch that it never saw these examples.
        body_batch: how many examples the body takes at once.
        out: a folder that keeps the run. The same call resumes it.
        progress: whether to show a bar. By default terminals and notebooks get one.
        keywords: the flags of `genbound certify`, with underscores.
    """
    check_names("certify", keywords)
    splits = _splits(x, y, data, test_data)
    if is_torch(model, "nn.Module") and _has_unknown_start(keywords):
        raise InputError(_UNKNOWN_START)
    if is_torch(model, "nn.Module") and keywords.get("init") is not None:
        keywords.setdefault("set_aside", 0)  # the module could not repeat the centring
    if body is None:
        return _run("certify", splits, model, out, progress, keywords)
    frozen = _checked_body(body, body_batch, keywords)
    run = _run("certify", frozen.features(splits, progress), model, out, progress, keywords | {"normalize": "none"})
    run._body = frozen
    return run


def train(
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    test_data: Any = None,
    model: Any = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **keywords: Any,
) -> Run:
    """Trains a model with a noisy gradient method, and logs bounds on its generalization gap.

    The arguments are those of `certify`, and the keywords are the flags of `genbound train`. It needs a test set,
    `batch`, `steps`, `lr`, and a level of noise such as `sigma_ratio`.
    """
    check_names("train", keywords)
    splits = _splits(x, y, data, test_data)
    may_split = any(keywords.get(keyword) for keyword in ("test_share", "test_count", "config"))
    if test_data is None and not may_split and not is_path(splits[0].inputs):
        raise InputError("train needs a test set; give test_data=(x_test, y_test), or a share such as test_share=0.2")
    run = _run("train", splits, model, out, progress, keywords)
    if is_torch(model, "nn.Module") and _has_unknown_start(keywords) and (run.bounds or "certificate" in run.summary):
        warn(f"no bound of this run is known to be valid: {_UNKNOWN_START}")
    return run


def _splits(x: Any, y: Any, data: Any, test_data: Any) -> list[Examples]:
    if (x is None) == (data is None) or x is None and y is not None:
        raise TypeError('give the examples either as x and y, or as `data`, such as data="sample"')
    training = Examples.of("data", data if x is None else x if y is None else (x, y))
    return [training] if test_data is None else [training, Examples.of("test_data", test_data)]


def _has_unknown_start(keywords: dict[str, Any]) -> bool:
    return keywords.get("init") is None and not keywords.get("pretrained_elsewhere")


def _checked_body(function: Callable[..., Any], batch: int, keywords: dict[str, Any]) -> "Body":
    """Finds what it can before the body runs, which may take long."""
    from ._body import Body

    if keywords.get("pretrained_elsewhere") not in (True,):
        raise InputError(
            "a certificate holds only if `body` never saw these examples, which genbound cannot check. "
            "Give pretrained_elsewhere=True to vouch for that"
        )
    if not callable(function) or batch < 1:
        raise InputError("`body` must be a module or a function, and `body_batch` at least 1")
    for keyword in ("resize", "normalize", "features", "label_column", "drop_column"):
        if keywords.get(keyword) is not None:
            raise InputError(f"`{keyword}` means nothing for a body's features; prepare the examples in `body`")
    execute(["inspect", "certify", "--out=run", *flags(keywords)], lambda message: reword(message, {}))
    return Body(function, batch)


def _run(
    command: str,
    splits: list[Examples],
    model: Any,
    out: str | os.PathLike[str] | None,
    progress: bool | None,
    keywords: dict[str, Any],
) -> Run:
    is_module = is_torch(model, "nn.Module")
    if not (model is None or is_module or is_path(model)):
        raise TypeError(f"`model` must be a PyTorch module, a path or layers as text, not {type(model).__name__}")
    with tempfile.TemporaryDirectory(prefix="genbound-") as temporary:
        scratch = Path(temporary)
        folder, exported = Path(out or scratch / "run"), scratch / "model.onnx"
        keywords = keywords | _write(splits, scratch, is_module, keywords) | {"model": model, "out": folder}
        names = {file: name for split in splits for file, name in split.names(keywords[split.name]).items()}
        names |= {str(scratch / "run"): "the run", str(exported): "the module"}
        bridge = _export(model, splits[0], folder if out else None, exported, keywords, names) if is_module else None
        try:
            execute([command, *flags(keywords)], lambda message: reword(message, names), progress)
        except Stopped as stop:
            raise stop if out else Stopped("the run was stopped, and is lost; give `out` to keep one") from None
        run = Run(folder)
        run._name_classes(splits[0].own_labels(run.summary["data"]["schema"].get("label", [])))
        run._channels_first = is_module
        if bridge:
            bridge.load(folder / WEIGHTS_FILE)
            _warn_of_normalization(run, keywords)
    return run


def _write(splits: list[Examples], scratch: Path, is_module: bool, given: dict[str, Any]) -> dict[str, Any]:
    """Writes the examples, and returns the keywords that describe their files."""
    for split in splits:
        split.load()
        if isinstance(split.inputs, np.ndarray) and split.labels is None:
            raise InputError(f"`{split.name}` has no labels; give a pair (x, y)")
    keywords: dict[str, Any] = {}
    tables = [split for split in splits if isinstance(split.inputs, pd.DataFrame)]
    label_column = given.get("label_column")
    if any(table.labels is not None for table in tables):
        if label_column is not None:
            raise InputError("y and `label_column` each give the labels; give only one")
        taken = {str(name).lower() for table in tables for name in table.inputs.columns}
        label_column = next(name for i in range(len(taken) + 1) if (name := "label" + "_" * i) not in taken)
        keywords["label_column"] = label_column
    inputs = splits[0].inputs
    if is_module and not is_path(inputs) and given.get("normalize") is None:
        is_pixels = isinstance(inputs, np.ndarray) and inputs.dtype == np.uint8
        keywords["normalize"] = "unit" if is_pixels else "none"  # the module gets what it gets in PyTorch
    return keywords | {split.name: split.write(scratch / split.name, label_column, is_module) for split in splits}


def _export(
    module: Any, examples: Examples, out: Path | None, path: Path, keywords: dict[str, Any], names: dict[str, str]
) -> "ModuleBridge":
    """Writes the module, and enters it in the keywords."""
    from ._module import ModuleBridge

    if isinstance(examples.inputs, np.ndarray) and not keywords.get("resize"):
        shape = examples.inputs.shape[1:]
    else:
        reading = flags({keyword: keywords.get(keyword) for keyword in _READING})
        shape = tuple(json.loads(execute(["inspect", "shape", *reading], lambda message: reword(message, names))))
    bridge = ModuleBridge(module, out, keywords)
    bridge.export(shape, path)
    keywords.update(model=path, freeze=bridge.freeze(keywords))
    return bridge


def _warn_of_normalization(run: Run, keywords: dict[str, Any]) -> None:
    normalization = run.summary["data"]["normalization"]
    if keywords.get("normalize") is None and any(normalization["mean"]):
        mean, deviation = normalization["mean"], normalization["deviation"]
        warn(f"the module now expects (pixels/255 − {mean})/{deviation}; give `normalize` to choose that")
