"""A finished run."""

import csv
import io
import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _labels
from ._binary import execute
from ._errors import InputError
from ._examples import Examples
from ._keywords import flags, reword

if TYPE_CHECKING:
    from ._body import Body

WEIGHTS_FILE = "weights.safetensors"


class Run:
    """The result of `certify` or `train`. `Run(folder)` opens a finished one from its folder.

    It holds its files in memory, so it can be pickled, and outlives its folder.

    Attributes:
        summary: the run's summary.json.
        classes: the label of each of the classifier's outputs.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._files = {"summary.json": Path(folder, "summary.json").read_bytes()}
        self.summary: dict[str, Any] = json.loads(self._files["summary.json"])
        if self.summary["status"] != "finished":
            raise InputError(f"the run in {folder} is {self.summary['status']}, and only a finished one can be opened")
        if not self.summary.get("edition"):
            raise InputError(f"the run in {folder} is older than today's rules; `genbound bound` restates its figures")
        self._files |= {name: Path(folder, name).read_bytes() for name in ("config.toml", "steps.csv", WEIGHTS_FILE)}
        self._body: Body | None = None
        self._channels_first = False
        self._name_classes(None)

    def _name_classes(self, labels: NDArray[Any] | None) -> None:
        data = self.summary["data"]
        names = data.get("labels") or []
        if len(names) != data["classes"]:  # they are their own numbers, or `binary` has joined them
            names = [str(number) for number in range(data["classes"])]
        self.classes: NDArray[Any] = _labels.restore(names, labels)

    @property
    def certificate(self) -> float | None:
        """The bound on the classifier's true error. It is None unless it is valid, and `sentence` then says why."""
        certificate = self.summary.get("certificate")
        return float(certificate["value"]) if certificate and certificate["condition"] == "holds" else None

    @property
    def sentence(self) -> str:
        """What the certificate guarantees, and on whose word. This is the text to quote."""
        certificate = self.summary.get("certificate")
        return certificate["sentence"] if certificate else "This run was not asked for a certificate."

    @property
    def bounds(self) -> dict[str, dict[str, Any]]:
        """The bounds on the expected gap, by their columns. A `value` is valid only if its `condition` is "holds"."""
        return {bound["column"]: bound for bound in self.summary.get("bounds") or []}

    @property
    def reading(self) -> str:
        """How the data was understood: its labels, its categories, and the columns that were left out."""
        return str(self.summary["data"]["reading"])

    @property
    def steps(self) -> pd.DataFrame:
        """The log, steps.csv."""
        return pd.read_csv(io.BytesIO(self._files["steps.csv"]), float_precision="round_trip")

    def predict(
        self, x: Any, *, split: str | None = None, device: str | None = None, threads: int | None = None
    ) -> NDArray[Any]:
        """The label of each example, which may come in any form that `certify` takes.

        It is None for an example whose values overflow in the model. `split` is for a path that has both.
        """
        examples = Examples.of("x", x)
        if self._body:
            (examples,) = self._body.features([examples], None)
        with tempfile.TemporaryDirectory(prefix="genbound-") as scratch:
            data = examples.write(Path(scratch, "x"), channels_first=self._channels_first)
            keywords = {"data": data, "split": split, "device": device, "threads": threads, "numbers": True}
            table = self._execute("predict", keywords, scratch, examples.names(data))
        numbers = np.array([int(row["label"] or -1) for row in csv.DictReader(io.StringIO(table))])
        classes = self.classes if numbers.min() >= 0 else np.array([*self.classes, None], dtype=object)
        return classes[numbers]

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes the classifier as one ONNX graph. Behind a `body`, that is the head alone."""
        with tempfile.TemporaryDirectory(prefix="genbound-") as scratch:
            self._execute("export", {"out": path}, scratch, {})

    def _execute(self, command: str, keywords: dict[str, Any], scratch: str, names: dict[str, str]) -> str:
        (folder := Path(scratch, "run")).mkdir()
        for name, content in self._files.items():
            (folder / name).write_bytes(content)
        names = names | {str(folder): "the run"}
        return execute([command, *flags(keywords), str(folder)], lambda message: reword(message, names))

    def __repr__(self) -> str:
        return f"<genbound.Run of {self.summary['model']['layers']}. {self.sentence}>"
