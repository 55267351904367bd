"""Caches that are bounded in bytes, safe under threads, and never part of an estimator."""

import dataclasses
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

# A generous allowance for a key and an array's header, so that tiny entries count too.
_OVERHEAD_BYTES = 512


class ByteCache:
    """Drops the least recently used entries once its arrays exceed `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        """The value stored under `key`, or None."""
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: Any) -> None:
        """Store `value`, unless it would push out most of the others."""
        size = _OVERHEAD_BYTES + _size(value)
        with self._lock:
            if key in self._entries or size > self.max_bytes // 2:
                return
            self._entries[key] = value, size
            self.n_bytes += size
            while self.n_bytes > self.max_bytes:
                self.n_bytes -= self._entries.popitem(last=False)[1][1]


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + _OVERHEAD_BYTES
    if isinstance(value, (tuple, list)):
        return sum([_size(part) for part in value if not isinstance(part, int)])
    return sum(map(_size, vars(value).values())) if dataclasses.is_dataclass(value) else 0


_FILTERS = ByteCache(2**27)


def memoize[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Keep a function's filters in the 128 MiB that the whole package shares.

    Its arguments are hashable. It returns arrays, or tuples and dataclasses of them, which
    callers neither change nor hand to users.
    """

    @functools.wraps(function)
    def cached(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        key = (function, args, *kwargs.items())
        value = _FILTERS.get(key)
        if value is None:
            value = function(*args, **kwargs)
            _FILTERS.put(key, value)
        return value

    return cached
