"""Real collections: scores against bm25s, and ranking quality against its published baselines."""

import json
import re

import bm25s
import numpy as np
import pytest
import Stemmer
from command import eliteness

from eliteness import BM25, Index, evaluate, read


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize(("k1", "b"), [(1.5, 0.75), (0.9, 0.4)])
def test_scores_agree_with_bm25s_on_the_same_tokens(shared, k1, b):
    folder, stemmer, index = shared / "data/collections/cranfield", Stemmer.Stemmer("english"), Index()

    def tokens(text):
        words = re.findall("[a-z0-9]+", text.lower())
        return stemmer.stemWords([word for word in words if word not in bm25s.stopwords.STOPWORDS_EN])

    def without_forms(text):
        """The peer has no forms, so leave no punctuation, and no letter at the end."""
        return re.sub("[^a-z0-9]+", " ", text.lower()) + " "

    texts = [without_forms(f"{row['title']} {row['text']}") for row in rows(folder / "corpus.jsonl")]
    queries = [without_forms(row["text"]) for row in rows(folder / "queries.jsonl")]
    index.add(texts)
    peer = bm25s.BM25(k1=k1, b=b, dtype="float64")
    peer.index(list(map(tokens, texts)), show_progress=False)
    for query, hits in zip(queries, index.search_many(queries, len(texts), model=BM25(k1, b)), strict=True):
        scores = np.zeros(len(texts))
        scores[list(map(int, hits.ids))] = hits.scores
        np.testing.assert_allclose(scores, (k1 + 1) * peer.get_scores(tokens(query)), rtol=1e-5)


@pytest.mark.parametrize(("name", "baseline"), [("cranfield", 0.3729), ("scifact", 0.6863)])
def test_ndcg_is_within_one_percent_of_the_baseline(shared, name, baseline):
    ir_measures = pytest.importorskip("ir_measures")
    folder = shared / "data/collections" / name
    run = ir_measures.read_trec_run(
        eliteness("run", folder / "corpus.jsonl", folder / "queries.jsonl", "-k", 100).stdout
    )
    judgments = [line.split("\t") for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]]
    qrels = [ir_measures.Qrel(query, document, int(grade)) for query, document, grade in judgments]
    (ndcg,) = ir_measures.calc_aggregate([ir_measures.nDCG @ 10], qrels, run).values()
    assert ndcg >= 0.99 * baseline


@pytest.mark.parametrize(
    ("name", "baseline"),
    {"de": 0.938, "ru": 0.953, "ar": 0.933, "hi": 0.955, "th": 0.960, "zh": 0.959, "ja": 0.937}.items(),
)
def test_other_languages_reach_their_baselines(shared, name, baseline):
    folder = shared / "data/collections" / ("jsquad-ja" if name == "ja" else f"xquad-{name}")

    def ndcg(**options):
        index = Index(**options)
        index.add(read(folder))
        return evaluate(
            index, folder / "queries.jsonl", folder / "qrels/test.tsv", measures="nDCG@10", k=10
        ).values.mean()

    assert ndcg(language=name) >= baseline - 0.005
    assert name in ("de", "ru", "ar") or ndcg() >= 0.92


def elite_and_bm25(folder, **options):
    index = Index(**options)
    index.add(read(folder))
    judged = folder / "queries.jsonl", folder / "qrels/test.tsv"
    return evaluate(index, *judged, ["elite", "elite-fast", "bm25"], measures="nDCG@10", k=10).values.mean(axis=(1, 2))


def test_the_elite_models_beat_bm25(shared):
    names = "cranfield", "cisi", "med", "npl", "scifact", "squality", "aila2019-statutes"
    means = np.array([elite_and_bm25(shared / "data/collections" / name) for name in names])
    gains = means[:, :2] / means[:, 2:] - 1
    assert gains.min() >= -0.01
    assert (np.minimum(gains.mean(axis=0), gains[:-1].mean(axis=0)) >= [0.07, 0.03]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["jsquad-ja", *(f"xquad-{code}" for code in ("en", "de", "ru", "ar", "hi", "th", "zh"))]
)
def test_the_elite_models_lose_little_on_questions(shared, name):
    *elite, bm25 = elite_and_bm25(shared / "data/collections" / name, language=name[-2:])
    assert min(elite) >= bm25 - 0.005
