"""Sparse vectors of documents and queries, whose dot product is the score."""

import json
import os
import secrets
import threading
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eliteness._util import arguments
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError, StorageError
from eliteness.index import Ids, Index, searcher_of
from eliteness.kernels.plan import FIRST_TERM
from eliteness.models import Model, formulas
from eliteness.query.plain import Query, checked
from eliteness.scoring.statistics import TermStatistics
from eliteness.search.searcher import Searcher
from eliteness.storage.files import Folder

_FORMAT = "eliteness vocabulary 1"
_POSTINGS_AT_ONCE = 2**21


class Vector(NamedTuple):
    indices: list[int]
    values: list[float]


class DocumentVectors(NamedTuple):
    ids: list[str]
    matrix: Any
    """A SciPy CSR array, with a row for each id."""

    def items(self) -> Iterator[tuple[str, Vector]]:
        return zip(self.ids, rows_of(self.matrix), strict=True)


def rows_of(matrix: Any) -> Iterator[Vector]:
    for start, end in pairwise(matrix.indptr.tolist()):
        yield Vector(matrix.indices[start:end].tolist(), matrix.data[start:end].tolist())


class SparseExport:
    """A term's column never changes: new terms go last. With a `path`, the terms are saved there before they are used.

    A document's vector has saturations, which depend on the index only through its average length. A query's has the
    terms' weights.
    """

    def __init__(
        self, index: Index, path: str | os.PathLike[str] | None = None, *, model: Model | str | None = None
    ) -> None:
        self._index, self.model = index, searcher_of(index).model(model)
        self._path = None if path is None else Path(arguments.path_text("path", path)).absolute()
        if self.model.first_pass_depth or self.model.field_weighting or self.model.has_addend:
            raise ArgumentError(f"the score of {self.model.name} is not a dot product: choose a model such as bm25")
        self._columns: dict[str, int] = {}
        self._lock, self._seen = threading.Lock(), list[Any]()
        self._current()

    @property
    def vocabulary(self) -> list[str]:
        """By column. A stop word starts with a space."""
        self._current()
        return list(self._columns)

    def documents(self, ids: Ids | None = None) -> DocumentVectors:
        """Of those ids, or of all documents in the order in which they were added."""
        searcher, terms = self._current()
        reader, parts = searcher.reader, searcher.snapshot.leaves
        if ids is None:
            own = (
                first + part.live_numbers().astype(np.int64) for first, part in zip(reader.firsts, parts, strict=True)
            )
            numbers = np.concatenate([np.zeros(0, np.int64), *own])
        else:
            numbers = reader.require(arguments.identifiers("ids", ids))
        distinct, order = np.unique(numbers, return_inverse=True)
        rows = np.zeros(distinct.max(initial=0) + 1, np.int32)
        rows[distinct] = np.arange(len(distinct))
        lengths, norms = reader.lengths(distinct), reader.norms(distinct) if self.model.is_cosine else None
        pieces = [(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.int32))]
        for some in terms.in_chunks(np.minimum(terms.frequencies, len(distinct)), _POSTINGS_AT_ONCE):
            places, holders, tfs = some.postings_in(None if ids is None else distinct, is_sorted=False)
            own_rows, of_term = rows[holders], formulas.term_parameters(self.model, some, searcher.corpus)
            values = formulas.saturations(
                self.model, searcher.corpus, tfs, lengths[own_rows], *(one[places] for one in of_term)
            )
            values = values if norms is None else values / norms[own_rows]
            pieces.append((values.astype(np.float32), own_rows, self._columns_of(some.names)[places]))
        values, own_rows, columns = map(np.concatenate, zip(*pieces, strict=True))
        matrix = sparse.csr_array((values, (own_rows, columns)), (len(distinct), len(self._columns)))
        return DocumentVectors(reader.ids(numbers.astype(np.uint32)), matrix if ids is None else matrix[order])

    def queries(self, queries: Iterable[Query]) -> Any:
        """A SciPy CSR array, with a row for each."""
        searcher, _ = self._current()
        batch = searcher.prepare(list(map(checked, [queries] if isinstance(queries, str | dict) else queries)))
        shape = len(batch.queries.terms), len(self._columns)
        _, planned, plan = searcher.plan(batch, self.model)
        if not plan:
            return sparse.csr_array(shape, dtype=np.float32)
        places, weights = (column[: planned[-1, FIRST_TERM]] for column in plan[:2])
        columns = self._columns_of([batch.terms.names[place] for place in places.tolist()])
        return sparse.csr_array(
            (weights.copy(), columns, planned[:, FIRST_TERM].astype(np.int32)), shape
        ).sorted_indices()

    def query(self, query: Query) -> Vector:
        return next(rows_of(self.queries([query])))

    def _columns_of(self, names: list[str]) -> Array:
        return np.fromiter(map(self._columns.__getitem__, names), np.int32, len(names))

    def _current(self) -> tuple[Searcher, TermStatistics]:
        """The index as it is now, with a column for each of its terms."""
        searcher = searcher_of(self._index)
        with self._lock:
            if not self._seen or self._seen[0] is not searcher:
                terms = searcher.statistics.live_terms()
                self._extend(terms.names)
                self._seen = [searcher, terms]
            return searcher, self._seen[1]

    def _extend(self, names: list[str]) -> None:
        if not self._path:
            self._columns = _numbered([*self._columns, *sorted(set(names).difference(self._columns))])
            return
        folder, name = Folder(self._path.parent), self._path.name
        try:
            if set(names).difference(saved := self._read(self._path)):
                with folder.locked(f"{name}.lock", self._path):
                    saved = self._read(self._path)  # Again, since another process may have been adding too.
                    saved += sorted(set(names).difference(saved))
                    content = json.dumps({"format": _FORMAT, "terms": saved}).encode()
                    folder.publish(name, content, f"{name}.{secrets.token_hex(4)}.pending")
        except OSError as error:
            raise StorageError(f"cannot keep the vocabulary at {self._path}: {error.strerror or error}") from error
        self._columns = _numbered(saved)

    def _read(self, path: Path) -> list[str]:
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


def _numbered(terms: list[str]) -> dict[str, int]:
    return dict(zip(terms, range(len(terms)), strict=True))
