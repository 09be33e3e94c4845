"""Files to documents and queries."""

from eliteness.sources.documents import Source, read
from eliteness.sources.queries import read_queries

__all__ = ["Source", "read", "read_queries"]
