"""Queries and judgments that belong together, from files or from mappings."""

import os
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from eliteness._util.arguments import identifier, path_text, show
from eliteness._util.arrays import Array
from eliteness._util.text import counted, first_few
from eliteness.errors import ArgumentError, InputError
from eliteness.judgments.qrels import MAX_GRADE, Qrels, as_grade, read_qrels
from eliteness.judgments.queries import read_queries

Path: TypeAlias = str | os.PathLike[str]
QueriesLike: TypeAlias = Path | Mapping[Any, Any]
"""A file, or queries by id."""
QrelsLike: TypeAlias = Path | Mapping[Any, Mapping[Any, int]]
"""A file, or grades by query and document."""

_IDS_SHOWN = 3


class JudgedQueries(NamedTuple):
    """Queries and their judgments, whose ids have been checked against each other."""

    queries: dict[str, Any]
    """The queries that have judgments, by id."""
    qrels: Qrels

    @classmethod
    def load(cls, queries: QueriesLike, qrels: QrelsLike, subset: bool = False) -> "JudgedQueries":
        """Load queries and judgments. Judgments for other queries are an error, or with `subset` are left out."""
        is_mapping = isinstance(queries, Mapping)
        texts = by_id("queries", queries) if is_mapping else read_queries(path_text("queries", queries))
        grades = matching_qrels(texts, load_qrels(qrels), "the queries", subset)
        if missing := [id_ for id_ in grades if id_ not in texts]:
            raise mismatch(missing, texts, grades, "the queries")
        return cls({id_: text for id_, text in texts.items() if id_ in grades}, grades)

    def doc_ids(self, find: Callable[[list[str]], Array]) -> dict[str, int]:
        """Return the doc id of each judged id, or -1. An id may be percent-encoded, as it is in a run."""
        ids = list(dict.fromkeys(id_ for grades in self.qrels.values() for id_ in grades))
        doc_ids = find(ids)
        if absent := [index for index, id_ in enumerate(ids) if "%" in id_ and doc_ids[index] < 0]:
            doc_ids[absent] = find([unquote(ids[index], errors="surrogateescape") for index in absent])
        if doc_ids.max(initial=-1) < 0:
            raise InputError(f"no judged document is in the index: the judgments have ids such as {show_ids(ids)}")
        return dict(zip(ids, doc_ids.tolist(), strict=True))


def by_id(name: str, values: object) -> dict[str, Any]:
    """Return a mapping with its keys as string ids. `name` is the argument's name, for errors."""
    if not isinstance(values, Mapping):
        raise ArgumentError(f"{name} must be a mapping by id, not {show(values)}")
    named = {key if type(key) is str else identifier(f"an id in {name}", key): values[key] for key in values}
    if len(named) < len(values):
        raise ArgumentError(f"{name} has an id both as an integer and as a string")
    return named


def load_qrels(qrels: QrelsLike) -> Qrels:
    """Return the judgments of a file or a mapping, with string ids and checked grades."""
    if not isinstance(qrels, Mapping):
        return read_qrels(path_text("qrels", qrels))
    loaded: Qrels = {}
    for query, grades in by_id("qrels", qrels).items():
        for document, value in by_id(f"qrels[{show(query)}]", grades).items():
            if (grade := as_grade(value)) is None:
                raise ArgumentError(f"a grade must be a whole number of at most {MAX_GRADE}, not {show(value)}")
            loaded.setdefault(query, {})[document] = grade
    if not loaded:
        raise ArgumentError("qrels holds no judgments")
    return loaded


def matching_qrels(ids: Collection[str], qrels: Qrels, source_name: str, subset: bool) -> Qrels:
    """Return the judgments to use for some query ids. It is an error if none of the ids is judged."""
    shared = {id_: grades for id_, grades in qrels.items() if id_ in ids}
    if not shared:
        raise InputError(
            f"no query id is shared: {show_ids(ids)} in {source_name}, and {show_ids(qrels)} in the judgments"
        )
    return shared if subset else qrels


def mismatch(missing: list[str], ids: Collection[str], qrels: Qrels, source_name: str) -> InputError:
    """Return the error for judged queries that are missing from `ids`."""
    unjudged = [id_ for id_ in ids if id_ not in qrels]
    return InputError(
        f"the query ids do not line up: {len(missing):,} of the {len(qrels):,} judged ones ({show_ids(missing)}) "
        + f"are not in {source_name}"
        + f", and {counted(len(unjudged), 'id')} there ({show_ids(unjudged)}) have no judgments" * bool(unjudged)
        + ". If both are numbered alike, --subset (subset=True) uses only those that they share"
    )


def show_ids(ids: Collection[str]) -> str:
    """Return the first few ids, for a message."""
    return first_few([show(id_) for id_ in islice(ids, _IDS_SHOWN + 1)], _IDS_SHOWN) or "none"
