"""The fast path's sort by one field, which spares the steps of `Arranged` their calls from Python."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.columns.collect import Picked, ShardColumn, keep_first, pick
from eliteness.kernels.columns.estimates import NUMBERS, OTHERS
from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import I64, U32, U64, Address, Mut
from eliteness.kernels.search import structs
from eliteness.kernels.search.fast_path import search_analyzed
from eliteness.kernels.search.structs import Segments
from eliteness.kernels.topk.keys import hit_to_key

MAX_SORTED = 256


class SortBuffers(NamedTuple):
    """The first three have an entry for each document, and MAX_SORTED more. The others have MAX_SORTED."""

    matches: Mut[U64]
    kept: Mut[I64]
    distances: Mut[U32]
    scored: Mut[U64]
    picked: Picked


@kernel
def search_sorted(
    segments: Segments, model: Address, thread: Address, sort_buffers: Address,
    column: ShardColumn, is_descending: bool, hits: Mut[U64],
) -> int:  # fmt: skip
    """Find the first hits of the query that was last analysed, and return how many there are.

    The answer is negative if the query lacks a weight, too many documents tie, or values must be decoded to compare.
    """
    matches, kept, distances, scored, picked = unpack(SortBuffers, sort_buffers, 0)
    count = search_analyzed(segments, model, thread, 1, structs.MATCHES, kept[:0], matches)
    if count <= 0:
        return count
    count = keep_first(column, matches[:count].view(np.int64), len(hits), is_descending, distances, kept)
    if count > MAX_SORTED:
        return structs.NEEDS_LARGER_BUFFERS
    status = search_analyzed(segments, model, thread, 1, structs.SCORES, kept[:count], scored[:count])
    if status < 0:
        return status
    pick(column, kept[:count], NUMBERS, OTHERS, is_descending, picked)
    value_ids, _, keys = picked
    for index in range(count):
        rank, is_undecided, by_score = 0, False, hit_to_key(scored[index])
        for other in range(count):
            is_tied = keys[other] == keys[index]
            rank += (keys[other] < keys[index]) | (is_tied & (hit_to_key(scored[other]) > by_score))
            is_undecided |= is_tied & (value_ids[other] != value_ids[index])
        if is_undecided:
            return structs.NEEDS_LARGER_BUFFERS
        if rank < len(hits):
            hits[rank] = scored[index]
    return min(count, len(hits))
