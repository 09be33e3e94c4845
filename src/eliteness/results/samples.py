"""A sample of an index's documents, from which to tell what fields it has."""

from collections.abc import Iterator
from typing import Any

from eliteness._util.cancellation import checkpoint
from eliteness.storage.reader import IndexReader

_MAX_DOCUMENTS, _MAX_CHARACTERS = 200, 2**22


def sample(reader: IndexReader) -> Iterator[dict[str, Any]]:
    """Yield some documents, which are spread evenly through the index. Large ones end the sample early."""
    doc_ids, size = reader.live_doc_ids(), 0
    for doc_id in doc_ids[:: len(doc_ids) // _MAX_DOCUMENTS + 1].tolist():
        checkpoint()
        yield (document := reader.document(doc_id))
        if (size := size + size_of(document)) > _MAX_CHARACTERS:
            return


def size_of(document: dict[str, Any]) -> int:
    """Return about how many characters a document's values have."""
    return sum(map(len, map(str, document.values())))
