"""All that the pool needs from the system, so that a scheduler can stand in for it."""

import threading
import time
from collections.abc import Callable
from typing import Protocol


class Monitor(Protocol):
    """A mutex, which need not be reentrant, and one condition variable."""

    def __enter__(self) -> object: ...
    def __exit__(self, kind: None, value: None, traceback: None, /) -> object: ...
    def wait(self, timeout: float | None) -> object: ...
    def notify_all(self) -> None: ...


class Thread(Protocol):
    def join(self) -> None: ...
    def is_alive(self) -> bool: ...


class System(Protocol):
    def monitor(self) -> Monitor: ...
    def now(self) -> float: ...
    def spawn(self, main: Callable[[], None]) -> Thread:
        """Raises `RuntimeError` if there is no thread to be had."""


class Threads:
    """The operating system's threads, with time in seconds."""

    def monitor(self) -> Monitor:
        return threading.Condition(threading.Lock())

    def now(self) -> float:
        return time.monotonic()

    def spawn(self, main: Callable[[], None]) -> Thread:
        thread = threading.Thread(target=main)
        thread.start()
        return thread
