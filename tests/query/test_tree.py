"""The functions of the query tree, and its encoding for the kernels."""

from itertools import pairwise

import pytest

from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.query.encoding import encode
from eliteness.query.tree import (
    FILTER,
    MUST,
    MUST_NOT,
    SHOULD,
    BooleanQuery,
    Clause,
    PhraseQuery,
    Synonyms,
    TermsQuery,
    scored_terms,
    scoring_leaves,
    with_new_terms,
    without_constraints,
)

WING, FLUTTER = TermsQuery(["wing", "tail", "wing"]), TermsQuery(["flutter"], [2.0])
SHOCK_WAVE, IN_TITLE = PhraseQuery(["shock", "wave"]), TermsQuery(["heat", "wing"], field=1)


def boolean(*clauses):
    return BooleanQuery([Clause(*clause) for clause in clauses])


CAR = Synonyms("car", (("car",), ("motor", "vehicle")), (1.0, 1.0))
EVERY_OCCUR = boolean((SHOULD, WING), (FILTER, IN_TITLE), (MUST, SHOCK_WAVE), (MUST_NOT, FLUTTER))


def test_only_optional_and_required_clauses_score():
    assert scoring_leaves(WING) == [WING]
    assert scoring_leaves(boolean((SHOULD, EVERY_OCCUR), (MUST_NOT, boolean((MUST, WING))))) == [WING, SHOCK_WAVE]
    assert scored_terms(EVERY_OCCUR) == ["wing", "tail", "wing", "shock", "wave"]
    assert scored_terms(TermsQuery([CAR])) == ["car", "motor", "vehicle"]


@pytest.mark.parametrize("query", [WING, boolean((SHOULD, WING), (SHOULD, boolean((SHOULD, FLUTTER))))])
def test_a_disjunction_of_terms_has_a_clause_only_if_it_is_asked_for(query):
    assert len(encode([query]).batch.clauses.rows) == 0
    assert len(encode([query], is_exhaustive=True).batch.clauses.rows) == 1


def test_new_terms_take_over_the_scoring_and_keep_the_constraints_and_the_synonyms():
    new = TermsQuery(["drag", "car"], [0.5, 1.0])
    assert with_new_terms(boolean((SHOULD, WING)), new) is new
    assert with_new_terms(EVERY_OCCUR, new) == boolean((SHOULD, new), (FILTER, EVERY_OCCUR))
    assert with_new_terms(TermsQuery([CAR]), new) == TermsQuery(["drag", CAR], [0.5, 1.0])


def test_without_constraints_a_query_scores_the_same_terms():
    assert without_constraints(EVERY_OCCUR) == boolean((SHOULD, WING), (SHOULD, TermsQuery(["shock", "wave"])))


def test_synonyms_have_an_entry_apart_from_the_term_that_they_are_weighed_as():
    encoded = encode([TermsQuery([CAR, "car", CAR])])
    assert (encoded.terms, encoded.synonyms) == (["car", "car", "motor", "vehicle"], {0: CAR})
    assert encoded.batch.tokens.tolist() == [0, 1, 0, END_OF_QUERY]


def test_plain_queries_share_their_terms_and_need_no_boosts_or_clauses():
    encoded = encode([WING, TermsQuery([]), TermsQuery(["é", "tail"])])
    assert (encoded.size, encoded.terms) == (3, ["wing", "tail", "é"])
    data, offsets = encoded.batch.terms
    assert [bytes(data[start : end - 1]).decode() for start, end in pairwise(offsets)] == encoded.terms
    assert encoded.batch.tokens.tolist() == [0, 1, 0, END_OF_QUERY, END_OF_QUERY, 2, 1, END_OF_QUERY]
    assert encoded.queries_of_tokens().tolist() == [0, 0, 0, 0, 1, 2, 2, 2]
    assert len(encoded.batch.boosts) == len(encoded.batch.clauses.rows) == len(encoded.batch.clauses.first_rows) == 0
    assert not encoded.needs_forward_index


def test_one_boost_gives_every_token_of_the_batch_a_boost():
    batch = encode([WING, boolean((SHOULD, WING), (MUST, FLUTTER), (MUST_NOT, TermsQuery(["x"], [9.0])))]).batch
    assert batch.tokens.tolist() == [0, 1, 0, END_OF_QUERY, 0, 1, 0, 2, END_OF_QUERY]
    assert batch.boosts.tolist() == [1, 1, 1, 1, 1, 1, 1, 2, 1]


@pytest.mark.parametrize("occur", [MUST, FILTER, MUST_NOT])
@pytest.mark.parametrize(("leaf", "needs"), [(FLUTTER, False), (SHOCK_WAVE, True), (TermsQuery(["a"], field=0), True)])
def test_only_phrases_and_fields_need_the_forward_index(occur, leaf, needs):
    assert encode([WING, boolean((SHOULD, WING), (occur, leaf))]).needs_forward_index == needs
