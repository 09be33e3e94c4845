import pytest
from command import eliteness

from eliteness import ArgumentError, fuse, read_run

FIRST = {"1": {"a": 10.0, "b": 6.0, "c": 2.0}, "2": {"a": 3.0}}
SECOND = {"1": {"d": -3.0, "c": -1.0}, "3": {"e": 1.0, "f": 1.0}}


def test_runs_are_fused_query_by_query():
    fused = fuse(FIRST, {1: ["c", "d"], 3: [("e", 0), ("f", 0)]}, {})
    assert fused == fuse(FIRST, SECOND)
    assert list(fused["1"].items()) == [("c", 1 / 63 + 1 / 61), ("a", 1 / 61), ("b", 1 / 62), ("d", 1 / 62)]
    assert (fused["2"], fused["3"]) == ({"a": 1 / 61}, {"e": 1 / 61, "f": 1 / 62})


def test_min_max_adds_weighted_scores_from_0_to_1():
    expected = {"1": {"c": 3, "a": 1, "b": 0.5, "d": 0}, "2": {"a": 1}, "3": {"e": 3, "f": 3}}
    assert fuse(FIRST, SECOND, method="min-max", weights=[1, 3]) == expected
    assert fuse({"a": 1e308, "b": 0, "c": -1e308}, [], method="min-max") == [("a", 1), ("b", 0.5), ("c", 0)]


@pytest.mark.parametrize(
    ("rankings", "method", "message"),
    [
        ([FIRST, ["a"]], "rrf", "only with other runs"),
        ([{"a": 1.0}, FIRST], "rrf", "only with other runs"),
        ([{1: ["a"], "1": ["b"]}], "rrf", "same query twice"),
        (["first.run"], "rrf", "read_run"),
        ([["a", "b"]], "min-max", "no score"),
        ([[("a", 0.1), ("b", 0.2)]], "min-max", "negate any distances"),
        ([FIRST], "sum", "method must be"),
    ],
)
def test_what_cannot_be_fused_is_refused(rankings, method, message):
    with pytest.raises(ArgumentError, match=message):
        fuse(*rankings, method=method)


def test_the_command_writes_the_fused_run(tmp_path):
    paths = [tmp_path / "first", tmp_path / "second"]
    for path, run in zip(paths, (FIRST, SECOND), strict=True):
        path.write_text("".join(f"{query} Q0 {id_} 0 {run[query][id_]} x\n" for query in run for id_ in run[query]))
    (tmp_path / "fused").write_text(eliteness("fuse", *paths, "--constant", "1").stdout)
    expected = fuse(FIRST, SECOND, constant=1)
    assert read_run(tmp_path / "fused") == {query: pytest.approx(scores) for query, scores in expected.items()}
    lines = eliteness("fuse", *paths, "--method", "min-max", "--weight", "1", "--weight", "3", "-k", "1").stdout
    assert lines == "1 Q0 c 1 3.0 eliteness\n2 Q0 a 1 1.0 eliteness\n3 Q0 e 1 3.0 eliteness\n"
