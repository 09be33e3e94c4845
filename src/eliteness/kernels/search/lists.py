"""Python lists, which a kernel makes several times as quickly as NumPy does."""

from eliteness.kernels.jit.bridge import call_api
from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.types import U64
from eliteness.kernels.topk.keys import key_id


@kernel
def items_of_keys(items: object, keys: U64) -> object:
    """Return a new list, with the item of a list that each key's id is the index of."""
    taken = call_api("PyList_New", len(keys), 0, 0)
    for index in range(len(keys) if taken else 0):
        item = call_api("PyList_GetItem", items, key_id(keys[index]), 0)
        if not item:
            call_api("Py_DecRef", taken, 0, 0)
            return 0
        call_api("Py_IncRef", item, 0, 0)
        call_api("PyList_SetItem", taken, index, item)
    return taken
