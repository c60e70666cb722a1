#!/usr/bin/env python3
"""PyTorch's side of the checks on torchvision's networks.

pretrained_peer.py check GENBOUND [NAME...]   compares logits and steps, for both exporters, folded and not
pretrained_peer.py bench GENBOUND [NAME...]   times a frozen body beside PyTorch in inference mode
"""

import copy
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

ROOT = Path(__file__).parent.parent
NETWORKS = ["resnet18", "resnet50", "mobilenet_v3_small", "efficientnet_b0", "densenet121"]
EXPORTERS: dict[str, dict[str, Any]] = {
    "script": {"dynamo": False},
    "script-unfolded": {"dynamo": False, "do_constant_folding": False},
    "dynamo": {"dynamo": True},
    "dynamo-unfolded": {"dynamo": True, "optimize": False},
}
EXAMPLES, CLASSES, SIDE, RATE = 6, 3, 64, 0.001


def build(name: str, side: int) -> nn.Module:
    """A network whose BatchNorm layers have the statistics of random pictures, and scales that are not all 1."""
    torch.manual_seed(0)
    net: nn.Module = torchvision.models.get_model(name, num_classes=CLASSES)
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            nn.init.uniform_(module.weight, 0.5, 1)
            nn.init.normal_(module.bias, 0.2, 0.2)
    with torch.no_grad():
        net(torch.rand(16, 3, side, side))
    return net.eval()


def export(net: nn.Module, exporter: str, side: int, path: Path) -> Path:
    torch.onnx.export(net, (torch.zeros(1, 3, side, side),), path, verbose=False, **EXPORTERS[exporter])
    return path


def stepped(net: nn.Module, x: Tensor, y: Tensor, last_layer_only: bool) -> nn.Module:
    net = copy.deepcopy(net).double()
    parameters = list(net.parameters())[-2 if last_layer_only else 0 :]
    for parameter, gradient in zip(parameters, torch.autograd.grad(functional.cross_entropy(net(x.double()), y), parameters)):
        parameter.data -= RATE * gradient
    return net


def check_step(binary: str, net: nn.Module, model: Path, x: Tensor, y: Tensor, last_layer_only: bool) -> None:
    run = model.with_name(f"{model.stem}-{last_layer_only}")
    flags = f"train --device cpu --normalize unit --batch full --steps 1 --lr {RATE} --sigma 0".split()
    flags += ["--freeze", "all"] if last_layer_only else []
    line = [binary, *flags, "--data", str(model.with_name("data.npz")), "--model", str(model), "--out", str(run)]
    environment = {**os.environ, "XDG_CACHE_HOME": str(run.parent)}
    result = subprocess.run(line, capture_output=True, text=True, check=False, env=environment)
    if result.returncode != 0:
        sys.exit(result.stderr)
    with (run / "steps.csv").open() as file:
        ours = [float(row["train_loss"]) for row in csv.DictReader(file)]
    theirs = [
        functional.cross_entropy(each(x.double()), y).item()
        for each in (copy.deepcopy(net).double(), stepped(net, x, y, last_layer_only))
    ]
    if "unfolded" in model.stem:  # the weights go back into the module
        net = copy.deepcopy(net)
        net.load_state_dict(load_file(run / "weights.safetensors"))
        ours, theirs = [*ours, functional.cross_entropy(net(x), y).item()], [*theirs, theirs[1]]
    miss = np.max(np.abs(np.subtract(ours, theirs)))
    print(f"  a step on {'the last layer' if last_layer_only else 'all weights'}: {theirs[:2]}, within {miss:.1e}")
    if not miss < 2e-5:
        sys.exit(f"genbound has {ours}")


def check(binary: str, name: str, folder: Path) -> None:
    net = build(name, SIDE)
    pixels, y = torch.randint(256, (2 * EXAMPLES, 3, SIDE, SIDE), dtype=torch.uint8), torch.arange(EXAMPLES) % CLASSES
    np.savez(folder / "data.npz", x_train=pixels[:EXAMPLES], y_train=y, x_test=pixels[EXAMPLES:], y_test=y)
    x = pixels[:EXAMPLES] / 255
    save_file({"inputs": x, "logits": copy.deepcopy(net).double()(x.double()).float()}, folder / f"{name}.safetensors")
    for exporter in EXPORTERS:
        model = export(net, exporter, SIDE, folder / f"{name}-{exporter}.onnx")
        print(model.stem, flush=True)
        check_step(binary, net, model, x, y, last_layer_only=True)
        if name == "resnet18" and "unfolded" in exporter:
            check_step(binary, net, model, x, y, last_layer_only=False)


def bench(binary: str, name: str, folder: Path) -> None:
    """genbound's time is that of a whole command, less that of one with few pictures."""
    side, few, many = 224, 8, 264
    net = build(name, side)
    model = export(net, "script", side, folder / f"{name}.onnx")
    pixels = torch.randint(256, (many, 3, side, side), dtype=torch.uint8)

    def ours(count: int) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(f"{scratch}/data.npz", x=pixels[:count], y=torch.arange(count) % CLASSES)
            line = [binary, *"certify --device cpu --freeze all --steps 1 --model".split(), str(model)]
            line += ["--data", f"{scratch}/data.npz", "--out", f"{scratch}/run"]
            start = time.perf_counter()
            subprocess.run(line, check=True, capture_output=True, env={**os.environ, "XDG_CACHE_HOME": scratch})
            return time.perf_counter() - start

    def theirs(layout: torch.memory_format) -> float:
        laid_out = copy.deepcopy(net).to(memory_format=layout)
        with torch.inference_mode():
            laid_out((pixels[:few] / 255).contiguous(memory_format=layout))
            start = time.perf_counter()
            for batch in pixels[few:].split(few):
                laid_out((batch / 255).contiguous(memory_format=layout))
            return time.perf_counter() - start

    rounds = [(ours(many) - ours(few), theirs(torch.contiguous_format), theirs(torch.channels_last)) for _ in range(3)]
    own, usual, last = (1000 * statistics.median(times) / (many - few) for times in zip(*rounds))
    print(f"{name}: {own:.1f} ms a picture; PyTorch {usual:.1f}, and {last:.1f} with channels last")


def main() -> None:
    warnings.simplefilter("ignore")
    if len(sys.argv) < 3 or sys.argv[1] not in ("check", "bench"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[3:] or NETWORKS:
            (check if sys.argv[1] == "check" else bench)(sys.argv[2], name, Path(scratch))
        if sys.argv[1] == "check":
            test = "go test -count=1 -v -run TestLogitsOfWholeNetworks ./internal/onnx".split()
            sys.exit(subprocess.run(test, cwd=ROOT, env={**os.environ, "GENBOUND_TEST_MODELS": scratch}, check=False).returncode)


if __name__ == "__main__":
    main()
