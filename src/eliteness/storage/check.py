"""Reading all of an index, to find damage before a search does."""

from eliteness.storage.snapshot import Snapshot


def check(snapshot: Snapshot) -> None:
    for layer in snapshot.registry.layers:
        if layer.arrays:
            layer.arrays.verify()
        _ = layer.size  # This decodes it.
    for leaf in snapshot.leaves:
        segment = leaf.segment
        segment.arrays.verify()
        leaf.look_up_all()
        # Each of these checks what it reads.
        _ = segment.ids, segment.origins, segment.norms, segment.lengths_of(segment.fields), leaf.total_length
        if snapshot.settings.store:
            _ = segment.sequences
            for block, _gone in segment.stored.blocks(leaf.deleted):
                segment.stored.split(block)
    snapshot.analyzer()
