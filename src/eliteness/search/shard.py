"""The shard interface: all that a searcher asks of the segments, whether they are in this process or on a cluster."""

from typing import Protocol, TypeVar

from eliteness._util.arrays import Array
from eliteness.models import Model
from eliteness.query.filters.code_tests import CodeTests
from eliteness.query.filters.conditions import Group
from eliteness.query.filters.selection import FieldSource
from eliteness.scoring.statistics import IndexStatistics, TermWeights
from eliteness.search.collectors import Collector
from eliteness.search.fast_path import FastPath
from eliteness.search.shard_search import ShardRequest

Result = TypeVar("Result")


class Shard(FieldSource, Protocol):
    """Some segments, or all, with the statistics of the whole index. Its doc ids are those of the whole index."""

    statistics: IndexStatistics
    min_batch_size: int
    """How many queries it takes to make one request worth its overhead."""

    def search(self, request: ShardRequest, terms: TermWeights, collector: Collector[Result]) -> Result:
        """Run a batch of queries."""

    def filter_documents(self, where: Group, doc_ids: Array) -> Array:
        """Return those of some ascending documents that pass a filter."""

    def filter_bitmaps(self, where: Group) -> dict[int, Array]:
        """Return, by each segment's doc base, a bitmap of its live documents that pass a filter."""

    def code_tests(self, where: Group) -> CodeTests | None:
        """Return the tests for one more query under a filter, unless flagging all that pass is better by now."""

    def fast_path(self, model: Model, where: Group | None) -> FastPath | None:
        """Return a quicker way to search for plain text in one pass, if there is one."""
