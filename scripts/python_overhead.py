#!/usr/bin/env python3
"""Times a short `certify` on MNIST's arrays from Python, and from the shell on a file of the same arrays.

python_overhead.py FOLDER    with MNIST's gzipped IDX files
"""

import gzip
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import genbound
import numpy as np
from numpy.typing import NDArray

ROUNDS = 7


def read(name: str, header: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(Path(sys.argv[1], f"{name}-ubyte.gz").read_bytes())[header:], np.uint8)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pixels, y = read("train-images-idx3", 16).reshape(-1, 28, 28), read("train-labels-idx1", 8)
    for x in (pixels, pixels / np.float32(255)):
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/set.npz", x=x, y=y)
            command = ["genbound", "certify", "--data", f"{folder}/set.npz", "--features", "none", "--steps", "100"]
            python, shell = [], []
            for turn in range(ROUNDS):
                start = time.perf_counter()
                genbound.certify(x, y, features="none", steps=100)
                middle = time.perf_counter()
                subprocess.run([*command, "--out", f"{folder}/{turn}"], check=True, capture_output=True)
                python.append(middle - start)
                shell.append(time.perf_counter() - middle)
        print(f"{x.dtype}: {statistics.median(python):.2f} s from Python, {statistics.median(shell):.2f} s from the shell")


if __name__ == "__main__":
    main()
