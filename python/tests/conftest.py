import gzip
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genbound._binary import binary

SAMPLE = Path(__file__).parents[2] / "internal/dataset/sample"


def children():
    tasks = Path("/proc/self/task").iterdir()
    return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, tmp_path, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(tmp_path)
    before = children()
    yield
    assert [name for name in os.listdir(scratch) if not name.startswith(("torchinductor", "sklearn"))] == []
    assert children() == before


@pytest.fixture
def cli():
    return lambda *arguments: subprocess.run([binary(), *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def same_bytes():
    def check(first, second):
        for name in ("steps.csv", "weights.safetensors"):
            assert Path(first, name).read_bytes() == Path(second, name).read_bytes(), name

    return check


@pytest.fixture(scope="session")
def digits():
    """The built-in sample's training and test sets, as bytes."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((SAMPLE / f"{name}-ubyte.gz").read_bytes())[header:], np.uint8).copy()

    return [
        (read(f"{split}-images-idx3", 16).reshape(-1, 1, 28, 28), read(f"{split}-labels-idx1", 8))
        for split in ("train", "t10k")
    ]


@pytest.fixture
def digits_file(digits):
    (x_train, y_train), (x_test, y_test) = digits
    np.savez("digits.npz", x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)
    return "digits.npz"


@pytest.fixture
def points():
    x = np.random.default_rng(0).normal(size=(400, 5))
    return x, (x[:, 0] + x[:, 1] > 0).astype(int)


@pytest.fixture
def patients():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.uniform(20, 90, 500), "city": random.choice(["Oslo", "a,b", 'the "x"'], 500)})
    table["diagnosis"] = np.where((table.age > 60) | (table.city == "Oslo"), "ill", "well")
    table.loc[::25, "age"] = np.nan
    return table
