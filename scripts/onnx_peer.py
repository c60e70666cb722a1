#!/usr/bin/env python3
"""PyTorch's side of the tests of ONNX models.

onnx_peer.py write FOLDER     exports the tests' models, with PyTorch's own figures for each
onnx_peer.py check GENBOUND   trains every export with that binary, and loads the weights back into its module
"""

import gzip
import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import prune

SAMPLE = Path(__file__).parent.parent / "internal/dataset/sample"
EXAMPLES, RATE = 16, 0.5

EXPORTERS: dict[str, dict[str, Any]] = {
    "script": {"dynamo": False, "opset_version": 17, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}},
    "dynamo": {"dynamo": True},
    "script-unfolded": {"dynamo": False, "do_constant_folding": False},
    "script-11": {"dynamo": False, "opset_version": 11},
    "dynamo-18": {"dynamo": True, "opset_version": 18},
    "dynamo-21": {"dynamo": True, "opset_version": 21, "dynamic_shapes": ({0: "batch"},)},
    "dynamo-unoptimized": {"dynamo": True, "optimize": False},
}


def lenet() -> nn.Module:
    return nn.Sequential(
        *[nn.Conv2d(1, 3, 5, padding=2), nn.Tanh(), nn.AvgPool2d(2), nn.Conv2d(3, 4, 5), nn.Tanh(), nn.AvgPool2d(2)],
        *[nn.Flatten(), nn.Linear(100, 12), nn.Tanh(), nn.Linear(12, 10)],
    )


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.norm1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.GroupNorm(2, outputs)
        self.conv2, self.norm2 = nn.Conv2d(outputs, outputs, 3, padding="same", bias=False), nn.GroupNorm(2, outputs)
        self.shortcut = (
            nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride), nn.GroupNorm(1, outputs)) if stride > 1 else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.gelu(self.norm2(self.conv2(functional.gelu(self.norm1(self.conv1(x))))) + self.shortcut(x))


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.head = nn.Conv2d(1, 4, 3, 2, 1), nn.Linear(6, 10, bias=False)
        self.blocks = nn.Sequential(Block(4, 4, 1), Block(4, 6, 2))
        nn.init.zeros_(self.stem.bias)  # which the newer exporter drops

    def forward(self, x: Tensor) -> Tensor:
        pooled = functional.adaptive_avg_pool2d(self.blocks(functional.softplus(self.stem(x))), 1)
        return self.head(pooled.view(x.size(0), -1))


def convolutional() -> nn.Module:
    return nn.Sequential(
        *[nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1), nn.GroupNorm(2, 4, eps=0.01, affine=False), nn.Dropout()],
        *[nn.AvgPool2d(3, 2, 1), nn.AvgPool2d(3, 1, 1, count_include_pad=False), nn.Conv2d(4, 10, 3)],
        *[nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LogSoftmax(1)],
    )


def layer_norms() -> nn.Module:
    return nn.Sequential(
        *[nn.Conv2d(1, 2, 7, 7), nn.LayerNorm([2, 4, 4]), nn.Tanh(), nn.Flatten(), nn.LayerNorm(32, bias=False)],
        *[nn.Linear(32, 6), nn.LayerNorm(6, eps=0.01, elementwise_affine=False), nn.Linear(6, 6), nn.LayerNorm(6)],
        *[nn.ReLU(), nn.Linear(6, 10)],
    )


def batch_norm() -> nn.Module:
    return nn.Sequential(nn.Conv2d(1, 2, 3, 9), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(18, 10))


def shared() -> nn.Module:
    twice = nn.Linear(4, 4)
    return nn.Sequential(nn.AvgPool2d(14), nn.Flatten(), twice, nn.ReLU(), twice, nn.Linear(4, 10))


def pruned() -> nn.Module:
    net = nn.Sequential(nn.AvgPool2d(14), nn.Flatten(), nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 10))
    prune.l1_unstructured(net[2], "weight", 0.5)
    net[2].weight = net[2].weight.detach()
    return net


def tied() -> nn.Module:
    first, second = nn.Linear(4, 4, bias=False), nn.Linear(4, 4, bias=False)
    second.weight = first.weight
    return nn.Sequential(nn.AvgPool2d(14), nn.Flatten(), first, nn.Tanh(), second, nn.Tanh(), nn.Linear(4, 10))


