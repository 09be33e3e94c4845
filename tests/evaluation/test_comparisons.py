"""trec_eval's names, corrected p-values, labels, reranking and repeated folds."""

import random

import numpy as np
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests

from eliteness import BM25, ArgumentError, Index, evaluate, evaluate_runs, tune


@pytest.fixture(scope="module")
def judged():
    rng, words, index = random.Random(0), [f"w{number}" for number in range(12)], Index()
    index.add(" ".join(rng.choices(words, k=rng.randint(2, 30))) for _ in range(60))
    queries = {str(number): " ".join(rng.sample(words, 2)) for number in range(23)}
    return index, queries, {query: {str(id_): 1 for id_ in rng.sample(range(60), 15)} for query in queries}


@pytest.mark.parametrize(
    "name",
    [
        *("map", "map_cut.5,10", "map_cut", "ndcg", "ndcg_cut_10", "ndcg_cut", "P.3", "P_20", "recall.7"),
        *("recip_rank", "Rprec", "bpref", "infAP", "success_2", "iprec_at_recall", "iprec_at_recall_0.30"),
        *("set_P", "set_recall", "set_map", "set_relative_P", "set_F", "num_q", "num_ret", "num_rel", "num_rel_ret"),
    ],
)
def test_a_name_means_what_it_does_to_trec_eval(judged, name):
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="trec_eval has no wheel for Linux on ARM")
    index, queries, qrels = judged
    run = {id_: {hit.id: hit.score for hit in index.search(query, 25)} for id_, query in queries.items()}
    expected = pytrec_eval.RelevanceEvaluator(qrels, [name]).evaluate(run)
    for query, values in evaluate_runs({"run": run}, qrels, measures=name).per_query["run"].items():
        assert list(values.values()) == pytest.approx(list(expected[query].values()))


@pytest.mark.parametrize("name", ["ndcg_cut.0", "P.5,", "gm_map", "recall_1.5"])
def test_a_bad_name_is_shown_as_it_was_typed(judged, name):
    with pytest.raises(ArgumentError, match=f"unknown measure '{name}'"):
        evaluate(*judged, measures=name)


def test_p_values_are_corrected_by_holms_method(judged):
    result = evaluate(*judged, ["bm25", "bim", "tfidf", "bm25:b=0", "dirichlet"])
    for measure in result.measures:
        raw, corrected = ([row[measure] for row in p.values()] for p in (result.p_values, result.corrected_p_values))
        assert corrected == pytest.approx(multipletests(raw, method="holm")[1])
    assert "corrected for 4 comparisons" in str(result)
    assert f"{result.corrected_p_values['bim']['AP']:.3f}" in str(result)
    assert evaluate(*judged).corrected_p_values == {}


def test_labels_leave_out_defaults_and_folders(judged, tmp_path):
    paths = [tmp_path / "a/best.run", tmp_path / "b/best.run", tmp_path / "a/other.run"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("0 Q0 1 1 1.0 x\n")
    result = evaluate(*judged, ["bm25", BM25(), "bm25:k1=1.5,b=0.4"], runs=paths)
    assert result.labels == ["bm25", "bm25 (2)", "bm25:b=0.4", *map(str, paths[:2]), "other.run"]
    assert result.systems[2:] == ["bm25:k1=1.5,b=0.4", *map(str, paths)]


@pytest.mark.parametrize("drop_self", [False, True])
@pytest.mark.parametrize("depth", [1, 8, 100])
def test_a_reranked_model_is_measured_as_its_run_would_be(judged, depth, drop_self):
    index, queries, _ = judged

    def score(query, texts):
        return [random.Random(query + text).randrange(2**20) for text in texts]

    run = {}
    for id_, query in queries.items():
        hits = [hit for hit in index.search(query, 21) if not (drop_self and hit.id == id_)][:20]
        run[id_] = {hit.id: hit.score - 100 for hit in hits[depth:]}
        run[id_] |= {hit.id: score(query, [hit.document["text"]])[0] for hit in hits[:depth]}
    result = evaluate(*judged, runs={"run": run}, rerank=score, rerank_depth=depth, k=20, drop_self=drop_self)
    assert result.labels == ["bm25", "bm25, reranked", "run"]
    assert result.values[1].tolist() == result.values[2].tolist()


def test_repeated_folds_average_the_held_out_scores(judged):
    grid = {"b": [0, 0.3, 0.6, 1]}
    values = evaluate(*judged, [*(BM25(b=b) for b in grid["b"]), BM25()], measures="nDCG@10").values[..., 0]
    rng, held_out = np.random.RandomState(7), []
    for _ in range(6):
        folds = rng.permutation(23) % 5
        best = [values[:-1, folds != fold].mean(axis=1).argmax() for fold in folds]
        held_out.append(values[best, range(23)])
    tuning = tune(*judged, grid=grid, repeats=6, seed=7)
    assert tuning.scores == pytest.approx(np.mean(held_out, axis=1))
    assert len(set(tuning.scores)) > 1
    assert tuning.score == pytest.approx(np.mean(held_out))
    assert tuning.p_value == pytest.approx(ttest_rel(np.mean(held_out, axis=0), values[-1]).pvalue)
    same = tune(*judged, grid={"b": [0.75]})
    assert (same.gain, same.p_value) == (0, 1)


@pytest.mark.parametrize(
    "options", [{"seed": -1}, {"seed": 2**32}, {"repeats": 0}, {"repeats": 1001}, {"measure": "P.5,10"}]
)
def test_bad_options_of_tune_are_named(judged, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        tune(*judged, **options)
