import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from eliteness import Index
from eliteness.integrations.sklearn import BM25Transformer, BM25Vectorizer

pytestmark = pytest.mark.slow
TEXTS = ["green tea, green teas", "the black tea", "", "of the", "coffee with milk and more milk"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator():
    assert {result["status"] for result in check_estimator(BM25Transformer())} <= {"passed", "skipped"}


def test_weights_times_counts_are_scores():
    vectorizer, index = BM25Vectorizer(k1=1.2), Index()
    index.add(TEXTS)
    weights, query = vectorizer.fit_transform(iter(TEXTS)), "the teas tea milk unknown"
    vectorizer = pickle.loads(pickle.dumps(vectorizer))
    scores = (weights @ vectorizer.count([query]).T).toarray().ravel()
    assert scores == pytest.approx(index.score(query, range(5), model="bm25:k1=1.2"))
    assert np.array_equal(vectorizer.transform(TEXTS).toarray(), weights.toarray())
    assert vectorizer.get_feature_names_out().tolist() == ["black", "coffe", "green", "milk", "more", "tea"]
    assert vectorizer.transform(["tea unknown"]).sum() < vectorizer.transform(["tea"]).sum()


def test_words_that_were_not_fitted_are_analysed_too():
    vectorizer = BM25Vectorizer().fit(TEXTS)
    new = vectorizer.transform(["a coffées milking zebra", "zebra", "an"]).toarray()
    assert np.array_equal(new, vectorizer.transform(["the coffee milk unknown", "", ""]).toarray())
    assert np.count_nonzero(new) == 2


def test_in_pipelines():
    from_counts = make_pipeline(CountVectorizer(), BM25Transformer()).fit_transform(TEXTS)
    assert np.allclose(from_counts.toarray(), BM25Vectorizer(stem=False, stopwords=[]).fit_transform(TEXTS).toarray())
    classifier = clone(make_pipeline(BM25Vectorizer(), LogisticRegression(C=100))).fit(TEXTS, [1, 1, 0, 0, 0])
    assert classifier.predict(["teas", "milk"]).tolist() == [1, 0]