class Mobile(nn.Module):
    """It scales its own inputs, and has BatchNorm, groups, a gate and uneven padding."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.deviation = nn.Buffer(torch.rand(1, 1, 28, 1)), nn.Buffer(1 + torch.rand(28))
        self.body = nn.Sequential(
            *[nn.ZeroPad2d((1, 0, 2, 0)), nn.Conv2d(1, 4, 5, 5, bias=False), nn.BatchNorm2d(4), nn.Hardswish()],
            *[nn.Conv2d(4, 8, 2, padding="same", groups=4), nn.BatchNorm2d(8, affine=False), nn.ReLU6()],
        )
        self.gate = nn.Sequential(nn.Linear(8, 3), nn.SiLU(), nn.Linear(3, 8), nn.Hardsigmoid())
        self.head = nn.Sequential(nn.BatchNorm1d(8), nn.ELU(0.5), nn.Linear(8, 10))
        for module in self.modules():
            if isinstance(module, (nn.BatchNorm1d, nn.BatchNorm2d)):
                for values in module.state_dict().values():
                    values += 0 if values.dim() == 0 else torch.rand(values.shape) - 0.5

    def forward(self, x: Tensor) -> Tensor:
        x = self.body((x - self.mean) / self.deviation)
        return self.head((x * self.gate(x.mean((2, 3))).view(-1, 8, 1, 1).expand_as(x)).mean((2, 3)))


class Dense(nn.Module):
    """It joins, multiplies and subtracts branches, and has a pool that rounds up."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.grow = nn.Conv2d(1, 2, 3, 3), nn.Conv2d(2, 3, 3, padding=1)
        self.left, self.right, self.head = nn.Linear(125, 4), nn.Linear(125, 4), nn.Linear(8, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(self.stem(1 - 2 * x.to(self.stem.weight.dtype)).relu(), 2, ceil_mode=True)
        x = torch.cat([x, functional.leaky_relu(self.grow(x), 0.2)], 1)
        x = x.view(-1, x.numel() // x.size(0))
        left, right = self.left(x), self.right(x).sigmoid()
        return self.head(torch.cat([left * right, left - right], 1) / 2)


MODELS: list[Callable[[], nn.Module]] = [lenet, Residual, convolutional, layer_norms, Dense]


def read(split: str) -> tuple[Tensor, Tensor]:
    def numbers(kind: str, header: int) -> Tensor:
        return torch.tensor(list(gzip.decompress((SAMPLE / f"{split}-{kind}-ubyte.gz").read_bytes())[header:]))

    return numbers("images-idx3", 16).view(-1, 1, 28, 28) / 255, numbers("labels-idx1", 8)


def export(build: Callable[[], nn.Module], exporter: str, folder: Path) -> tuple[nn.Module, Path]:
    torch.manual_seed(0)
    net, path = build().eval(), folder / f"{build.__name__.lower()}-{exporter}.onnx"
    program = torch.onnx.export(net, (torch.zeros(2, 1, 28, 28),), path, verbose=False, **EXPORTERS[exporter])
    if program is not None:  # its stack traces name this machine's files
        for node in program.model.graph:
            node.metadata_props.pop("pkg.torch.onnx.stack_trace", None)
        program.save(path, external_data=True)
    return net, path


def write_figures(net: nn.Module, path: Path) -> None:
    """g_e and one clipped step on the sample's first images, from a backward pass for each in float64."""
    images, labels = read("train")
    net.double()
    gradients = [
        torch.autograd.grad(functional.cross_entropy(net(images[i, None].double()), labels[i, None]), list(net.parameters()))
        for i in range(EXAMPLES)
    ]
    norms = torch.stack([torch.cat([part.flatten() for part in parts]).norm() for parts in gradients])
    clip = norms.quantile(0.5)
    factors = (clip / norms).clamp(max=1)
    step = {
        name: -RATE * torch.stack([factor * part for factor, part in zip(factors, parts)]).mean(0).float()
        for name, parts in zip(dict(net.named_parameters()), zip(*gradients))
    }
    figures = {"clip": clip, "g_e": norms.square().mean(), "clipped_g_e": (factors * norms).square().mean()}
    save_file(step, path, {name: repr(value.item()) for name, value in figures.items()})


def write(folder: Path) -> None:
    for build in [*MODELS, batch_norm, shared, pruned]:
        for exporter in ("script", "dynamo"):
            net, _ = export(build, exporter, folder)
        if build in MODELS:
            write_figures(net, folder / f"{build.__name__.lower()}.safetensors")
    export(tied, "script", folder)
    export(Mobile, "script-unfolded", folder)
    write_figures(export(Mobile, "dynamo-unoptimized", folder)[0], folder / "mobile.safetensors")
    export(Residual, "dynamo-21", folder)
    export(convolutional, "dynamo-unoptimized", folder)


def check(binary: str, folder: Path) -> None:
    images, labels = read("t10k")
    flags = "--normalize unit --method adam --batch 50 --steps 300 --lr 0.01 --sigma-ratio 0.001".split()
    for build in MODELS:
        for exporter in EXPORTERS:
            if build is layer_norms and exporter == "script-11":  # ONNX has LayerNorm from opset 17 on
                continue
            net, path = export(build, exporter, folder)
            run = path.with_suffix("")
            subprocess.run([binary, "train", "--model", path, "--out", run, *flags], check=True, stdout=subprocess.DEVNULL)
            net.load_state_dict(load_file(run / "weights.safetensors"))
            ours = json.loads((run / "summary.json").read_text())["last"]["test_acc"]
            theirs = (net(images).argmax(1) == labels).double().mean().item()
            print(f"{run.name}: test accuracy {ours} in genbound, {theirs} in PyTorch", flush=True)
            if abs(ours - theirs) > 1e-9:
                sys.exit("they differ")


def main() -> None:
    warnings.simplefilter("ignore")
    match sys.argv[1:]:
        case ["write", folder]:
            write(Path(folder))
        case ["check", binary]:
            with tempfile.TemporaryDirectory() as scratch:
                check(binary, Path(scratch))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
