"""The functions of the query tree, and its encoding for the kernels."""

import random
from itertools import pairwise, product

import pytest

from eliteness.kernels.search.match import ANY_TERM, ANY_TERM_IN_FIELD, EVERY_FIELD, PHRASE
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
    TermsQuery,
    constraints,
    scored_terms,
    scoring_leaves,
    with_new_terms,
    without_constraints,
)

WING, FLUTTER = TermsQuery(["wing", "tail", "wing"]), TermsQuery(["flutter"], [2.0])
SHOCK_WAVE, IN_TITLE = PhraseQuery(["shock", "wave"]), TermsQuery(["heat", "wing"], field=1)


def boolean(*clauses):
    return BooleanQuery([Clause(*clause) for clause in clauses])


EVERY_OCCUR = boolean((SHOULD, WING), (FILTER, IN_TITLE), (MUST, SHOCK_WAVE), (MUST_NOT, FLUTTER))


def test_only_optional_and_required_clauses_score():
    assert scoring_leaves(WING) == [WING]
    assert scoring_leaves(EVERY_OCCUR) == [WING, SHOCK_WAVE]
    assert scored_terms(EVERY_OCCUR) == ["wing", "tail", "wing", "shock", "wave"]


@pytest.mark.parametrize("query", [WING, boolean((SHOULD, WING), (SHOULD, TermsQuery(["tail"], [3.0])))])
def test_a_query_that_needs_any_term_has_a_constraint_only_if_it_is_asked_for(query):
    assert constraints(query) == []
    assert constraints(query, is_exhaustive=True) == [(FILTER, TermsQuery(["wing", "tail"]))]


@pytest.mark.parametrize("is_exhaustive", [False, True])
def test_optional_terms_constrain_a_query_only_if_nothing_is_required(is_exhaustive):
    assert constraints(EVERY_OCCUR, is_exhaustive) == EVERY_OCCUR.clauses[1:]
    query = boolean((SHOULD, WING), (MUST_NOT, FLUTTER))
    assert constraints(query, is_exhaustive) == [(MUST_NOT, FLUTTER), (FILTER, TermsQuery(["wing", "tail"]))]
    assert query == boolean((SHOULD, WING), (MUST_NOT, FLUTTER))


def test_new_terms_take_over_the_scoring_and_keep_the_constraints():
    new = TermsQuery(["drag"], [0.5])
    assert with_new_terms(WING, new) is new
    assert with_new_terms(boolean((SHOULD, WING)), new) is new
    expected = boolean((SHOULD, new), (FILTER, IN_TITLE), (FILTER, SHOCK_WAVE), (MUST_NOT, FLUTTER))
    assert with_new_terms(EVERY_OCCUR, new) == expected
    expected = boolean((SHOULD, new), (MUST_NOT, FLUTTER), (FILTER, TermsQuery(["wing", "tail"])))
    assert with_new_terms(boolean((SHOULD, WING), (MUST_NOT, FLUTTER)), new) == expected


def test_without_constraints_a_query_scores_the_same_terms():
    assert without_constraints(EVERY_OCCUR) == boolean((SHOULD, WING), (SHOULD, SHOCK_WAVE))
    assert without_constraints(WING) == boolean((SHOULD, WING))


def test_plain_queries_share_their_terms_and_need_no_boosts_or_clauses():
    encoded = encode([WING, TermsQuery([]), TermsQuery(["é", "tail"])])
    assert (encoded.size, encoded.terms) == (3, ["wing", "tail", "é"])
    data, offsets = encoded.batch.terms
    assert [bytes(data[start : end - 1]).decode() for start, end in pairwise(offsets)] == encoded.terms
    assert encoded.batch.tokens.tolist() == [0, 1, 0, END_OF_QUERY, END_OF_QUERY, 2, 1, END_OF_QUERY]
    assert encoded.queries_of_tokens().tolist() == [0, 0, 0, 0, 1, 2, 2, 2]
    assert len(encoded.batch.boosts) == len(encoded.batch.clauses.rows) == len(encoded.batch.clauses.offsets) == 0
    assert not encoded.needs_forward_index


