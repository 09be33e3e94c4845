"""Reading a verified segment's postings back into the occurrences from which segments are built."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.types import I64, U16, U32, Mut, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.dictionary import LIST_START
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE


class MergeTarget(NamedTuple):
    """The merged segment's occurrences, while they are being written."""

    cursors: Mut[I64]
    """By new term id: where its next occurrence goes."""
    max_tfs: Mut[U32]
    """By new doc id."""
    occurrences: Mut[U32]
    """If it is empty, the cursors only count."""


@kernel
def copy_occurrences(lists: TermLists, term_map: U32, doc_map: U32, buffer: Mut[U16], target: MergeTarget) -> bool:
    """List each posting's new doc id tf times under its new term. Returns False if a list names a document twice."""
    postings, (cursors, max_tfs, occurrences) = lists.postings, target
    for term in range(len(lists.infos)):
        block = layout.open_list(postings, lists.infos[term, LIST_START])
        if not block.blocks_left:
            continue
        cursor = cursors[term_map[term]]
        while block.blocks_left:
            block = layout.next_block(postings, block)
            first, (offsets, impacts) = block.window * postings.window_size, layout.tfn_postings(postings, block)
            buffer[layout.decode_tf1(postings, block, buffer)] = MAX_WINDOW_SIZE
            tf1 = int64(0)
            for tfn in range(len(offsets) + 1):
                following = int64(offsets[tfn]) if tfn < len(offsets) else MAX_WINDOW_SIZE
                while buffer[uint64(tf1)] < following:
                    doc_id = uint64(first + buffer[uint64(tf1)])
                    tf1 += 1
                    if layout.is_kept(lists.excluded, doc_id):
                        if len(occurrences):
                            occurrences[uint64(cursor)] = doc_map[doc_id]
                        cursor += 1
                if tfn < len(offsets) and layout.is_kept(lists.excluded, first + following):
                    if buffer[uint64(tf1)] == following:
                        return False
                    tf = lists.impact_tfs[layout.impact_at(postings, impacts, tfn, len(offsets))]
                    new_doc_id = doc_map[uint64(first + following)]
                    max_tfs[new_doc_id] = max(max_tfs[new_doc_id], tf)
                    for position in range(cursor, min(cursor + tf, len(occurrences))):
                        occurrences[uint64(position)] = new_doc_id
                    cursor += tf
        cursors[term_map[term]] = cursor
    return True
