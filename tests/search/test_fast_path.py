"""Plain text takes the fast path, which must give just what the general path does."""

import contextlib
import random
from functools import partial
from operator import eq, ge, gt, le, lt, ne

import numpy as np
import pytest
from corpora import EVERYTHING, ONE_PASS, RandomCorpus

from eliteness import ArgumentError, Index, Model
from eliteness.index import searcher_of
from eliteness.query.filters import conditions
from eliteness.scoring import scorer
from eliteness.scoring.top_docs import scores_of
from eliteness.search import fast_path, text_buffers
from eliteness.search.fast_path import MAX_BYTES
from eliteness.search.options import SearchArguments, SearchOptions
from eliteness.search.searcher import Searcher
from eliteness.spelling.speller import Speller


@contextlib.contextmanager
def calls_to(owner, name):
    calls, function = [], getattr(owner, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            owner, name, lambda *arguments, **options: calls.append(arguments) or function(*arguments, **options)
        )
        yield calls


def general_path():
    return calls_to(Searcher, "search")


def assert_same(index, query, k=10, is_fast=True, model=None, where=None, offset=0):
    """Fail unless the query takes the expected path, and both paths agree."""
    with general_path() as calls:
        alone = index.search(query, k, model=model, where=where, offset=offset)
    assert len(calls) == (not is_fast)
    searcher = Searcher(searcher_of(index).snapshot)  # A new one shares no cached weight.
    options = SearchOptions(where=where and searcher.options.parse_filter(where), offset=offset)
    (general,) = searcher.search([query], k, searcher.model(model), options)
    assert alone == general == index.search(query, k, model=model, where=where, offset=offset)
    with general_path() as calls:
        many = index.search_many([query, "", query], k + offset, model=model, where=where)
    assert [hits[offset:] for hits in many[::2]] == [general, general]
    assert not calls or not is_fast or len(query.encode("utf-8", "surrogatepass")) > MAX_BYTES // 2 - 1
    assert alone.normalized_scores.tolist() == general.normalized_scores.tolist()
    assert [hit.snippet for hit in alone[:2]] == [hit.snippet for hit in general[:2]]
    return alone


@pytest.fixture(autouse=True)
def empty_word_caches():
    text_buffers.idle_buffers.clear()


@pytest.mark.parametrize("name", [*ONE_PASS, "two-poisson:b=0.75", "bm25f:title=3"])
def test_on_random_corpora(name, shrink):
    rng = random.Random(name)
    corpus = RandomCorpus(rng, 700, shrink, store=True)
    ids = list(corpus.live)
    for index in corpus.whole, corpus.pieced:
        for where in None, {"id": ids[::2]}, {"id": ids[:1]}, {"id": ids[:1] + ids[-100:]}:
            for k, offset in (1, 0), (10, 3), (2048, 0):
                assert_same(index, " ".join(corpus.query()[:120]), k, model=name, where=where, offset=offset)


@pytest.mark.parametrize("name", ONE_PASS)
def test_known_words_need_no_formula(name):
    index = Index()
    index.add([{"title": "tea", "text": "green tea pot"}, "tea tea", "pot"])
    first = index.search("green tea unknown", model=name)
    with general_path() as general, calls_to(scorer.Scorer, "weigh") as weighings:
        assert index.search("unknown tea green", model=name).ids == first.ids
        assert index.search("tea", model=name, where={"id": "1"}).ids == ["1"]
    assert (general, weighings) == ([], [])


@pytest.mark.parametrize("name", [*ONE_PASS, "two-poisson:b=0.75", "elite-fast:rarity=2,burst=1", "bm25f:title=3"])
def test_kernels_give_new_words_the_weights_that_python_does(name, shrink):
    corpus = RandomCorpus(random.Random(name), 700, shrink)
    for index in corpus.whole, corpus.pieced:
        queries = [" ".join(corpus.query()[:150]) for _ in range(12)]
        with general_path() as general, calls_to(scorer.Scorer, "weigh") as weighings:
            found = [index.search(query, 2048, model=name) for query in queries]
        assert (general, weighings) == ([], [])
        searcher = Searcher(searcher_of(index).snapshot)
        for query, hits in zip(queries, found, strict=True):
            (ranked,) = searcher.rank(searcher.prepare([query]), 2048, searcher.model(name)).split()
            assert hits.scores.tobytes() == scores_of(ranked).tobytes()


