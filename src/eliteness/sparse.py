"""Sparse vectors of documents and queries, whose dot product is the score."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eliteness._util import arguments
from eliteness._util.arrays import Array
from eliteness._util.locks import ProcessLock
from eliteness.errors import ArgumentError, StorageError
from eliteness.index import Ids, Index, searcher_of
from eliteness.models import Model, formulas
from eliteness.query.plain import Query, checked
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher
from eliteness.storage.files import Folder

_FORMAT = "eliteness vocabulary 1"
_POSTINGS_PER_CHUNK = 2**21


class Vector(NamedTuple):
    """A sparse vector, in the form that vector stores take, as in Qdrant's `SparseVector(**vector._asdict())`.

    Attributes:
        indices: The columns that have a value.
        values: Their values.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black coffee"])
        2
        >>> vector = SparseExport(index).query("tea")
        >>> vector.indices, [round(value, 2) for value in vector.values]
        ([3], [0.69])
    """

    indices: list[int]
    values: list[float]


class DocumentVectors(NamedTuple):
    """The sparse vectors of some documents, as `SparseExport.documents` returns them.

    Attributes:
        ids: The ids of the documents.
        matrix: A SciPy CSR array, with a row for each id and a column for each term.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black coffee"])
        2
        >>> dict(SparseExport(index).documents().items())["0"]
        Vector(indices=[2, 3], values=[1.0, 1.0])
    """

    ids: list[str]
    matrix: Any

    def items(self) -> Iterator[tuple[str, Vector]]:
        """Iterate over the documents, as pairs of an id and a `Vector`."""
        return zip(self.ids, rows_of(self.matrix), strict=True)


def rows_of(matrix: Any) -> Iterator[Vector]:
    for start, end in pairwise(matrix.indptr.tolist()):
        yield Vector(matrix.indices[start:end].tolist(), matrix.data[start:end].tolist())


class SparseExport:
    """Sparse vectors of an index's documents and of queries, whose dot product is the score.

    A document's vector holds saturations, and a query's holds the terms' weights. So under BM25, a document's vector
    goes stale only as the average length changes. Leave a vector store's own IDF modifier off.

    The export follows the index as it changes. A term's column never changes, because new terms go last.

    Args:
        index: The index to export.
        path: A JSON file for the vocabulary. Terms are saved there before they are used, and a later export with the
            same path has the same columns. Keep it with the vectors. Without a path, the vocabulary is only in memory.
        model: A model of one pass or its spec, but not `bm25f` or `dirichlet`. The default is the index's.

    Raises:
        ArgumentError: The model's score is not a dot product.
        StorageError: The file cannot be written, or is not this export's vocabulary.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black coffee"])
        2
        >>> export = SparseExport(index, "terms.json")
        >>> export.vocabulary
        ['black', 'coffe', 'green', 'tea']
        >>> ids, matrix = export.documents()
        >>> print((export.queries(["teas"]) @ matrix.T).toarray().round(2))
        [[0.69 0.  ]]
    """

    def __init__(
        self, index: Index, path: str | os.PathLike[str] | None = None, *, model: Model | str | None = None
    ) -> None:
        self._index, self.model = index, searcher_of(index).model(model)
        self._path = None if path is None else Path(arguments.path_text("path", path)).absolute()
        if self.model.first_pass_depth or self.model.field_weighting or self.model.has_addend:
            raise ArgumentError(f"the score of {self.model.name} is not a dot product: choose a model such as bm25")
        self._columns: dict[str, int] = {}
        self._lock = ProcessLock()
        self._latest: tuple[Searcher, TermStatistics] | None = None
        self._current()

    @property
    def vocabulary(self) -> list[str]:
        """The term of each column. A stop word's term starts with a space."""
        self._current()
        return list(self._columns)

    def documents(self, ids: Ids | None = None) -> DocumentVectors:
        """Return the vectors of documents.

        Args:
            ids: The ids of the documents. The default is all of them, in the order in which they were added.

        Returns:
            A `DocumentVectors`, which unpacks to the ids and a SciPy CSR array.

        Raises:
            NotFoundError: No document has one of the ids.
        """
        searcher, terms = self._current()
        reader = searcher.reader
        doc_ids = reader.live_doc_ids() if ids is None else reader.require(arguments.identifiers("ids", ids))
        distinct, order = np.unique(doc_ids, return_inverse=True)
        rows = np.zeros(distinct.max(initial=0) + 1, np.int32)
        rows[distinct] = np.arange(len(distinct))
        lengths, norms = reader.lengths(distinct), reader.norms(distinct) if self.model.is_cosine else None
        entries = [(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.int32))]
        candidates = None if ids is None else distinct
        for chunk in terms.in_chunks(np.minimum(terms.doc_freqs, len(distinct)), _POSTINGS_PER_CHUNK):
            term_indices, posting_doc_ids, tfs = chunk.postings.in_documents(candidates, is_sorted=False)
            posting_rows = rows[posting_doc_ids]
            parameters = (row[term_indices] for row in formulas.term_parameters(self.model, chunk, searcher.corpus))
            values = formulas.saturations(self.model, searcher.corpus, tfs, lengths[posting_rows], *parameters)
            values = values if norms is None else values / norms[posting_rows]
            entries.append((values.astype(np.float32), posting_rows, self._columns_of(chunk.names)[term_indices]))
        values, posting_rows, columns = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.csr_array((values, (posting_rows, columns)), (len(distinct), len(self._columns)))
        matrix.sort_indices()  # SciPy 1.13.0 leaves them unsorted.
        return DocumentVectors(reader.ids(doc_ids.astype(np.uint32)), matrix if ids is None else matrix[order])

    def queries(self, queries: Iterable[Query]) -> Any:
        """Return the vectors of queries.

        Args:
            queries: The queries, each plain text or a mapping of words to weights.

        Returns:
            A SciPy CSR array, with a row for each query.
        """
        searcher, _ = self._current()
        batch = searcher.prepare(list(map(checked, [queries] if isinstance(queries, str | Mapping) else queries)))
        shape = len(batch.trees), len(self._columns)
        if not (plan := searcher.plan(batch, self.model)):
            return sparse.csr_array(shape, dtype=np.float32)
        columns = self._columns_of([batch.terms.names[index] for index in plan.terms.tolist()])
        return sparse.csr_array((plan.weights, columns, plan.offsets.astype(np.int32)), shape).sorted_indices()

    def query(self, query: Query) -> Vector:
        """Return the vector of one query.

        Args:
            query: Plain text, or a mapping of words to weights.
        """
        return next(rows_of(self.queries([query])))

    def _columns_of(self, names: list[str]) -> Array:
        return np.fromiter(map(self._columns.__getitem__, names), np.int32, len(names))

    def _current(self) -> tuple[Searcher, TermStatistics]:
        """Return the index's current searcher and its terms, after giving each new term a column."""
        searcher = searcher_of(self._index)
        with self._lock():
            if not self._latest or self._latest[0] is not searcher:
                terms = searcher.statistics.live_terms()
                self._columns = {term: column for column, term in enumerate(self._extended(terms.names))}
                self._latest = searcher, terms
            return self._latest

    def _extended(self, names: list[str]) -> list[str]:
        """Return the vocabulary with the new terms at its end, after saving it if there is a path."""
        if not self._path:
            return [*self._columns, *sorted(set(names).difference(self._columns))]
        folder, name = Folder(self._path.parent), self._path.name
        try:
            if set(names).difference(saved := self._read(self._path)):
                with folder.locked(f"{name}.lock", self._path):
                    saved = self._read(self._path)  # Another process may have added terms before we had the lock.
                    saved += sorted(set(names).difference(saved))
                    content = json.dumps({"format": _FORMAT, "terms": saved}).encode()
                    folder.publish(name, content, f"{name}.{secrets.token_hex(4)}.pending")
        except OSError as error:
            raise StorageError(f"cannot keep the vocabulary at {self._path}: {error.strerror or error}") from error
        return saved

    def _read(self, path: Path) -> list[str]:
        """Return the saved vocabulary, which must start with the terms that already have columns."""
        try:
            content = json.loads(path.read_bytes())
        except FileNotFoundError:
            return list(self._columns)
        except (ValueError, RecursionError):
            content = None
        terms = content.get("terms") if isinstance(content, dict) and content.get("format") == _FORMAT else None
        if not isinstance(terms, list) or set(map(type, terms)) - {str} or len(set(terms)) < len(terms):
            raise StorageError(f"{path} is not the vocabulary of an export")
        if terms[: len(self._columns)] != list(self._columns):
            raise StorageError(f"{path} has been replaced by another vocabulary")
        return terms
