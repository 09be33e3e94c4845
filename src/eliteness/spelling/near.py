"""One segment's spellings by their signatures, which are made in memory when near words are first needed."""

from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import offsets_of
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.spelling import near
from eliteness.kernels.spelling.near import SignedSpellings, Signing
from eliteness.storage.spellings import Spellings
from eliteness.strings import Strings, decode_packed

_SAMPLED_SPELLINGS, _USUAL_MATCHES, _USUAL_TERM_BYTES = 1024, 1024, 4096
# Every bucket of a few lengths is tested, so a bit is added only for each doubling of this many spellings.
_SPELLINGS_WITHOUT_BUCKET_BITS, _MAX_BUCKET_BITS = 512, 9
# By rank: the commonest characters have a bit each, and the others share the upper half.
_BITS = np.array([1 << (rank if rank < 32 else 31 - rank % 16) for rank in range(near.SLOTS)], np.uint32)
_WORD = np.dtype(np.uint64)

# This is keyed by the spellings, so that it outlives commits.
_signed: WeakKeyDictionary[Spellings, Packed[SignedSpellings]] = WeakKeyDictionary()


def _sign(spellings: Spellings, terms: Strings) -> Packed[SignedSpellings]:
    """The commonest characters choose the bucket, since they split the spellings most evenly."""
    strings, counts, bits = spellings.strings, np.zeros(near.SLOTS, np.int64), np.empty(near.SLOTS, np.uint32)
    near.count_characters(strings, strings.size // _SAMPLED_SPELLINGS + 1, counts)
    bits[np.argsort(-counts)] = _BITS
    signing = Signing(bits, min((strings.size // _SPELLINGS_WITHOUT_BUCKET_BITS).bit_length(), _MAX_BUCKET_BITS))
    signatures, buckets = np.empty(strings.size, np.uint32), np.empty(strings.size, np.uint16)
    near.sign(strings, signing, signatures, buckets)
    offsets = offsets_of(np.bincount(buckets, minlength=near.LENGTH_COUNT << signing.bucket_bits))
    ids = buckets.argsort(kind="stable").astype(np.uint32)
    signed = SignedSpellings(
        strings, spellings.term_ids, terms, signing, offsets, signatures[ids], ids.astype(np.uint32)
    )
    return Packed(SignedSpellings, [signed])


class NearSpellings:
    def __init__(self, spellings: Spellings, terms: Strings) -> None:
        self._packed = _signed.get(spellings) or _signed.setdefault(spellings, _sign(spellings, terms))
        self._term_ids, self._terms = spellings.term_ids, terms

    def find(self, key: str, edits: int) -> list[tuple[int, str, int]]:
        """Return the ascending id, the term and the distance of each spelling within some edits of a key."""
        characters, capacity, size = key.encode("utf-32-le", "surrogatepass"), _USUAL_MATCHES, _USUAL_TERM_BYTES
        while True:
            scratch, joined = np.empty(near.SCRATCH_WORDS + near.SCRATCH_PER_MATCH * capacity, _WORD), bytearray(size)
            count, size = near.find_near.native(self._packed.address, characters, edits, scratch, joined)
            if not count:
                return []
            if count <= capacity and size <= len(joined):
                break
            capacity = count
        pairs, terms = scratch[: 2 * count].tolist(), decode_packed(joined[: size - 1]).split("\0")
        if len(terms) != count:  # Some term holds a zero of its own.
            terms = self._terms.take(self._term_ids[pairs[::2]])
        return list(zip(pairs[::2], terms, pairs[1::2], strict=False))
