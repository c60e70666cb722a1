from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

import genbound

VOUCHED = {"pretrained_elsewhere": True}


def test_a_head_is_certified_on_the_bodys_features(points):
    torch.manual_seed(0)
    body = nn.Sequential(nn.Linear(5, 16), nn.Dropout(), nn.BatchNorm1d(16), nn.Tanh())
    x, y = torch.tensor(points[0]).float(), torch.tensor(points[1])
    run = genbound.certify(TensorDataset(x, y), body=body, body_batch=400, **VOUCHED)
    assert body.training and body[2].num_batches_tracked == 0
    assert run.certificate < 0.3 and "never saw" in run.sentence
    features = body.eval()(x)
    plain = genbound.certify(features, y, normalize="none")
    assert run.steps.log_ratio.equals(plain.steps.log_ratio) and run.certificate == plain.certificate
    assert "never saw" not in plain.sentence
    assert run.predict(points[0]).tolist() == plain.predict(features).tolist()


def test_a_body_may_take_text_or_tokens(points):
    x, y = points
    texts = [" ".join(map(str, row)) for row in x]
    run = genbound.certify(texts, y, body=lambda batch: np.loadtxt(batch, ndmin=2), **VOUCHED)
    assert np.mean(run.predict(texts) == y) > 0.9

    def transformer(ids, mask):
        return SimpleNamespace(pooler_output=ids * mask)

    tokens = {"ids": torch.tensor(x), "mask": torch.ones(400, 5, dtype=torch.long)}
    assert genbound.certify(tokens, y, body=transformer, **VOUCHED).certificate == run.certificate


def test_copies_are_found_though_the_body_rounds_them_differently(points):
    x, y = (np.concatenate([values, values[:50]]) for values in points)
    with pytest.raises(genbound.InputError, match='50 .*repeats="drop"'):
        genbound.certify(x, y, body=lambda batch: batch + 1e-5 * torch.arange(len(batch))[:, None], **VOUCHED)


def must_not_run(batch):
    raise AssertionError("the body ran")


@pytest.mark.parametrize(
    ("body", "keywords", "message"),
    [
        (must_not_run, {}, "Give pretrained_elsewhere=True"),
        (must_not_run, VOUCHED | {"delta": 2}, "`delta` must be a number"),
        (must_not_run, VOUCHED | {"resize": 8}, "`resize` means nothing"),
        (must_not_run, VOUCHED | {"x": "sample", "y": None}, "must be arrays"),
        (lambda batch: batch - batch.mean(0), VOUCHED, "other features in another batch"),
        (nn.Dropout().forward, VOUCHED, "other features in another batch"),
        (lambda batch: batch.T, VOUCHED, r"a row for each of 64 examples, not the shape \(5, 64\)"),
        (lambda batch: (batch, batch), VOUCHED, "not tuple"),
    ],
)
def test_a_doubtful_body_is_refused(points, body, keywords, message):
    with pytest.raises(genbound.InputError, match=message):
        genbound.certify(**{"x": points[0], "y": points[1], "body": body} | keywords)
