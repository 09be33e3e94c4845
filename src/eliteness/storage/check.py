"""Reading all of an index, to find damage before a search does."""

from eliteness.storage.state import State


def check(state: State) -> None:
    for layer in state.registry.layers:
        if layer.arrays:
            layer.arrays.verify()
        _ = layer.size  # This decodes it.
    for part in state.parts:
        segment = part.segment
        segment.arrays.verify()
        part.look_up_all()
        # Each of these checks what it reads.
        _ = segment.ids, segment.origins, segment.norms, segment.lengths_of(segment.fields), part.total_length
        if state.settings.store:
            _ = segment.sequences
            for block, _gone in segment.stored.blocks(part.deleted):
                segment.stored.split(block)
    state.analyzer()
