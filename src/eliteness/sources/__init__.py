"""Files to documents, queries, judgments and runs."""

from eliteness.sources.documents import Source, read
from eliteness.sources.qrels import read_qrels
from eliteness.sources.queries import read_queries
from eliteness.sources.runs import read_run

__all__ = ["Source", "read", "read_qrels", "read_queries", "read_run"]
