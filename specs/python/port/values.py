"""The settings, states, errors and counts of specs/interface.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Literal

Policy = Literal["reject", "block", "caller_runs", "discard", "discard_oldest"]
Reason = Literal["full", "shut_down", "no_thread"]


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Settings:
    core: int
    max: int
    capacity: float = math.inf
    keep_alive: float = 60
    core_timeout: bool = False
    growth: Literal["auto", "queue_first", "threads_first"] = "auto"
    when_full: Policy = "reject"
    before_task: Callable[[], None] = _nothing
    after_task: Callable[[], None] = _nothing
    on_terminated: Callable[[], None] = _nothing

    def __post_init__(self) -> None:
        if not 0 <= self.core <= self.max or self.max < 1:
            raise ValueError(f"no pool has core {self.core} and max {self.max}")

    @property
    def eager_limit(self) -> int:
        unbounded = self.growth == "auto" and self.capacity == math.inf
        return self.max if unbounded or self.growth == "threads_first" else self.core

    @property
    def floor(self) -> int:
        return 0 if self.core_timeout else self.core


class State(IntEnum):
    RUNNING = auto()
    SHUTDOWN = auto()
    STOP = auto()
    TIDYING = auto()
    TERMINATED = auto()


class Stage(Enum):
    """Where a task is. It is never in two places (G1)."""

    SUBMITTED = auto()
    QUEUED = auto()
    RETURNED = auto()
    COMMITTED = auto()
    ENDED = auto()
    CANCELLED = auto()


@dataclass(eq=False)
class Task:
    """A task and its handle. The pool's mutex guards it."""

    body: Callable[[], object]
    priority: int = 0
    #: Whether somebody will join it. If not, its exception costs the pool a thread.
    has_handle: bool = True
    stage: Stage = Stage.SUBMITTED
    interrupted: bool = False
    value: object = None
    error: BaseException | None = None


@dataclass
class Stats:
    threads: int = 0
    active: int = 0
    largest: int = 0
    queued: int = 0
    completed: int = 0
    panicked: int = 0
    rejected: int = 0
    discarded: int = 0


class RejectedError(Exception):
    def __init__(self, reason: Reason, task: Task) -> None:
        super().__init__(reason)
        self.reason = reason
        self.task = task


class CancelledError(Exception):
    """The task that was joined will never run."""


class OwnWorkerError(Exception):
    """A wait for the whole pool was made from inside it (G10)."""