def test_kernels_know_function_words():
    index = Index()
    index.add(["what tea", "what what pot", "cup"])
    assert index.search("what tea", model="elite-fast") == index.search("what tea", EVERYTHING, model="elite-fast")
    assert index.search("what", model="elite-fast:light=0").scores.tolist() == [0, 0]


@pytest.mark.parametrize("name", ["two-poisson", "pl2"])
def test_a_term_too_large_for_the_kernels_is_left_to_python(name, monkeypatch):
    monkeypatch.setattr("eliteness.scoring.weigher._MAX_TF", 8)
    monkeypatch.setattr("eliteness.scoring.weigher._MAX_BINS", 16)
    index = Index()
    index.add([*("tea " * count + "pot" for count in range(1, 12)), "cup cup", "cup", "pot pot"])
    with calls_to(scorer.Scorer, "weigh") as weighings:
        found = [index.search(query, model=name) for query in ("tea pot", "cup")]
    assert weighings
    assert found == [index.search(query, EVERYTHING, model=name)[:10] for query in ("tea pot", "cup")]


def test_weights_are_not_shared_between_models_or_snapshots():
    index = Index()
    index.add(["tea tea tea", "tea pot", "pot", "cup"])
    for _ in range(2):
        for model in ["dirichlet", "dirichlet:mu=5", "elite-fast", "elite-fast:burst=2"] * 2:
            assert_same(index, "tea pot", model=model)
        index.add("tea cup")


def test_curves_outlive_their_arena(monkeypatch):
    monkeypatch.setattr("eliteness.scoring.curves._CELLS_KEPT", dict.fromkeys(range(3), 12))
    index = Index()
    index.add(f"w{n} w{n} w{n // 2} w{n // 3}" for n in range(30))
    for n in [*range(30), *range(30)]:
        assert assert_same(index, f"w{n} w{n // 2}", model="dirichlet")


