"""Caches that take no lock. Two threads may both compute a value, and then the first is kept."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, Generic, TypeVar

__all__ = ["Memo", "cached_property"]

_Value = TypeVar("_Value")

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:  # noqa: N801
        """Unlike that of `functools`, it takes no lock, and threads that race all get the value that came first.

        So a value is never replaced while a kernel is using its memory.
        """

        def __init__(self, function):
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self._function.__name__, self._function(instance))


class Memo(Generic[_Value]):
    """The values that were made for the last few keys. Making one may need more than its key."""

    def __init__(self, size: int) -> None:
        self._slot_of: Callable[[Hashable], list[_Value]] = lru_cache(size)(lambda _: [])

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        try:
            slot = self._slot_of(key)
        except TypeError:  # The key holds a list or the like, which may have changed since.
            return make()
        if not slot:
            slot.append(make())
        return slot[0]
