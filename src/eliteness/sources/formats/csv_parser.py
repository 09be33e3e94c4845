"""Python's CSV parser, with a private limit on the size of a cell.

The `csv` module has one limit for the whole process. Each instance of its C module has its own, so we load another.
"""

from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

from eliteness.documents import MAX_DOCUMENT_BYTES

__all__ = ["Error", "reader"]

if TYPE_CHECKING:
    from csv import Error, reader
else:
    _spec: Any = find_spec("_csv")
    _spec.loader.exec_module(_module := module_from_spec(_spec))
    _module.field_size_limit(MAX_DOCUMENT_BYTES)
    Error, reader = _module.Error, _module.reader
