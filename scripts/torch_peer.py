#!/usr/bin/env python3
"""Times an SGLD step of `genbound bench`'s workloads in PyTorch, and prints workload,method,ms_per_step.

Every method draws a batch, takes its mean gradient, and adds it and Gaussian noise to the weights.

    plain  takes no per-example norms, so it cannot give a bound or clip: the least that PyTorch can cost
    ghost  takes the norms from each layer's inputs and output gradients, in one backward pass
    vmap   forms each example's gradient with torch.func
    loop   has a backward pass for each example, or for the first 200 where nothing is clipped

On a GPU, plain-graph, ghost-graph and vmap-graph replay the whole step as a CUDA graph.
plain-nhwc and ghost-nhwc keep the channels innermost.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

RATE, DEVIATION = 1e-3, 1e-5
MNIST, CIFAR = (1, 28, 28), (3, 32, 32)


@dataclass(frozen=True)
class Workload:
    model: str
    n: int
    batch: int
    image: tuple[int, int, int] = MNIST
    clip: float = 0


WORKLOADS = {
    "mlp-gld": Workload("mlp", 10000, 10000),
    "mlp-sgld": Workload("mlp", 5000, 500),
    "alexnet-sgld": Workload("alexnet", 5000, 500),
    "alexnet-clip": Workload("alexnet", 250, 10, clip=1),
    "alexnet-zhang-sgld": Workload("alexnet-zhang", 1000, 500),
    "cifar10-mlp-sgld": Workload("mlp", 5000, 500, CIFAR),
    "cifar10-alexnet-sgld": Workload("alexnet", 5000, 500, CIFAR),
    "cifar10-alexnet-zhang-sgld": Workload("alexnet-zhang", 1000, 500, CIFAR),
    "cifar10-resnet20-sgld": Workload("resnet20", 1024, 128, CIFAR),
}


def normed_convolution(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.GroupNorm(4, outputs)]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            *normed_convolution(inputs, outputs, stride), nn.ReLU(), *normed_convolution(outputs, outputs, 1)
        )
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def resnet20() -> nn.Sequential:
    widths = [16] * 4 + [32] * 3 + [64] * 3
    blocks = [Block(inputs, outputs) for inputs, outputs in zip(widths, widths[1:])]
    return nn.Sequential(
        *normed_convolution(3, 16, 1), nn.ReLU(), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)
    )


def build(workload: Workload) -> nn.Sequential:
    if workload.model == "resnet20":
        return resnet20()
    net, widths = nn.Sequential(), [512, 512, 512]
    if workload.model != "mlp":
        pad, pool = (0, (3, 3, 0)) if workload.model == "alexnet" else (2, (3, 2, 1))
        for channels, filters in ((workload.image[0], 64), (64, 192)):
            net.extend([nn.Conv2d(channels, filters, 5, padding=pad), nn.ReLU(), nn.MaxPool2d(*pool)])
        widths = [384, 192]
    net.append(nn.Flatten())
    inputs = net(torch.zeros(1, *workload.image)).shape[1]
    for units in widths:
        net.extend([nn.Linear(inputs, units), nn.ReLU()])
        inputs = units
    return net.append(nn.Linear(inputs, 10))


@dataclass(frozen=True)
class Batch:
    net: nn.Sequential
    images: Tensor
    labels: Tensor
    clip: float

    def shares(self, squared_norms: Tensor) -> Tensor:
        """Each example's clip factor over the batch's size."""
        factors = (self.clip * squared_norms.rsqrt()).clamp(max=1) if self.clip else torch.ones_like(squared_norms)
        return factors / len(self.labels)

    def gradient(self, rows: slice) -> list[Tensor]:
        loss = functional.cross_entropy(self.net(self.images[rows]), self.labels[rows])
        return list(torch.autograd.grad(loss, list(self.net.parameters())))


Outcome = tuple[list[Tensor], Tensor | None]  # the mean gradient, and each example's squared norm


def plain(batch: Batch) -> Outcome:
    return batch.gradient(slice(None)), None


def loop(batch: Batch) -> Outcome:
    mean = [torch.zeros_like(p) for p in batch.net.parameters()] if batch.clip else batch.gradient(slice(None))
    norms = []
    for row in range(len(batch.labels) if batch.clip else min(200, len(batch.labels))):
        own = batch.gradient(slice(row, row + 1))
        norms.append(torch.stack([part.square().sum() for part in own]).sum())
        if batch.clip:
            share = batch.shares(norms[-1])
            for total, part in zip(mean, own):
                total.addcmul_(part, share)
    return mean, torch.stack(norms)


def vmap(batch: Batch) -> Outcome:
    def loss(weights: dict[str, Tensor], image: Tensor, label: Tensor) -> Tensor:
        return functional.cross_entropy(torch.func.functional_call(batch.net, weights, (image[None],)), label[None])

    weights = {name: value.detach() for name, value in batch.net.named_parameters()}
    mean, norms = [torch.zeros_like(value) for value in weights.values()], []
    rows = 1000 if batch.images.is_cuda else 50  # whose gradients are in memory at once
    for images, labels in zip(batch.images.split(rows), batch.labels.split(rows)):
        parts = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0, 0))(weights, images, labels).values()
        norms.append(torch.stack([part.flatten(1).norm(dim=1) for part in parts]).square().sum(0))
        shares = batch.shares(norms[-1])
        for total, part in zip(mean, parts):
            total += torch.tensordot(shares, part, dims=1)
    return mean, torch.cat(norms)


def convolution_norms(layer: nn.Conv2d, x: Tensor, delta: Tensor) -> Tensor:
    size, pad, stride = layer.kernel_size[0], int(layer.padding[0]), layer.stride[0]
    if x.is_cuda:  # where unfold would launch a kernel for each example
        windows = functional.pad(x, [pad] * 4).unfold(2, size, stride).unfold(3, size, stride)
        patches = windows.permute(0, 1, 4, 5, 2, 3).reshape(len(x), x.shape[1] * size * size, -1)
    else:
        patches = functional.unfold(x, size, padding=pad, stride=stride)
    delta = delta.flatten(2)
    depth, (filters, positions) = patches.shape[1], delta.shape[1:]
    if positions * (depth + filters) < depth * filters:  # the two Gram matrices are the cheaper way
        weights = ((patches.mT @ patches) * (delta.mT @ delta)).sum((1, 2))
    else:
        weights = (delta @ patches.mT).square().sum((1, 2))
    return weights if layer.bias is None else weights + delta.sum(2).square().sum(1)


def ghost(batch: Batch) -> Outcome:
    seen: list[tuple[nn.Module, Tensor, Tensor]] = []
    layers = [layer for layer in batch.net.modules() if isinstance(layer, nn.Linear | nn.Conv2d | nn.GroupNorm)]
    hooks = [layer.register_forward_hook(lambda layer, x, y: seen.append((layer, x[0].detach(), y))) for layer in layers]
    logits = batch.net(batch.images)
    for hook in hooks:
        hook.remove()
    deltas = torch.autograd.grad(functional.cross_entropy(logits, batch.labels, reduction="sum"), [y for _, _, y in seen])

    norms, own = logits.new_zeros(len(logits)), {}
    for (layer, x, _), delta in zip(seen, deltas):
        if isinstance(layer, nn.Conv2d):
            norms += convolution_norms(layer, x, delta)
        elif isinstance(layer, nn.GroupNorm):
            own[layer] = torch.stack([(delta * functional.group_norm(x, layer.num_groups)).sum((2, 3)), delta.sum((2, 3))])
            norms += own[layer].square().sum((0, 2))
        else:
            norms += delta.norm(dim=1).square() * (x.norm(dim=1).square() + 1)
    shares, mean = batch.shares(norms), []
    for (layer, x, _), delta in zip(seen, deltas):
        if isinstance(layer, nn.Conv2d):
            scaled = delta * shares[:, None, None, None]
            mean.append(nn.grad.conv2d_weight(x, layer.weight.shape, scaled, layer.stride, layer.padding))
            mean += [] if layer.bias is None else [scaled.sum((0, 2, 3))]
        elif isinstance(layer, nn.GroupNorm):
            mean += list(shares @ own[layer])
        else:
            scaled = delta * shares[:, None]
            mean += [scaled.T @ x, scaled.sum(0)]
    return mean, norms


METHODS = {method.__name__: method for method in (plain, ghost, vmap, loop)}


def make_step(workload: Workload, method: Callable[[Batch], Outcome], device: str, channels_last: bool) -> Callable[[], None]:
    net = build(workload).to(device)
    images = torch.randn(workload.n, *workload.image, device=device)
    if channels_last:
        net, images = net.to(memory_format=torch.channels_last), images.contiguous(memory_format=torch.channels_last)
    labels = torch.randint(10, (workload.n,), device=device)
    weights = list(net.parameters())
    sizes = [value.numel() for value in weights]

    def step() -> None:
        full = workload.batch == workload.n
        rows = slice(None) if full else torch.randint(workload.n, (workload.batch,), device=device)
        mean, _ = method(Batch(net, images[rows], labels[rows], workload.clip))
        with torch.no_grad():
            noise = torch.randn(sum(sizes), device=device).split(sizes)
            torch._foreach_add_(weights, mean, alpha=-RATE)
            torch._foreach_add_(weights, [z.view_as(w) for z, w in zip(noise, weights)], alpha=DEVIATION)

    return step


def capture(step: Callable[[], None]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):  # cuDNN chooses its kernels in the first steps
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step()
    return graph


def milliseconds(workload: Workload, method: str, device: str, seconds: float) -> float:
    """The median over five windows."""
    step = make_step(workload, METHODS[method.split("-")[0]], device, method.endswith("-nhwc"))  # it owns what a graph reads
    run = capture(step).replay if method.endswith("-graph") else step

    def window(steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            run()
        if device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - started) / steps

    window(1)
    steps = max(1, int(seconds / 5 / window(1)))
    return 1000 * statistics.median(window(steps) for _ in range(5))


def check() -> None:
    """Fails unless the methods with norms agree in float64, and give plain's gradient where nothing is clipped."""
    for name in ("mlp-sgld", "alexnet-sgld", "alexnet-zhang-sgld", "cifar10-resnet20-sgld"):
        net = build(WORKLOADS[name]).double()
        for clip in (0, 1):
            batch = Batch(net, torch.randn(5, *WORKLOADS[name].image).double(), torch.randint(10, (5,)), clip)
            for method in (ghost, vmap):
                torch.testing.assert_close(method(batch), loop(batch))
    print("ghost, vmap and loop agree")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated; all by default")
    methods = [*METHODS, "plain-nhwc", "ghost-nhwc", "plain-graph", "ghost-graph", "vmap-graph"]
    parser.add_argument("--method", action="append", choices=methods, help="may be repeated; plain and ghost by default")
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--tf32", action="store_true")
    parser.add_argument("--check", action="store_true", help="compare the methods' results, and time nothing")
    args = parser.parse_args()
    if args.check:
        check()
        return
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = args.tf32
    torch.backends.cudnn.benchmark = True
    print("workload,method,ms_per_step")
    for name in args.workload or WORKLOADS:
        for method in args.method or ("plain", "ghost"):
            print(f"{name},{method},{milliseconds(WORKLOADS[name], method, args.device, args.seconds):.4f}", flush=True)


if __name__ == "__main__":
    main()
