#!/usr/bin/env python3
"""Checks that ONNX Runtime, on what `genbound export` writes, gives the labels of `genbound predict`.

export_peer.py GENBOUND
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ROOT = Path(__file__).parent.parent
CERTIFY = "certify --steps 200"
TRAIN = "train --batch 50 --steps 100 --lr 0.1 --sigma 0.001 --test-share 0.1"
MARGIN = "margin --epochs 3 --test-share 0.1"
EVERY_LAYER = (
    "conv:4:3:stride=2:pad=1:act=none,norm:2:act=gelu,res(conv:6:3:pad=1:act=tanh,conv:6:3:pad=1:act=none),"
    "pool:3:stride=2:pad=1,avgpool:3:stride=2:pad=1:count-pad=false,layernorm,fc:16:act=softplus"
)
PRETRAINED_LAYERS = (
    "constant:times=2:plus=-0.5,pad:0:1:0:1,conv:4:3:stride=2:act=none,batchnorm:act=hardswish,"
    "conv:4:3:pad=1:groups=4:act=silu,avgpool:all,conv:4:1:act=hardsigmoid,from:5,mul:7,concat:4,affine:8x1x1:act=relu6,"
    "conv:4:3:stride=2:groups=2:act=elu(0.5),fc:32:act=leakyrelu(0.2),dropout:0.1,fc:16:act=sigmoid"
)
RUNS = {
    "grey": [
        *[f"{CERTIFY} --features {name}" for name in ("none", "orientations", "upright", "upright-scattering")],
        f"{CERTIFY} --model cnn",
        f"{CERTIFY} --classes 7,2",
        f"{TRAIN} --model {EVERY_LAYER} --normalize standard",
        f"{TRAIN} --model {PRETRAINED_LAYERS} --steps 400 --lr 1",
        f"{CERTIFY} --model conv:8:5:stride=4,batchnorm,fc:64 --init he --freeze all --normalize imagenet",
        f"{TRAIN} --model fc:16 --binary",
        f"{MARGIN} --model fc:16:bias=false --binary",
        *[f"{TRAIN} --model {path}" for path in sorted(ROOT.glob("internal/onnx/testdata/[lr]e*-dynamo.onnx"))],
    ],
    "colour": [f"{CERTIFY} --features {name}" for name in ("scattering", "upright-scattering", "upright")],
    "table": [CERTIFY, f"{CERTIFY} --model fc:8", f"{TRAIN} --model out"],
}


def write_data(folder: Path) -> dict[str, tuple[Path, NDArray[np.float32]]]:
    """Each kind's file, and its examples as an exported graph takes them."""
    sample = ROOT / "internal/dataset/sample"
    digits = np.frombuffer(gzip.decompress((sample / "t10k-images-idx3-ubyte.gz").read_bytes())[16:], np.uint8)
    labels = np.frombuffer(gzip.decompress((sample / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:], np.uint8)
    grey = digits.reshape(-1, 1, 28, 28)
    large = grey.repeat(2, axis=2)[:, :, 3:]  # 53×28
    colour = np.concatenate([large, large[:, :, ::-1] // 2, 255 - large], axis=1)
    np.savez(folder / "grey.npz", x=grey, y=labels)
    np.savez(folder / "colour.npz", x=colour, y=labels)
    table = (grey.reshape(-1, 7, 112).mean(axis=2) * np.logspace(-3, 0, 7) - 1).astype(np.float32)
    with (folder / "table.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow([*"abcdefg", "label"])
        rows.writerows([*row, f"digit {label}"] for row, label in zip(table, labels))
    return {
        "grey": (folder / "grey.npz", (grey / 255).astype(np.float32)),
        "colour": (folder / "colour.npz", (colour / 255).astype(np.float32)),
        "table": (folder / "table.csv", table),
    }


def check(binary: str, line: str, data: Path, inputs: NDArray[np.float32], run: Path) -> None:
    def genbound(*arguments: str | Path) -> str:
        result = subprocess.run([binary, *arguments], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{line}: {result.stderr}")
        return result.stdout

    genbound(*line.split(), "--device", "cpu", "--data", data, "--out", run)
    predicted = [row["label"] for row in csv.DictReader(genbound("predict", run, "--data", data).splitlines())]
    genbound("export", run, "--out", run / "classifier.onnx")
    onnx.checker.check_model(run / "classifier.onnx", full_check=True)
    session = onnxruntime.InferenceSession(run / "classifier.onnx")
    (logits,) = session.run(None, {session.get_inputs()[0].name: inputs})
    names = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    ours = logits[np.arange(len(inputs)), [names.index(label) for label in predicted]]
    # Rounding may break a tie either way.
    shortfall = np.max((logits.max(axis=1) - ours) / np.abs(logits).max())
    differing = np.count_nonzero(ours != logits.max(axis=1))
    print(f"{data.stem}, {line[:60]}: {differing} of {len(inputs)} differ, among {len(set(predicted))} labels")
    if not shortfall <= 1e-5 or len(set(predicted)) < 2:
        sys.exit(f"the predicted label's logit falls short by {shortfall:g}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for kind, (data, inputs) in write_data(Path(scratch)).items():
            for number, line in enumerate(RUNS[kind]):
                check(sys.argv[1], line, data, inputs, Path(scratch, f"{kind}-{number}"))


if __name__ == "__main__":
    main()
