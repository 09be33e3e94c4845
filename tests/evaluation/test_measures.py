"""Every measure's name and values, against ir-measures, which runs trec_eval's own code."""

import random

import numpy as np
import pytest

from eliteness import ArgumentError, evaluate_runs

ir_measures = pytest.importorskip("ir_measures", reason="trec_eval has no wheel for Linux on ARM")

WITH_JUDGED_ONLY = [
    *("AP({})", "MAP({})@5", "P({})@1", "Precision({})@20", "R({})@3", "Recall({})@1000", "MRR({})", "RPrec({})"),
    *("Success({})@2", "SetP({})", "SetRelP({})", "SetAP({})", "SetF({})", "SetF(beta=0.25,{})"),
    *(f"IPrec({{}})@{level}" for level in (0.0, 0.1, 0.333, 0.5, 0.7, 1.0)),
]
WITH_REL = [*WITH_JUDGED_ONLY, "RR({})@3", "BPref({})", "infAP({})", "SetR({})", "NumRet({})"]
NAMES = [
    *(name.format(settings) for name in WITH_REL for settings in ("", "rel=1", "rel=2")),
    *(name.format("judged_only=True,rel=2") for name in WITH_JUDGED_ONLY),
    *("nDCG", "NDCG@1", "nDCG(dcg='log2')@10", "nDCG(cutoff=4)", "nDCG(judged_only=True)", "nDCG(judged_only=True)@5"),
    *("Judged", "Judged@5", "NumQ", "NumRel", "NumRelRet"),
]


@pytest.fixture(scope="module")
def judged_run():
    rng, qrels, run = random.Random(0), {}, {}
    for query in map(str, range(150)):
        documents = [f"d{number}" for number in range(rng.choice([2, 8, 60]))]
        grades = rng.choice([[0], [1], [-1, 0, 1, 2], [0, 0, 0, 1, 3]])
        qrels[query] = {id_: rng.choice(grades) for id_ in rng.sample(documents, rng.randint(1, len(documents)))}
        qrels[query]["d0"] = rng.choice([0, 2])  # trec_eval can crash on a query that has only negative grades.
        run[query] = {id_: rng.random() for id_ in rng.sample(documents, rng.randint(1, len(documents)))}
    return qrels, run


@pytest.mark.parametrize("name", NAMES)
def test_a_measure_has_the_name_and_values_of_ir_measures(judged_run, name):
    qrels, run = judged_run
    measure = eval(name, dict(ir_measures.measures.registry))  # Its parser fails on Python 3.14.
    by_query = {row.query_id: row.value for row in ir_measures.iter_calc([measure], qrels, run)}
    result = evaluate_runs({"run": run}, qrels, measures=[name, measure])
    assert result.measures == [str(measure)]
    # trec_eval divides 0 by 0 for IPrec, if `judged_only` leaves no hits.
    expected = np.nan_to_num([by_query[query] for query in result.queries])
    assert expected.any()
    assert result.values[0, :, 0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "name",
    ["nDCG(dcg='exp-log2')", "nDCG(gains={1:3})", "nDCG(rel=2)", "Bpref@5", "IPrec", "IPrec@1.5", "P(rel='a')@1"],
)
def test_a_parameter_that_would_be_ignored_or_misread_is_refused(name):
    with pytest.raises(ArgumentError, match="unknown measure"):
        evaluate_runs({"run": {1: {1: 1}}}, {1: {1: 1}}, measures=[name])