def test_one_boost_gives_every_token_of_the_batch_a_boost():
    batch = encode([WING, boolean((SHOULD, WING), (MUST, FLUTTER), (MUST_NOT, TermsQuery(["x"], [9.0])))]).batch
    assert batch.tokens.tolist() == [0, 1, 0, END_OF_QUERY, 0, 1, 0, 2, END_OF_QUERY]
    assert batch.boosts.tolist() == [1, 1, 1, 1, 1, 1, 1, 2, 1]


def decode_clauses(encoded):
    """Return each query's clauses as (kind, is required, field, terms)."""
    rows, offsets, tokens = encoded.batch.clauses
    clauses = [(*head, [encoded.terms[token] for token in tokens[first:end]]) for *head, first, end in rows.tolist()]
    return [clauses[first:end] for first, end in pairwise(offsets)]


def test_what_the_forward_index_must_show_is_also_required_of_the_postings():
    encoded = encode([WING, EVERY_OCCUR])
    assert encoded.terms == ["wing", "tail", "shock", "wave", "heat", "flutter"]
    assert decode_clauses(encoded) == [
        [],
        [
            (ANY_TERM_IN_FIELD, True, 1, ["heat", "wing"]),
            (ANY_TERM, True, EVERY_FIELD, ["heat", "wing"]),
            (PHRASE, True, EVERY_FIELD, ["shock", "wave"]),
            (ANY_TERM, True, EVERY_FIELD, ["shock"]),
            (ANY_TERM, True, EVERY_FIELD, ["wave"]),
            (ANY_TERM, False, EVERY_FIELD, ["flutter"]),
        ],
    ]


@pytest.mark.parametrize("occur", [MUST, FILTER, MUST_NOT])
@pytest.mark.parametrize(("leaf", "needs"), [(FLUTTER, False), (SHOCK_WAVE, True), (TermsQuery(["a"], field=0), True)])
def test_only_phrases_and_fields_need_the_forward_index(occur, leaf, needs):
    assert encode([WING, boolean((SHOULD, WING), (occur, leaf))]).needs_forward_index == needs


def has(document, is_phrase, field, terms):
    """A document is a string for each field, and a term is one letter."""
    texts = document if field in (None, EVERY_FIELD) else [document[field]]
    return any("".join(terms) in text if is_phrase else set(terms) & set(text) for text in texts)


def random_clause(rng):
    occur, terms = rng.choice([SHOULD, MUST, FILTER, MUST_NOT]), rng.choices("abc", k=rng.randint(1, 2))
    if occur is SHOULD:  # The parser makes no optional phrases or fields.
        return occur, TermsQuery(terms)
    return occur, rng.choice([TermsQuery, PhraseQuery])(terms, field=rng.choice([None, 0, 1]))


def test_the_encoded_clauses_match_what_a_boolean_query_does():
    rng, documents = random.Random(0), list(product(["", "a", "b", "ab", "ba", "cc", "acb"], repeat=2))
    queries = [boolean(*(random_clause(rng) for _ in range(rng.randint(1, 4)))) for _ in range(200)]
    for query, clauses in zip(queries, decode_clauses(encode(queries)), strict=True):
        if all(occur is SHOULD for occur, _ in query.clauses):
            assert not clauses
            continue
        assert (ANY_TERM, True) in [clause[:2] for clause in clauses]  # The kernel starts from such a clause.
        for document in documents:
            found = {occur: [] for occur in (SHOULD, MUST, FILTER, MUST_NOT)}
            for occur, leaf in query.clauses:
                found[occur].append(has(document, type(leaf) is PhraseQuery, leaf.field, leaf.terms))
            required = found[MUST] + found[FILTER]
            expected = (all(required) if required else any(found[SHOULD])) and not any(found[MUST_NOT])
            assert expected == all(
                has(document, kind == PHRASE, field, terms) == is_required
                for kind, is_required, field, terms in clauses
            )
