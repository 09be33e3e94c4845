"""Verification of a whole index, which finds damage before a search does."""

from collections import deque

from eliteness.storage.snapshot import Snapshot
from eliteness.storage.spellings import USUAL_SPELLINGS, Spellings


def check(snapshot: Snapshot) -> None:
    """Read every file of a snapshot, and raise `DamagedIndexError` for the first damaged one."""
    for layer in snapshot.registry.layers:
        if layer.arrays:
            layer.arrays.verify()
        _ = layer.size  # Asking for its size decodes the layer.
    for leaf in snapshot.leaves:
        segment = leaf.segment
        segment.arrays.verify()
        leaf.look_up_all()
        # Each of these verifies the arrays that it reads.
        _ = segment.ids, segment.origins, segment.lengths_of(segment.fields), leaf.total_length
        if USUAL_SPELLINGS in segment.arrays:
            Spellings(segment, segment.arrays).verify()
        if snapshot.settings.store:
            _ = segment.forward_index
            deque(segment.stored.live_payloads(leaf.deleted), 0)
        if segment.columns:
            segment.columns.check()
    snapshot.analyzer()
