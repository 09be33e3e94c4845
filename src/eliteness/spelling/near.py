"""One segment's spellings by their signatures, which are made in memory when near words are first needed."""

from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.spelling import near
from eliteness.kernels.spelling.near import SignedSpellings, Signing
from eliteness.storage.spellings import Spellings
from eliteness.strings import Strings

_SAMPLED_SPELLINGS, _USUAL_MATCHES = 1024, 64
# Every bucket of a few lengths is tested, so a bit is added only for each doubling of this many spellings.
_SPELLINGS_WITHOUT_BUCKET_BITS, _MAX_BUCKET_BITS = 512, 9
# By rank: the commonest characters have a bit each, and the others share the upper half.
_BITS = np.array([1 << (rank if rank < 32 else 31 - rank % 16) for rank in range(near.SLOTS)], np.uint32)
_NO_MATCHES = np.zeros(0, np.int64), list[int]()

# This is keyed by the spellings, so that it outlives commits.
_signed: WeakKeyDictionary[Spellings, Packed[SignedSpellings]] = WeakKeyDictionary()


def _sign(strings: Strings) -> Packed[SignedSpellings]:
    """The commonest characters choose the bucket, since they split the spellings most evenly."""
    counts, bits = np.zeros(near.SLOTS, np.int64), np.empty(near.SLOTS, np.uint32)
    near.count_characters(strings, strings.size // _SAMPLED_SPELLINGS + 1, counts)
    bits[np.argsort(-counts)] = _BITS
    signing = Signing(bits, min((strings.size // _SPELLINGS_WITHOUT_BUCKET_BITS).bit_length(), _MAX_BUCKET_BITS))
    signatures, buckets = np.empty(strings.size, np.uint32), np.empty(strings.size, np.uint16)
    near.sign(strings, signing, signatures, buckets)
    offsets = offsets_of(np.bincount(buckets, minlength=near.LENGTH_COUNT << signing.bucket_bits))
    ids = buckets.argsort(kind="stable")
    return Packed(SignedSpellings, [SignedSpellings(strings, signing, offsets, signatures[ids], ids.astype(np.uint32))])


class NearSpellings:
    def __init__(self, spellings: Spellings) -> None:
        self._packed = _signed.get(spellings) or _signed.setdefault(spellings, _sign(spellings.strings))

    def find(self, key: str, edits: int) -> tuple[Array, list[int]]:
        """Return the ascending ids of the spellings whose keys are within some edits of a key, and their distances."""
        characters, scratch = key.encode("utf-32-le", "surrogatepass"), np.empty(near.SCRATCH_WORDS, np.uint64)
        address, found = self._packed.address, np.empty(_USUAL_MATCHES, np.int64)
        if not (count := near.find_near.native(address, characters, edits, scratch, found)):
            return _NO_MATCHES
        if count > len(found):
            near.find_near(address, characters, edits, scratch, found := np.empty(count, np.int64))
        (found := found[:count]).sort()
        return found >> near.DISTANCE_BITS, [each % 2**near.DISTANCE_BITS for each in found.tolist()]
