import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import genbound


@pytest.mark.filterwarnings("ignore::genbound.RunWarning")  # they train on a few rows of noise
def test_it_passes_all_of_scikit_learns_checks():
    results = check_estimator(genbound.CertifiedClassifier(), on_skip=None)
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}


def test_it_works_in_a_pipeline():
    x, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(FunctionTransformer(np.log1p), genbound.CertifiedClassifier(steps=500))
    error = 1 - cross_val_score(pipeline, x, y, cv=3).mean()
    certificate = pipeline.fit(x, y)[-1].certificate_
    assert error < certificate < 0.2
    assert certificate == genbound.certify(np.log1p(x), y, steps=500).certificate


def test_it_takes_categories_and_gaps(patients):
    x, y = patients.drop(columns="diagnosis"), patients.diagnosis
    classifier = genbound.CertifiedClassifier(steps=300, repeats="independent", tries=4).fit(x, y)
    assert classifier.score(x, y) > 0.9
    assert classifier.classes_.tolist() == ["ill", "well"]
    assert "at most 4 settings" in classifier.sentence_
