"""The spellers of one snapshot: that of all its live documents, and those of the last few filters."""

from eliteness._util.caching import Memo, cached_property
from eliteness.query.filters.conditions import Group
from eliteness.search.shard import Shard
from eliteness.spelling.speller import Speller
from eliteness.storage.reader import IndexReader

_FILTERS_KEPT = 8


class Spellers:
    def __init__(self, reader: IndexReader, shard: Shard) -> None:
        self._reader, self._shard, self._filtered = reader, shard, Memo[Speller](_FILTERS_KEPT)

    def get(self, where: Group | None = None) -> Speller:
        return self._unfiltered if where is None else self._filtered.get(where, lambda: self._with_filter(where))

    @cached_property
    def _unfiltered(self) -> Speller:
        return Speller(self._reader)

    def _with_filter(self, where: Group) -> Speller:
        bitmaps = self._shard.filter_bitmaps(where)
        return Speller(self._reader, [bitmaps[doc_base] for doc_base in self._reader.doc_bases])
