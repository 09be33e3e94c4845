"""Evaluation against NIST's own output and ir-measures, and tuning against a plain loop."""

import random
import re

import numpy as np
import pytest
from corpora import RandomCorpus
from scipy import stats

from eliteness import (
    BM25,
    ArgumentError,
    Index,
    InputError,
    evaluate,
    evaluate_runs,
    read,
    read_qrels,
    read_queries,
    tune,
)

TREC_EVAL_NAMES = {"map": "AP", "recip_rank": "RR", "Rprec": "Rprec", "bpref": "Bpref", "infAP": "infAP"}
TREC_EVAL_NAMES |= {"set_P": "SetP", "set_recall": "SetR", "set_map": "SetAP", "set_F": "SetF"}
TREC_EVAL_NAMES |= {"set_relative_P": "SetRelP", "num_rel_ret": "NumRelRet", "success_5": "Success@5"}
TREC_EVAL_NAMES |= {"map_cut_100": "AP@100"}
TREC_EVAL_NAMES |= {
    f"{name}_{k}": f"{ours}@{k}" for name, ours in [("P", "P"), ("recall", "R")] for k in (5, 100, 1000)
}


@pytest.mark.parametrize(
    ("output", "qrels", "run", "level"),
    [
        ("out.test.a", "qrels.test", "results.test", 1),
        ("out.test.aq", "qrels.test", "results.test", 1),
        ("out.test.aqc", "qrels.test", "results.trunc", 1),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
    ],
)
def test_agreement_with_trec_eval(shared, output, qrels, run, level):
    folder = shared / "data/original/trec_eval"
    names = {name: re.sub(r"^\w+", rf"\g<0>(rel={level})", ours) for name, ours in TREC_EVAL_NAMES.items()}
    names |= {"ndcg": "nDCG", "ndcg_cut_10": "nDCG@10"}
    result = evaluate_runs({"run": folder / run}, folder / qrels, measures=names.values())
    spelled, values = (
        dict(zip(names, result.measures, strict=True)),
        result.per_query["run"] | {"all": result.means["run"]},
    )
    published = [line.split() for line in (folder / output).read_text().splitlines() if line.split()[0] in names]
    assert len(published) >= len(names)
    for name, query, value in published:
        assert values[query][spelled[name]] == pytest.approx(float(value), abs=5.1e-5), (name, query)


def by_ir_measures(index, queries, qrels, model, measures, k=1000, drop_self=False):
    ir_measures, run = pytest.importorskip("ir_measures"), {}
    for id_, hits in zip(queries, index.search_many(queries.values(), k + 1, model=model), strict=True):
        run[id_] = dict([(hit.id, hit.score) for hit in hits if not (drop_self and hit.id == id_)][:k])
    parsed = [eval(name, dict(ir_measures.measures.registry)) for name in measures]  # Its parser fails on 3.14.
    values = {(row.query_id, row.measure): row.value for row in ir_measures.iter_calc(parsed, qrels, run)}
    return np.array([[values.get((id_, measure), 0) for measure in parsed] for id_ in queries])


@pytest.mark.parametrize("seed", range(12))
def test_models_are_measured_as_their_runs_are_ties_included(seed, shrink):
    rng = random.Random(seed)
    corpus = RandomCorpus(rng, rng.choice([7, 150, 400]), shrink)
    ids = list(corpus.live)
    queries = {id_: " ".join(corpus.query()[:3]) for id_ in rng.sample(ids, min(len(ids), 20))} | {"none": "unknown"}
    qrels = {id_: {doc: rng.choice([0, 1, 1, 3]) for doc in rng.choices([*ids, "absent"], k=40)} for id_ in queries}
    options = {"k": rng.choice([3, 25, 1000]), "drop_self": rng.random() < 0.5}
    for measures in ["nDCG@10", "P@3"], ["AP", "RR", "R@20", "nDCG"]:
        result = evaluate(corpus.pieced, queries, qrels, ["bm25", "bim"], measures=measures, **options)
        for values, model in zip(result.values, ["bm25", "bim"], strict=True):
            assert values == pytest.approx(by_ir_measures(corpus.whole, queries, qrels, model, measures, **options))


def test_the_original_cranfield_and_the_paired_test(cranfield):
    result = evaluate(*cranfield, ["bm25", "tfidf", "bm25"], measures=["ndcg@10", "MAP"])
    assert (len(result.queries), result.measures) == (225, ["nDCG@10", "AP"])
    assert result.means["bm25:k1=1.5,b=0.75"]["nDCG@10"] == pytest.approx(0.3729, abs=0.004)
    expected = stats.ttest_rel(result.values[1], result.values[0]).pvalue
    assert [list(by_measure.values()) for by_measure in result.p_values.values()] == [pytest.approx(expected), [1, 1]]


@pytest.mark.parametrize(
    ("name", "files"),
    [("cisi", ["CISI.ALL", "CISI.QRY", "CISI.REL"]), ("npl", ["doc-text.trec", "query-text.trec", "qrels"])],
)
def test_original_files_score_as_their_converted_copies(shared, name, files):
    copy, means = shared / "data/collections" / name, []
    for documents, query_file, qrels in (
        [shared / "data/original" / name / file for file in files],
        [copy, copy / "queries.jsonl", copy / "qrels/test.tsv"],
    ):
        index = Index()
        index.add(read(documents))
        # The copies have no mark between a query's title and its text, so they do not tell where a sentence starts.
        queries = {id_: text.replace(" | ", " ") for id_, text in read_queries(query_file).items()}
        means.append(evaluate(index, queries, qrels).values.mean(axis=1))
    assert means[0] == pytest.approx(means[1])


