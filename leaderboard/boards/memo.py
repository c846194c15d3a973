"""What is slow to work out, kept in this process. A key names all that its value depends on."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Of many readers who want the same thing at once, one makes it and the others wait."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[T]]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            turn, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
        try:
            with turn:
                if not made:
                    made.append(make())
            return made[0]
        finally:
            with self._lock:
                if not made:  # an address that leads nowhere must push nothing out
                    self._slots.pop(key, None)
                elif len(self._slots) > self._size:
                    self._slots.popitem(last=False)
