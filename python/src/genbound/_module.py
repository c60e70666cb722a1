"""Takes a PyTorch module to the binary as ONNX, and its trained weights back."""

import copy
import hashlib
import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from ._errors import InputError, warn
from ._examples import as_array
from ._keywords import spell

# The module's weights before a run, kept in the run's folder with a digest of those after it.
_START_FILE = "module-start.safetensors"

# The binary marks trained weights with the data that they saw, and refuses a user's word against that. A module has no
# place for such marks, so this keeps them by the digest of each tensor that a run of this process has changed.
_TRAINED_ON = "trained_on"
_marks: dict[bytes, str] = {}


class ModuleBridge:
    """It works on a copy, so that the user's module changes only when a run has finished."""

    def __init__(self, module: nn.Module, out: Path | None, keywords: dict[str, Any]) -> None:
        self._module, self._out = module, out
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError("`model` has lazy layers without weights; call it once on some examples")
        with _exporting():
            self._copy = copy.deepcopy(module).to("cpu", torch.float32)
        if out and (out / _START_FILE).exists():
            start, metadata = _read(out / _START_FILE)
            if metadata["trained"] == _digest_of_all(module):  # so the same call goes on
                _assign(self._copy, start)

    def freeze(self, keywords: dict[str, Any]) -> str | None:
        """The value of `freeze`, with the parameters that require no gradient."""
        given = None if keywords.get("freeze") is None else spell(keywords["freeze"])
        parameters = dict(self._module.named_parameters())
        frozen = [name for name, parameter in parameters.items() if not parameter.requires_grad]
        if given == "all" or keywords.get("new_head") and len(frozen) == len(parameters):
            return "all"
        return ",".join(filter(None, [given, *(re.sub(r"[][*?\\]", r"\\\g<0>", name) for name in frozen)])) or None

    def export(self, shape: tuple[int, ...], path: Path) -> None:
        """Dropout is kept, and BatchNorm has fixed statistics. A module may take a picture as one flat row."""
        self._set_modes()
        with _exporting():
            try:
                self._copy(example := torch.zeros(2, *shape))
            except (RuntimeError, ValueError) as error:
                try:
                    self._copy(example := torch.zeros(2, math.prod(shape)))
                except (RuntimeError, ValueError):
                    raise InputError(f"`model` cannot take examples of the shape {shape}: {error}") from error
            program: Any = torch.onnx.export(self._copy, (example,), dynamo=True, optimize=False, verbose=False)
            marks = {_marks.get(digest, "") for digest in _digests(self._copy)}
            program.model.metadata_props[_TRAINED_ON] = " ".join(marks)
            program.save(path)

    def _set_modes(self) -> None:
        layers = list(self._copy.modules())
        norms = [layer for layer in layers if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
        if any(norm.training for norm in norms):
            warn("BatchNorm keeps its running statistics, since a batch's would mix examples; call model.eval()")
        for layer in layers:
            if layer in norms:
                layer.eval()
            elif isinstance(layer, nn.modules.dropout._DropoutNd):
                layer.train()

    def load(self, path: Path) -> None:
        start = {name: value.clone().contiguous() for name, value in self._copy.state_dict().items()}
        weights, metadata = _read(path)
        if "centring" in metadata:
            warn("the run centred its inputs, so the module is left as it was; use run.predict, or set_aside=0")
            return
        _assign(self._module, weights)
        _marks.update(dict.fromkeys(set(_digests(self._module)) - set(_digests(self._copy)), metadata[_TRAINED_ON]))
        if self._out:
            safetensors.torch.save_file(start, self._out / _START_FILE, {"trained": _digest_of_all(self._module)})


def _read(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    with safetensors.safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()


def _digests(module: nn.Module) -> list[bytes]:
    return [hashlib.sha256(as_array(parameter.float()).tobytes()).digest() for parameter in module.parameters()]


def _digest_of_all(module: nn.Module) -> str:
    return hashlib.sha256(b"".join(_digests(module))).hexdigest()


def _assign(module: nn.Module, weights: dict[str, torch.Tensor]) -> None:
    """Like load_state_dict, but the last layer may change its size, as it does with `new_head`."""
    own = module.state_dict()
    for name, value in weights.items():
        if name in own and own[name].shape == value.shape:
            own[name].copy_(value)
            continue
        path, _, attribute = name.rpartition(".")
        head: Any = module.get_submodule(path)
        setattr(head, attribute, nn.Parameter(value.to(head.weight), head.weight.requires_grad))
        head.out_features = len(value)


@contextmanager
def _exporting() -> Iterator[None]:
    """Silences the exporter's remarks, and reports its failure by the first cause."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"`model` cannot be exported to ONNX: {cause}. A frozen module can be a `body`") from error
    finally:
        log.setLevel(level)
