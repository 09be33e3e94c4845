"""Merging lists of hits: those of shards, or those of a second pass with the documents that it scored again."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import F32, I64, U64, Array, Matrix, Mut, Number, int64
from eliteness.kernels.topk.keys import hit_to_key, key_id, key_to_hit, make_key, sort

# The columns of a query's row: where its hits start, how many it has, and the key that a new one must reach.
START, COUNT, THRESHOLD = range(3)
ROW_COLUMNS = 3


class HitLists(NamedTuple):
    """The hits of a batch of queries, best first. A hit is a key whose score is a plain float32."""

    hits: Mut[U64]
    rows: Mut[Matrix[I64]]


@inline
def _keep_best(keys: Array, buffer: Array, k: Number, merged: HitLists, query: Number, at: Number) -> Number:
    """Write the best k keys as a query's hits, and return where the next query's go."""
    sort(keys, buffer)
    merged.rows[query, START], merged.rows[query, COUNT] = at, min(len(keys), k)
    for index in range(min(len(keys), k)):
        merged.hits[at + index] = key_to_hit(keys[index])
    return at + min(len(keys), k)


@kernel
def merge_rescored(
    lists: HitLists, doc_ids: I64, scores: F32, offsets: I64, k: int, buffers: Mut[Matrix[U64]], merged: HitLists
) -> None:
    """Keep each query's best k of its hits and its rescored documents, whose new scores replace their old."""
    at, keys = int64(0), buffers[0]
    for query in range(len(offsets) - 1):
        rescored, start, count = doc_ids[offsets[query] : offsets[query + 1]], lists.rows[query, START], int64(0)
        for hit in lists.hits[start : start + lists.rows[query, COUNT]]:
            doc_id, repeats = key_id(hit), 0
            for index in range(len(rescored)):
                repeats += rescored[index] == doc_id
            keys[count] = hit_to_key(hit)
            count += not repeats
        for index in range(len(rescored)):
            keys[count + index] = make_key(scores[offsets[query] + index], rescored[index])
        at = _keep_best(keys[: count + len(rescored)], buffers[1], k, merged, query, at)


@kernel
def merge_lists(
    hits: U64, starts: Matrix[I64], counts: Matrix[I64], k: int, buffers: Mut[Matrix[U64]], merged: HitLists
) -> None:
    """Keep each query's best k of several lists, which `starts` and `counts` give by list and query."""
    at, keys = int64(0), buffers[0]
    for query in range(len(merged.rows)):
        count = int64(0)
        for source in range(len(starts)):
            for hit in hits[starts[source, query] : starts[source, query] + counts[source, query]]:
                keys[count] = hit_to_key(hit)
                count += 1
        at = _keep_best(keys[:count], buffers[1], k, merged, query, at)
