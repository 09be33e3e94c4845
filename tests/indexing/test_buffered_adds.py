"""Small adds in a transaction are indexed together, and behave as if each had been indexed alone."""

import random
from contextlib import suppress

import pytest

from eliteness import Index, InputError, StorageError
from eliteness.indexing import buffer, writer


def outcome(index, documents, replace):
    try:
        return index.add(documents, replace=replace)
    except InputError as error:
        return str(error)


def random_document(rng):
    text = " ".join(rng.choices("pqrs", k=3))
    return rng.choice([text, text, {"text": text}, {"id": rng.randrange(60), "text": text}, {"id": "a", "text": text}])


@pytest.mark.parametrize("seed", range(6))
def test_they_have_the_results_and_the_errors_of_separate_commits(seed, monkeypatch):
    monkeypatch.setattr(buffer, "_MAX_DOCUMENTS", 9)
    rng, index, expected = random.Random(seed), Index(), Index()
    with index.transaction():
        for _ in range(70):
            documents, replace = [random_document(rng) for _ in range(rng.choice([1, 1, 3]))], rng.random() < 0.2
            if rng.random() < 0.15:
                with suppress(KeyError), index.transaction():
                    outcome(index, documents, replace)
                    assert rng.random() < 0.5 or len(index) >= len(expected)
                    raise KeyError
            else:  # An iterator is never buffered.
                assert outcome(index, documents, replace) == outcome(expected, iter(documents), replace)
    assert list(index.items()) == list(expected.items())
    assert index.search("p q", 999) == expected.search("p q", 999)


def test_they_make_one_segment_of_the_documents_as_they_were_when_added(monkeypatch):
    monkeypatch.delattr(writer, "merge")
    index, document = Index(), {"text": "tea"}
    with index.transaction():
        for document["id"] in range(500):
            index.add(document)
    assert list(index.items()) == [(str(n), {"text": "tea", "id": n}) for n in range(500)]


def test_a_failure_to_index_them_loses_none(monkeypatch):
    def fail(*_):
        raise StorageError("the disk is full")

    with (index := Index()).transaction():
        index.add("Green tea")
        with monkeypatch.context() as patch:
            patch.setattr(index._manager.store, "spill", fail)
            with pytest.raises(StorageError):
                index.delete("0")
        index.add("Black tea")
    assert index.search("tea").ids == ["0", "1"]


def test_a_users_function_fails_in_the_add_that_it_fails_on():
    with (index := Index(tokenizer=lambda text: [{"tea": "tea"}[text]])).transaction():
        index.add("tea")
        with pytest.raises(KeyError):
            index.add("milk")
    assert len(index) == 1
