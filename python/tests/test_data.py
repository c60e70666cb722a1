import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

import genbound


def test_certify_gives_the_bytes_of_the_command_line(digits, digits_file, cli, same_bytes):
    training, test = digits
    run = genbound.certify(*training, test_data=test, features="none", steps=100, seed=3, out="python")
    cli("certify", "--data", digits_file, *"--features none --steps 100 --seed 3 --out shell".split())
    same_bytes("python", "shell")
    certificate = json.loads(Path("shell/summary.json").read_text())["certificate"]
    assert (run.certificate, run.sentence) == (certificate["value"], certificate["sentence"])
    assert np.mean(run.predict(test[0]) != test[1]) == certificate["test_error"]
    printed = pd.read_csv(io.StringIO(cli("predict", "shell", "--data", "sample")))
    assert run.predict("sample").tolist() == printed.label.tolist()


def test_train_gives_the_bytes_of_the_command_line(digits, digits_file, cli, same_bytes):
    (x, y), test = digits
    run = genbound.train(
        data=(torch.tensor(x) / 255, torch.tensor(y)),
        test_data=(test[0] / 255, test[1]),
        model="fc:8",
        batch=np.int64(50),
        steps=20,
        lr=0.05,
        sigma_ratio=1e-2,
        save_at=[5, 10],
        layer_norms=True,
        binary=False,
        clip=None,
        out=Path("python"),
    )
    flags = "--model fc:8 --batch 50 --steps 20 --lr 0.05 --sigma-ratio 0.01 --layer-norms"
    cli("train", "--data", digits_file, "--out", "shell", *flags.split())
    same_bytes("python", "shell")
    assert Path("python/weights-10.safetensors").exists()
    assert run.steps.step.tolist() == list(range(21))
    assert run.steps.bound_variance.iloc[-1] == run.bounds["bound_variance"]["value"]
    assert run.certificate is None


def test_a_table_is_the_same_in_every_form(patients, cli, same_bytes):
    patients.to_csv("patients.csv", index=False)
    cli(*"certify --data patients.csv --label-column diagnosis --steps 300 --repeats drop --out shell".split())
    x, y = patients.drop(columns="diagnosis"), patients.diagnosis
    for out, keywords in {
        "whole": {"data": patients, "label_column": "diagnosis"},
        "apart": {"x": x.set_axis(range(500, 0, -1)).astype({"city": "category"}), "y": y.to_list()},
        "path": {"data": Path("patients.csv"), "label_column": "diagnosis"},
    }.items():
        run = genbound.certify(**keywords, steps=300, repeats="drop", out=out)
        same_bytes(out, "shell")
        assert '"city"' in run.reading
        assert np.mean(run.predict(x[["city", "age"]]) == y) > 0.9


def test_a_column_may_be_called_label_or_mix_its_types(points):
    x, y = points
    table = pd.DataFrame({"Label": x[:, 0], 7: x[:, 1], "rooms": [1, 2, "3+", None] * 100, "list": list(x[:, 2:])})
    before = table.copy()
    run = genbound.certify(table, y)
    pd.testing.assert_frame_equal(table, before)
    assert [column["name"] for column in run.summary["data"]["schema"]["columns"]] == ["Label", "7", "rooms", "list"]
    assert np.mean(run.predict(table) == y) > 0.9


def test_a_dataset_is_its_arrays(points, same_bytes):
    genbound.certify(*points, steps=50, out="arrays")
    dataset = TensorDataset(*map(torch.tensor, points))
    run = genbound.certify(dataset, steps=50, out="dataset")
    same_bytes("arrays", "dataset")
    assert run.predict(dataset).tolist() == run.predict(points[0].tolist()).tolist()


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(
    "labels",
    [(False, True), (-1, 1), (0.0, 1.0), ("1", "0"), ("007", "x"), ("=1+1", "'=1+1"), ("$(ls); é", 'a "b"\nc,d')],
)
def test_predictions_are_the_users_own_labels(points, labels, as_table):
    x, y = pd.DataFrame(points[0], columns=[*"abcde"]) if as_table else points[0], np.array(labels)[points[1]]
    run = genbound.certify(x, y, classes=labels if "007" in labels else None)  # a number beside text must be listed
    predicted = run.predict(x)
    assert predicted.dtype == y.dtype
    assert np.mean(predicted == y) > 0.9


def test_a_column_of_labels_keeps_its_type(points):
    table = pd.DataFrame({"a": points[0][:, 0], "b": points[0][:, 1], "sick": points[1] == 1})
    predicted = genbound.certify(table, label_column="sick").predict(table)
    assert predicted.dtype == bool and np.mean(predicted == table.sick) > 0.9


def test_pillows_pictures_get_their_channels_first(same_bytes):
    x, y = np.random.default_rng(0).integers(0, 256, (40, 6, 5, 3), np.uint8), [0, 1] * 20
    genbound.certify([Image.fromarray(picture) for picture in x], y, steps=10, out="pillow")
    genbound.certify(x, y, steps=10, out="array")
    same_bytes("pillow", "array")