def test_ids_that_do_not_line_up_are_an_error(cranfield):
    index, query_file, qrels = cranfield
    printed_ids = [str(int(id_)) for id_ in re.findall(r"\.I (\d+)", query_file.read_text())]
    for ids in printed_ids, map(str, range(225)), (f"q{n}" for n in range(1, 226)):
        queries = dict(zip(ids, read_queries(query_file).values(), strict=True))
        with pytest.raises(InputError, match=r"do not line up|no query id is shared"):
            evaluate(index, queries, qrels)
        with pytest.raises(InputError, match=r"do not line up|no query id is shared"):
            evaluate_runs({"run": {id_: {"184": 1.0} for id_ in queries}}, qrels)
    with pytest.raises(InputError, match="--subset"):
        evaluate(index, {1: "wing"}, qrels)
    assert evaluate(index, {1: "wing", 999: "tail"}, qrels, subset=True).queries == ["1"]
    with pytest.raises(InputError, match="no judged document is in the index"):
        evaluate(index, {1: "wing"}, {1: {"D184": 1}})
    with pytest.raises(InputError, match="no document of run is judged"):
        evaluate_runs({"run": {1: {f"D{n}": n for n in range(100)}}}, qrels)


def test_odd_ids_and_grades():
    index = Index()
    index.add({"id": id_, "text": "tea"} for id_ in ("my notes.md", "a\0b", "\ud800"))
    qrels = {"a b": {"my%20notes.md": 1}, "\0": {"a\0b": 1, "\ud800": -2}, "negative": {"a\0b": -2}}
    result = evaluate(index, dict.fromkeys(qrels, "tea"), qrels, measures=["RR", "nDCG", "Judged@3"])
    assert result.values[0, :, 0] == pytest.approx([1 / 2, 1 / 3, 0])
    run = {"a%20b": {"my%20notes.md": 1}}
    assert evaluate_runs({"run": run}, {"a b": {"my notes.md": 1}, "c": {"d": 1}}).means["run"]["RR"] == 0.5


@pytest.mark.parametrize(
    "measure", ["nDCG@0", "speed", "ERR@10", "P", "AP(rel=0)", "nDCG@", "P@1.5", "", "print(1)", 7]
)
def test_a_bad_measure_is_named(measure):
    with pytest.raises(ArgumentError, match="measure"):
        evaluate_runs({"run": {1: {1: 1}}}, {1: {1: 1}}, measures=[measure])


@pytest.mark.parametrize("measure", ["nDCG@10", "AP"])
def test_tuning_is_a_cross_validated_loop_over_the_grid(cranfield, measure):
    index, query_file, qrels_file = cranfield
    queries, qrels = read_queries(query_file), read_qrels(qrels_file)
    settings = [BM25(k1, b) for k1 in (0, 1.2, 4) for b in (0, 0.7)]
    *values, untuned = (by_ir_measures(index, queries, qrels, model, [measure])[:, 0] for model in [*settings, BM25()])
    values = np.array(values)
    tuning = tune(*cranfield, grid={"k1": (0, 1.2, 4), "b": (0, 0.7)}, measure=measure, folds=len(queries))
    assert tuning.surface.ravel() == pytest.approx(values.mean(axis=1))
    assert tuning.model == settings[values.mean(axis=1).argmax()]
    left_out = [values[np.delete(values, query, 1).mean(axis=1).argmax(), query] for query in range(len(queries))]
    assert tuning.gain == pytest.approx(np.mean(left_out) - untuned.mean())
    assert tuning.p_value == pytest.approx(stats.ttest_rel(left_out, untuned).pvalue)


def test_tuning_on_noise_reports_no_gain(cranfield):
    index, query_file, _ = cranfield
    queries, rng = dict(list(read_queries(query_file).items())[:40]), random.Random(0)
    pool = {id_: index.search(text, 20).ids for id_, text in queries.items()}
    results = [
        tune(index, queries, {id_: dict.fromkeys(rng.sample(ids, 2), 1) for id_, ids in pool.items()}) for _ in range(5)
    ]
    flattered = np.mean([result.surface.max() - result.baseline_score for result in results])
    assert np.mean([result.gain for result in results]) < flattered / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "bim"}, "nothing to tune in bim"),
        ({"grid": {"mu": [1]}}, "no parameter 'mu'"),
        ({"grid": {"b": [2]}}, "b must be"),
        ({"grid": {"b": 0.5}}, "lists of values"),
        ({"grid": {"b": [0] * 1000, "k1": [0] * 1000}}, "the limit is 100,000"),
        ({"folds": 1}, "2 or more folds"),
    ],
)
def test_bad_tuning_is_named(cranfield, options, message):
    with pytest.raises(ArgumentError, match=message):
        tune(*cranfield, **options)


def test_counts_are_summed_as_in_ir_measures():
    ir_measures = pytest.importorskip("ir_measures")
    qrels, run = {"1": {"a": 1, "b": 1}, "2": {"c": 1}}, {"1": {"a": 2.0, "x": 1.0}, "2": {"c": 1.0, "y": 0.5}}
    measures = [ir_measures.NumQ, ir_measures.NumRet, ir_measures.NumRel, ir_measures.NumRelRet, ir_measures.AP]
    expected = {str(measure): value for measure, value in ir_measures.calc_aggregate(measures, qrels, run).items()}
    result = evaluate_runs({"run": run}, qrels, measures=["NumQ", "NumRet", "NumRel", "NumRelRet", "AP"])
    assert (result.means["run"], expected["NumRet"]) == (expected, 4)