@pytest.mark.parametrize(
    ("query", "is_fast"),
    [
        ("", True),
        ("the", True),
        ("unknown", True),
        ("東京 café w1", True),
        ("w1\0w2", False),
        ("\ud800 w1", True),
        *((" ".join(f"w{n}" for n in range(count)), count <= 500) for count in (499, 500, 501)),
        *(("w1" + " 1" * (MAX_BYTES // 2 - 1) + "1" * more, not more) for more in (0, 1)),
        ("東京" * (MAX_BYTES // 6), True),
        ("ж" * 30_000, True),
        ("ﷺ" * 14 + " " + " ".join(f"ﷺ{n}ﷺ" for n in range(5000)), False),
    ],
    ids=lambda value: len(value) if isinstance(value, str) else value,
)
@pytest.mark.parametrize("options", [{}, {"code": True}, {"language": "turkish"}], ids=str)
def test_at_the_edges_of_its_buffers(query, is_fast, options):
    index = Index(**options)
    index.add(["the café 東京 ж", *(f"w{n} w{n // 2} the" for n in range(600))])
    index.analyze(query)  # A character is classified when it is first met, which the fast path cannot do.
    assert_same(index, query, is_fast=is_fast)
    assert_same(index, "w1 w2")


def test_more_terms_and_segments_than_its_buffers_hold(shrink):
    shrink(segment=1, batch_bytes=1)
    index = Index()
    index.add(f"w{n} w{n + 1}" for n in range(40))
    assert index.info()["segments"] == 40
    queries = [" ".join(f"w{n}" for n in range(first, first + 400)) for first in range(0, 4000, 400)]
    with calls_to(fast_path.FastPath, "search_many") as attempts, general_path() as calls:
        assert list(map(len, index.search_many(queries * 2, 50, threads=1))) == ([40] + [0] * 9) * 2
    assert attempts
    assert calls


def test_when_the_word_cache_fills_up(monkeypatch):
    monkeypatch.setattr(text_buffers, "_CACHED_WORDS", 16)
    index = Index()
    index.add(f"w{n} w{n // 2}" for n in range(100))
    queries = [f"w{first} W{first + 1} w{first // 2}" for first in range(0, 100, 3)]
    expected = [index.search({query: 1}) for query in queries]
    with general_path() as calls:
        assert list(map(index.search, queries)) == expected
    assert 0 < len(calls) < len(queries) // 3


def test_threads_give_batches_in_order_and_pass_on_errors(monkeypatch):
    monkeypatch.setattr("eliteness.search.parallel._WORTH_THREADS_SECONDS", 0)
    index = Index()
    index.add(f"w{n}" for n in range(3000))
    queries = [f"w{n} the" + " x" * 50 for n in range(3000)]
    for threads in 1, 2, 5:
        with general_path() as calls:
            assert [hits.ids for hits in index.search_many(queries, threads=threads)] == [[str(n)] for n in range(3000)]
        assert not calls
        with pytest.raises(ArgumentError, match="the limit is"):
            index.search_many([*queries, "x" * 1_000_001, *queries], threads=threads)


class Scaled(Model):
    def __init__(self, scale):
        self.scale = scale

    def weight(self, term, corpus):
        return self.scale / (term.df - 2)

    def saturation(self, tf, length, corpus):
        return tf


def test_a_model_that_changes_or_fails_for_some_counts():
    index, model = Index(), Scaled(1.0)
    index.add(["tea pot", "tea pot", "tea"])
    with general_path() as calls:
        for model.scale in 1.0, 0.0, 3.0:
            assert index.search("tea", model=model).scores.tolist() == [model.scale] * 3
    assert not calls
    with np.errstate(all="ignore"), pytest.raises(ArgumentError, match="must be finite"):
        index.search("pot", model=model)


@pytest.mark.parametrize(
    "options",
    [{"k": True}, {"k": 0}, {"k": -1, "offset": 5}, {"offset": False}, {"offset": -1}, {"syntax": 0}, {"model": 1}],
)
def test_it_lets_no_bad_argument_through(options):
    index = Index()
    index.add("tea")
    assert_same(index, "tea")
    with pytest.raises(ArgumentError):
        index.search("tea", **options)


def test_a_doc_freq_above_the_number_of_documents_is_not_looked_up_in_the_table():
    """Only a forged postings list has one."""
    index = Index()
    index.add(["tea", "tea", "tea pot"])
    statistics = searcher_of(index).statistics
    statistics.corpus = statistics.corpus._replace(documents=2)
    with general_path() as calls:
        assert (index.search("pot", 2).ids, index.search("pot tea", 1).ids) == (["2"], ["2"])
    assert not calls


def assert_same_with_operators(index, query, is_fast=True, k=10, **options):
    with general_path() as calls:
        hits = index.search(query, k, **options)
    assert len(calls) == (not is_fast), query
    general = on_general_path(index, query, k, **options)
    assert index.search_many([query, query], k, **options) == [general] * 2
    assert (hits, hits.total, hits.normalized_scores.tolist()) == (
        general,
        general.total,
        general.normalized_scores.tolist(),
    ), query
    assert [hit.snippet for hit in hits[:1]] == [hit.snippet for hit in general[:1]]


SHAPES = ["{} AND {}", '"{} {}" OR "{} {}"', "+{} -{} {}", '({} OR {}) NOT "{} {}"~2', "{} {} {}", "NOT {}", "{} OR {}"]


@pytest.mark.parametrize("model", ["bm25", "bm25f:title=3", "dirichlet", "tfidf-cosine", "elite-fast"])
def test_queries_of_one_shape_share_a_template(model, shrink):
    rng = random.Random(model)
    corpus = RandomCorpus(rng, 300, shrink, store=True)
    for _ in range(120):
        shape, words = rng.choice(SHAPES), rng.choices(["w0", "W1", "w3", *corpus.query()[:3]], k=4)
        options = rng.choice([{}, {"match": "all"}, {"offset": 2, "where": {"id": {"gt": "d2"}}}])
        assert_same_with_operators(corpus.pieced, shape.format(*words), model=model, syntax=True, **options)
        assert_same_with_operators(corpus.pieced, " ".join(words), model=model, match="all")


def test_only_the_odd_queries_of_a_batch_with_operators_take_the_general_path():
    (index := Index()).add(["red kite", "blue jay", "red jay"])
    with general_path() as calls:
        found = index.search_many(["red AND kite", "jay^2 -red", '"red jay"', "text:blue", "ki*"], syntax=True)
    assert [hits.ids for hits in found] == [["0"], ["1"], ["2"], ["1"], ["0"]]
    assert [call[1] for call in calls] == [["jay^2 -red", "text:blue"]]


def test_a_shape_is_parsed_once():
    (index := Index()).add(["red kite", "blue jay"])
    with calls_to(Searcher, "parse") as calls:
        found = [index.search(query, syntax=True).ids for query in ("red AND kite", "Blue AND jays", "red AND jay")]
    assert (found, len(calls)) == ([["0"], ["1"], []], 1)


@pytest.mark.parametrize(
    "query",
    [
        "wi-fi AND tea",
        "te* tea",
        "tea^2",
        "tee~1 fi",
        "text:tea",
        "東京 AND tea",
        "“green tea”",
        "",
        "+ -",
        "tea " * 200,
    ],
)
def test_other_operators_take_the_general_path(query):
    (index := Index()).add(["green tea and wi-fi in 東京", "fi tea"])
    assert_same_with_operators(index, query, is_fast=False, syntax=True)


def test_any_text_gives_what_the_general_path_does():
    (index := Index()).add(["red kite AND the jay", "kite red", "Été red-kite 3", "OR not"])
    rng, pieces = random.Random(0), [*'   +-"()3', '"~3', "red", "kite", "the", "Été", "AND", " OR ", " NOT ", "Or"]
    for _ in range(3000):
        query = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        options = rng.choice([{"syntax": True}, {"match": "all"}, {"syntax": True, "match": "all"}])
        try:
            expected = on_general_path(index, query, 10, **options)
        except ArgumentError:
            with pytest.raises(ArgumentError):
                index.search(query, **options)
        else:
            assert index.search(query, **options) == expected, query


@pytest.mark.parametrize("default_model", ["bm25", "bm25f:title=3", "elite"])
def test_counts_and_arrangements_equal_those_of_the_general_path(default_model, shrink):
    rng = random.Random(default_model)
    shrink(64, 70, 3000)
    (index := Index()).add(
        {"title": f"w{n % 7}", "text": " ".join(f"w{rng.randrange(12)}" for _ in range(4)), "shop": n % 5}
        for n in range(300)
    )
    index.delete(map(str, range(0, 300, 23)))
    index.set_default_model(default_model)
    for _ in range(150):
        query = rng.choice(SHAPES).format(*(f"w{rng.randrange(14)}" for _ in range(4)))
        options = rng.choice([{}, {"syntax": True}, {"match": "all", "syntax": True}])
        options |= rng.choice([{}, {"where": {"shop": rng.randrange(5)}}])
        arranging = {"model": "bm25", "facets": "shop", **rng.choice([{}, {"sort": "-shop"}, {"collapse": "shop"}])}
        searcher = Searcher(searcher_of(index).snapshot)
        checked = searcher.options.check(options, SearchArguments)
        with calls_to(Searcher, "collect") as calls:
            count, hits = index.count(query, **options), index.search(query, 7, **options, **arranging)
            assert (hits.total, calls) == (count, []), query
        (general,) = index.search_many([query], 7, **options, **arranging)
        assert count == searcher.count(searcher.parse(query, checked), checked.where), query
        assert (hits, hits.facets) == (general, general.facets), query


def on_general_path(index, query, k, model=None, **options):
    searcher = Searcher(searcher_of(index).snapshot)
    return searcher.search([query], k, searcher.model(model), searcher.options.check(options, SearchArguments))[0]


@pytest.mark.parametrize("name", [*ONE_PASS, "bm25f:title=3", "elite"])
def test_a_prefix_alone_ranks_as_on_the_general_path(name, shrink):
    corpus = RandomCorpus(random.Random(name), 700, shrink, store=True)
    ids = list(corpus.live)
    for index in corpus.whole, corpus.pieced:
        for query in ["w*", "w1*", "W2*", "w12*", "w123*", "t*", "the*", "zz*"]:
            for k, options in (1, {}), (10, {"offset": 3}), (2048, {}), (5, {"where": {"id": ids[::3]}}):
                hits = index.search(query, k, model=name, syntax=True, **options)
                general = on_general_path(index, query, k, name, syntax=True, **options)
                assert (hits, hits.total) == (general, general.total)


@pytest.mark.parametrize("name", [*ONE_PASS, "bm25f:title=3"])
@pytest.mark.parametrize("deleted", [[], ["3", "500"]], ids=str)
def test_variants_rank_as_on_the_general_path(name, deleted, shrink):
    shrink(segment=300, batch_bytes=1)
    rng, index = random.Random(name), Index()
    words = ["".join(rng.choices("ahet", k=rng.randint(3, 6))) for _ in range(150)] + ["the", "that", "at"]
    index.add({"title": rng.choice(words), "text": " ".join(rng.choices(words, k=1 + n % 30))} for n in range(700))
    index.delete(deleted)
    for _ in range(40):
        typed = [rng.choice([rng.choice(words), "".join(rng.choices("ahet", k=rng.randint(1, 6)))]) for _ in range(4)]
        text = " ".join(typed[: rng.randint(1, 4)]) + rng.choice(["", "", " "])
        asked = [(text, {"typos": True}), (text, {"prefix": True}), (text, {"typos": True, "prefix": True})]
        asked += [(typed[0] + operator, {"syntax": True}) for operator in ("*", "~0", "~1", "~2")]
        k, more = rng.choice([(1, {}), (10, {"offset": 3}), (2048, {}), (5, {"where": {"title": {"gte": "e"}}})])
        for query, options in asked:
            hits = index.search(query, k, model=name, **options, **more)
            general = on_general_path(index, query, k, name, **options, **more)
            assert (hits, hits.total) == (general, general.total), (query, options)
            assert [hit.snippet for hit in hits[:2]] == [hit.snippet for hit in general[:2]]


@pytest.mark.parametrize(
    ("query", "option", "is_fast"),
    [
        *((query, "syntax", True) for query in ["tea*", "pot*", "the*", "x*", "teapto~1", "cup~2", '"tea cup"~1']),
        *((query, "prefix", True) for query in ["cup te", "the potat", "tea ", "the", ""]),
        *((query, "typos", True) for query in ["tea cup", "teapto cupbord the", "zzzzz"]),
        ("cup tea*", "syntax", False),
        ("teapto teapto", "typos", False),
        ("cup cup te", "prefix", False),
        ("tea-pot cu", "prefix", False),
    ],
)
def test_which_variants_take_the_fast_path(query, option, is_fast):
    index = Index()
    index.add(["tea teapot", "teacup teapot cup", "cup cupboard " * 9, "pot potato " * 40, "theatre the"])
    with general_path() as calls:
        hits = index.search(query, **{option: True})
    assert (hits, not calls) == (on_general_path(index, query, 10, **{option: True}), is_fast)


def test_a_usual_prefix_is_completed_by_a_kernel():
    index = Index()
    index.add(["tea teapot", "teacup teapot cup", "cups cupboard", "theatre the"])
    with calls_to(Speller, "completions") as calls:
        assert sorted(index.search("TEA*", syntax=True).ids) == ["0", "1"]
        assert index.search("th*", syntax=True).ids == ["3"]
        assert sorted(index.search("the teacup cupb", prefix=True).ids) == ["1", "2"]
        assert index.search("teacup zz", prefix=True).ids == ["1"]
    assert not calls


def test_a_prefix_under_a_formula_that_fails_for_tfs_above_the_length():
    class Share(Model):
        def weight(self, term, corpus):
            return 1 / term.df

        def saturation(self, tf, length, corpus):
            return 1 - np.sqrt(1 - tf / length)

    index = Index()
    index.add(["tea tea teapot cup", "teacup", "teapot pot"])
    for _ in range(2):
        assert index.search("tea*", model=Share(), syntax=True).ids == ["1", "0", "2"]


@pytest.mark.parametrize(
    "values",
    [range(1000), [1, 2], [None, 3, 2.5, "3", True, [1, 9]], ["prefixed a", "prefixed b", "b"], [2**60, 2**60 + 1, 0]],
    ids=str,
)
def test_a_sort_by_one_field_is_as_on_the_general_path(values, shrink):
    shrink(segment=300, batch_bytes=1)
    rng, index = random.Random(0), Index()
    index.add(
        {"text": " ".join(f"w{rng.randrange(n + 1)}" for n in range(30)), "v": rng.choice(values)} for _ in range(700)
    )
    index.delete(["3", "500"])
    for query in ["w0", "w20", "w29 w28", "w29 w28", "none", "+w27 w3"]:
        for sort, k, offset in ("v", 1, 0), ("-v", 10, 2), ("v", 250, 6), ("-v", 300, 0):
            options = {"sort": sort, "offset": offset, "syntax": "+" in query}
            assert index.search(query, k, **options) == on_general_path(index, query, k, **options)


def test_new_filters_of_one_shape_are_parsed_once(shrink):
    shrink(segment=50, batch_bytes=1)
    index = Index()
    index.add({"text": "tea " * (n % 5 + 1), "n": n % 20 / 2, "tag": f"t{n % 7}"} for n in range(140))
    with calls_to(conditions, "parse") as parsed:
        for n in range(12):
            hits = index.search("tea", 200, where={"n": {"gt": n, "lte": n + 2.5}, "tag": {"ne": f"t{n}"}})
            expected = {str(each) for each in range(140) if n < each % 20 / 2 <= n + 2.5 and each % 7 != n}
            assert (set(hits.ids), hits.total) == (expected, len(expected))
    assert len(parsed) == 1


def test_new_filters_on_numbers_pass_the_documents_that_python_would(shrink):
    shrink(segment=300, batch_bytes=1)
    rng, index = random.Random(0), Index()
    rows = [{"text": "tea", "a": rng.randrange(-200, 200) / 2, "b": rng.randrange(400)} for _ in range(700)]
    index.add(rows)
    compare = {"eq": eq, "ne": ne, "gt": gt, "gte": ge, "lt": lt, "lte": le}
    extremes = [2**53 + 1, -(10**400), float("inf"), -0.0]
    for operators in ["eq"], ["ne"], ["gt"], ["lte"], ["gte", "lt"], ["gt", "lte", "ne"]:
        for _ in range(60):  # Narrow filters invert the column on the way.
            low = rng.randrange(-105, 105)
            operands = {name: rng.choice([low, low + 0.5, low + 2] * 4 + extremes) for name in operators}
            least = rng.randrange(300)
            hits = index.search("tea", 999, where={"a": operands, "b": {"gte": least}})
            expected = [
                str(n)
                for n, row in enumerate(rows)
                if row["b"] >= least and all(compare[name](row["a"], operand) for name, operand in operands.items())
            ]
            assert (hits.ids, hits.total) == (expected, len(expected)), operands


@pytest.mark.parametrize("operator", ["eq", "ne", "gt", "lte", "in", "exists", "startswith", "contains", "glob", "no"])
def test_a_new_filter_gives_what_a_parsed_one_does(operator):
    values = [0, 1, 2.5, "1", "a0a", "ab", "b", "true", True, "nan", "inf", "2001-02-03", 2**53 + 1, None]
    index = Index()
    index.add({"text": "tea", "v": value, "n": n} for n, value in enumerate([*values, [1, "b"]]))

    def outcome(search, where):
        try:
            return search("tea", 20, where=where).ids
        except ArgumentError as error:
            return str(error)

    for value in [*values, float("nan"), float("inf"), float(2**53), ""]:
        for where in (
            {"v": value},
            {"id": value},
            {"unknown": value},
            {"not": {"v": value}},
            {"v": {operator: value}},
            {"n": {operator: value, "gte": 3}},
        ):
            assert outcome(index.search, where) == outcome(partial(on_general_path, index), where)