@pytest.mark.parametrize("labels", [("no", "yes"), (0.0, 1.0)])
def test_a_missing_label_is_no_class(points, labels):
    y = [np.nan] * 3 + [labels[label] for label in points[1][3:]]
    with pytest.warns(genbound.RunWarning, match=r"left out \(3,") as caught:
        run = genbound.certify(points[0], y, steps=50)
    assert caught[0].filename == __file__
    assert run.classes.tolist() == list(labels)


def test_a_run_outlives_its_folder_and_process(points):
    run = genbound.certify(*points, steps=50, out="--kept; $(run)")
    expected = run.predict(points[0]).tolist()
    assert genbound.Run("--kept; $(run)").predict(points[0]).tolist() == expected
    assert pickle.loads(pickle.dumps(run)).predict(points[0][:1]).tolist() == expected[:1]
    run.export("classifier.onnx")
    assert b"logits" in Path("classifier.onnx").read_bytes()


def test_a_run_from_before_todays_rules_is_not_quoted():
    with pytest.raises(genbound.InputError, match="older than today's rules"):
        genbound.Run(Path(__file__).parents[2] / "cmd/genbound/testdata/874d087/certify")


def test_a_refuted_certificate_is_none(points):
    x, y = points
    run = genbound.certify(x[:300], y[:300], test_data=(x[300:], 1 - y[300:]), steps=200)
    assert run.certificate is None
    assert run.sentence.startswith("There is no valid certificate")


def test_pytorch_and_scikit_learn_are_optional():
    program = """
import sys
sys.modules.update(torch=None, sklearn=None)
import genbound
print(genbound.certify(data="sample", features="none", steps=20).certificate < 1)
genbound.CertifiedClassifier
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "True\n"
    assert "ImportError: CertifiedClassifier needs scikit-learn" in result.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: genbound.certify(x, y[1:]), "400 examples but 399 labels"),
        (lambda x, y: genbound.certify(x, y, test_data=(x[:5], y)), "`test_data` has 5 examples but 400 labels"),
        (lambda x, y: genbound.certify(x), "has no labels"),
        (lambda x, y: genbound.certify(x[:, 0], y), r"shape \(400,\)"),
        (lambda x, y: genbound.certify(x[:0], y[:0]), r"shape \(0, 5\)"),
        (lambda x, y: genbound.certify(x, x[:, 0]), "no whole number"),
        (lambda x, y: genbound.certify(["text"] * 400, y), "text with a `body`"),
        (lambda x, y: genbound.certify([[1, 2], [3]], [0, 1]), "one shape"),
        (lambda x, y: genbound.certify(DataLoader(x)), "give its `.dataset`"),
        (lambda x, y: genbound.certify(t := pd.DataFrame({"a": x[:, 0], "b": y}), t.b), "also its column 'b'"),
        (lambda x, y: genbound.certify(pd.DataFrame(x), "b"), "label_column"),
        (lambda x, y: genbound.certify(pd.DataFrame(x), y, label_column="0"), "give only one"),
        (lambda x, y: genbound.certify(pd.DataFrame(x, columns=[*"abcda"]), y), "called 'a'"),
        (lambda x, y: genbound.certify(x * np.inf, y), "^`data`: image 0 has"),
        (lambda x, y: genbound.certify(x, y, set_aside=1), "^set_aside=1 is too few"),
        (lambda x, y: genbound.certify(x.round()[:, :2], y), 'repeats="drop".*repeats="independent"'),
        (lambda x, y: genbound.certify(x, y, classes=["--steps", "1"]), '`classes` has "--steps"'),
        (lambda x, y: genbound.train(x, y), "needs a test set"),
        (lambda x, y: genbound.train(x, y, test_share=0.2, lr=0.1), "`sigma_ratio`"),
        (lambda x, y: genbound.certify(pd.DataFrame({"self": x[:, 0] * 1j}), y), "column to convert.*self"),
        (lambda x, y: genbound.certify(x, y, steps=10).predict(x[:, :4]), "give examples like the run's own"),
    ],
)
def test_bad_input_names_its_cause(points, call, message):
    with pytest.raises(genbound.InputError, match=message):
        call(*points)


def test_a_wrong_call_is_a_type_error(points):
    with pytest.raises(TypeError, match="no keyword 'sigma_ration'; did you mean 'sigma_ratio'"):
        genbound.train(*points, sigma_ration=1)
    with pytest.raises(TypeError, match="certify\\(\\) has no keyword 'lr'"):
        genbound.certify(*points, lr=1)
    with pytest.raises(TypeError, match="either as x and y"):
        genbound.certify(*points, data="sample")
    with pytest.raises(TypeError, match="not dict"):
        genbound.certify(*points, model={})
