import copy
from collections import OrderedDict
from pathlib import Path

import pytest
import torch
from torch import nn

import genbound

STEPS = {"batch": 50, "steps": 60, "lr": 0.1, "sigma_ratio": 0.001}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def tensors(digits):
    """Values that no reader would take for pixels."""
    return [(torch.tensor(x) / 100 - 0.3, torch.tensor(y).long()) for x, y in digits]


def accuracy(module, x, y):
    return (copy.deepcopy(module).eval()(x).argmax(1) == y).double().mean().item()


def small(*hidden):
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 16), *hidden, nn.ReLU(), nn.Linear(16, 10))


def test_the_module_gets_the_logged_accuracy_and_the_bytes_of_the_command_line(digits, digits_file, cli, same_bytes):
    net = nn.Sequential(nn.Conv2d(1, 4, 5), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(4 * 12 * 12, 10))
    torch.onnx.export(net, (torch.zeros(2, 1, 28, 28),), "net.onnx", verbose=False)
    with pytest.warns(genbound.RunWarning, match='no bound of this run is known to be valid.*init="uniform"'):
        run = genbound.train(model=net, data=digits[0], test_data=digits[1], out="python", **STEPS)
    x, y = map(torch.tensor, digits[1])
    assert accuracy(net, x / 255, y) == run.steps.test_acc.iloc[-1] > 0.5
    assert net.training and run.bounds["bound_variance"]["condition"] == "unchecked"
    flags = "--batch 50 --steps 60 --lr 0.1 --sigma-ratio 0.001 --normalize unit"
    cli("train", "--data", digits_file, "--model", "net.onnx", "--out", "shell", *flags.split())
    same_bytes("python", "shell")


def test_the_same_call_goes_on_after_the_module_has_changed(tensors, same_bytes):
    net, twin = small(), small()
    twin.load_state_dict(net.state_dict())
    keywords = {"data": tensors[0], "test_data": tensors[1], "init": "uniform", "eval_every": 30} | STEPS
    genbound.train(model=net, out="extended", **keywords | {"steps": 30})
    run = genbound.train(model=net, out="extended", **keywords)
    assert run.summary["segments"][1]["from_step"] == 30
    assert accuracy(net, *tensors[1]) == run.steps.test_acc.iloc[-1]
    assert run.bounds["bound_variance"]["condition"] == "holds"
    genbound.train(model=twin, out="whole", **keywords)
    same_bytes("extended", "whole")
    with pytest.raises(genbound.InputError, match="had other content"):
        genbound.train(model=small(), out="extended", **keywords)


def test_a_module_on_a_named_set_says_what_it_now_expects(digits):
    net = nn.Linear(784, 10).double()
    with pytest.warns(genbound.RunWarning, match=r"expects \(pixels/255 − \[0.1307\]\)/\[0.3081\]"):
        run = genbound.train(model=net, data="sample", init="zero", **STEPS)
    x, y = map(torch.tensor, digits[1])
    assert accuracy(net, (x.flatten(1).double() / 255 - 0.1307) / 0.3081, y) == run.steps.test_acc.iloc[-1]


def test_certify_vouches_for_no_module_by_itself(points):
    x, y = torch.tensor(points[0]).float() + 1, torch.tensor(points[1])
    net = nn.Linear(5, 2)
    with pytest.raises(genbound.InputError, match='init="uniform".*pretrained_elsewhere=True'):
        genbound.certify(x, y, model=net)
    run = genbound.certify(x, y, model=net, init="uniform", steps=300)
    assert run.certificate < 0.3
    assert net(x).argmax(1).tolist() == run.predict(x).tolist()

    before = net.weight.clone()
    with pytest.warns(genbound.RunWarning, match="centred its inputs"):
        genbound.certify(x, y, model=net, init="uniform", steps=30, set_aside=30)
    assert net.weight.equal(before)


class Branching(nn.Linear):
    def forward(self, x):
        return super().forward(x if x.sum() > 0 else -x)


class Sorting(nn.Linear):
    def forward(self, x):
        return super().forward(x.sort().values)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (Branching(5, 2), "cannot be exported to ONNX: .*data-dependent"),
        (Sorting(5, 2), "the module.*TopK"),
        (nn.Linear(6, 2), r"cannot take examples of the shape \(5,\)"),
    ],
)
def test_a_module_that_cannot_be_trained_stays_as_it_was(points, net, message):
    before = net.weight.clone()
    with pytest.raises(genbound.InputError, match=message):
        genbound.certify(*points, model=net, init="uniform", out="run")
    assert net.weight.equal(before) and not Path("run").exists()


def test_nobody_can_vouch_for_weights_that_a_run_has_just_trained_on_these_examples(points):
    net = nn.Linear(5, 2)
    untrained = copy.deepcopy(net.state_dict())
    first = genbound.certify(*points, model=net, pretrained_elsewhere=True, steps=100)
    assert "never saw" in first.sentence
    with pytest.raises(genbound.InputError, match="on this very data"):
        genbound.certify(*points, model=copy.deepcopy(net), pretrained_elsewhere=True, steps=100)
    net.load_state_dict(untrained)
    assert genbound.certify(*points, model=net, pretrained_elsewhere=True, steps=100).certificate == first.certificate


def test_frozen_parameters_and_statistics_keep_their_values(tensors):
    net = nn.Sequential(nn.Conv2d(1, 4, 5, stride=3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(256, 10))
    net(torch.rand(50, 1, 28, 28))  # gives it statistics
    net[0].requires_grad_(False)
    before = copy.deepcopy(net.state_dict())
    with pytest.warns(genbound.RunWarning, match="BatchNorm keeps its running statistics"):
        run = genbound.train(
            model=net, data=tensors[0], test_data=tensors[1], freeze=["4.bias"], pretrained_elsewhere=True, **STEPS
        )
    changed = {name for name, value in net.state_dict().items() if not value.equal(before[name])}
    assert changed == {"1.weight", "1.bias", "4.weight"}
    assert accuracy(net, *tensors[1]) == run.steps.test_acc.iloc[-1]


def test_a_frozen_name_is_no_pattern(points):
    net = nn.Sequential(OrderedDict([("l[0]", nn.Linear(5, 5).requires_grad_(False)), ("l0", nn.Linear(5, 2))]))
    run = genbound.certify(*points, model=net, pretrained_elsewhere=True, steps=20)
    assert run.summary["model"]["frozen"] == 30


def test_dropout_is_kept_even_in_eval_mode(tensors):
    def trained(ratio):
        torch.manual_seed(0)
        net = small(nn.Dropout(ratio)).eval()
        run = genbound.train(model=net, data=tensors[0], test_data=tensors[1], init="uniform", **STEPS)
        assert accuracy(net, *tensors[1]) == run.steps.test_acc.iloc[-1] and not net[2].training
        return run.steps.batch_loss.tail(20).mean()

    assert trained(0.7) > trained(0.0) + 0.3


def test_a_new_head_goes_back_into_the_module(digits):
    x, y = torch.tensor(digits[0][0]) / 255, torch.tensor(digits[0][1] % 3)
    net = nn.Sequential(nn.Conv2d(1, 4, 5, 3), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(256, 10))
    before = net.eval().requires_grad_(False)[0].weight.clone()
    keywords = {"model": net, "new_head": True, "pretrained_elsewhere": True, "steps": 200, "out": "run"}
    run = genbound.certify(x, y, **keywords)
    assert net[-1].out_features == 3 and net[0].weight.equal(before)
    assert net(x).argmax(1).tolist() == run.predict(x).tolist()
    assert genbound.certify(x, y, **keywords).certificate == run.certificate < 0.7
