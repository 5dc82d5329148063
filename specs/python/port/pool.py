"""The operations of specs/interface.md. Times are in the system's unit, and `inf` is for ever."""

import dataclasses
import math
from typing import Any, Self

from .core import Core, call_body, insert
from .system import System, Threads
from .values import (
    CancelledError,
    OwnWorkerError,
    Policy,
    Reason,
    RejectedError,
    Settings,
    Stage,
    State,
    Stats,
    Task,
)

MAX_NESTING = 32


class Pool(Core):
    """Leaving a `with` block does what dropping a pool does in Rust."""

    def __init__(self, settings: Settings, system: System | None = None) -> None:
        super().__init__(settings, system or Threads())
        self._refuses_follow_ups = False
        self._gave_up = False

    def submit(self, task: Task, wait: float | None = None) -> Task:
        """`wait` is how long to wait for room, whatever the policy."""
        local = self._local
        with self._lock:
            policy: Policy = self._settings.when_full
            if wait is not None:
                policy = "block" if wait > 0 else "reject"
            if not self._is_open():
                raise self._reject("shut_down", task)
            self._took_follow_up |= self._state is State.SHUTDOWN
            if self._admit(task):
                self._balance()
                return task
            if not self._workers:
                raise self._reject("no_thread", task)
            if policy == "block" and not local.is_worker:
                return self._wait_for_room(task, math.inf if wait is None else wait)
            too_deep = local.is_worker and local.nesting == MAX_NESTING
            if policy not in ("block", "caller_runs") or too_deep:
                return self._discard_or_reject(policy, task)
            task.stage = Stage.COMMITTED
            if local.is_worker:
                self._commit(task)
        if local.is_worker:
            local.nesting += 1
            self._run_inline(task)
            local.nesting -= 1
        else:
            self._run_as_caller(task)
        return task

    def _is_open(self) -> bool:
        follow_up = self._local.is_worker and not self._refuses_follow_ups
        return self._state <= (State.SHUTDOWN if follow_up else State.RUNNING)

    def _reject(self, reason: Reason, task: Task) -> RejectedError:
        self._stats.rejected += 1
        return RejectedError(reason, task)

    def _wait_for_room(self, task: Task, timeout: float) -> Task:
        insert(self._line, task)
        self._wait(
            lambda: task.stage is not Stage.SUBMITTED or not (self._is_open() and self._workers),
            timeout,
        )
        if task.stage is not Stage.SUBMITTED:
            return task
        self._line.remove(task)
        if not self._is_open():
            raise self._reject("shut_down", task)
        raise self._reject("full" if self._workers else "no_thread", task)

    def _discard_or_reject(self, policy: Policy, task: Task) -> Task:
        victims = [task]
        if policy == "discard_oldest" and self._settings.capacity > 0:
            excess = len(self._queue) + 1 - int(self._settings.capacity)
            lower = [it for it in self._queue if it.priority <= task.priority]
            if len(lower) >= excess:
                victims = sorted(lower, key=lambda it: it.priority)[:excess]
                self._queue = [it for it in self._queue if it not in victims]
                self._admit(task)
        elif policy != "discard":
            raise self._reject("full", task)
        for victim in victims:
            victim.stage = Stage.CANCELLED
        self._stats.discarded += len(victims)
        self._balance()
        return task

    def _run_as_caller(self, task: Task) -> None:
        call_body(task)
        with self._lock:
            task.stage = Stage.ENDED
            self._balance()
        if task.error is not None and not task.has_handle:
            raise task.error

    def run_returned(self, task: Task) -> None:
        """Runs a task that a stop returned. To drop one instead, cancel it."""
        with self._lock:
            if task.stage is not Stage.RETURNED:
                return
            task.stage = Stage.COMMITTED
        self._run_as_caller(task)

    def join(self, task: Task) -> object:
        """Gives the task's value, or raises its exception or `CancelledError`."""
        on_worker = self._local.is_worker
        with self._lock:
            if on_worker and task.stage is Stage.QUEUED:
                self._serve_backlog(self._settings.eager_limit)
            if inline := on_worker and task.stage is Stage.QUEUED:
                self._queue.remove(task)
                self._commit(task)
                self._balance()
        if inline:
            self._run_inline(task)
        ends = [Stage.ENDED, Stage.CANCELLED, *([Stage.RETURNED] if on_worker else [])]
        with self._lock:
            self._wait(lambda: task.stage in ends, math.inf)
            if task.stage is not Stage.ENDED:
                raise CancelledError
        if task.error is not None:
            raise task.error
        return task.value

    def cancel(self, task: Task) -> bool:
        """Tells whether the task will never run. One that is committed is interrupted."""
        with self._lock:
            if task.stage is Stage.QUEUED:
                self._queue.remove(task)
                task.stage = Stage.CANCELLED
            elif task.stage is Stage.RETURNED:
                task.stage = Stage.CANCELLED
            task.interrupted = True
            self._balance()
            return task.stage is Stage.CANCELLED

    def interrupted(self) -> bool:
        return self._local.task is not None and self._local.task.interrupted

    def sleep(self, time: float) -> bool:
        """False if an interrupt ended it."""
        with self._lock:
            return not self._wait(self.interrupted, time)

    def prestart(self) -> int:
        with self._lock:
            before, core = len(self._workers), self._settings.core
            self._serve_backlog(core)
            while self._state is State.RUNNING and len(self._workers) < core and self._add_worker():
                pass
            started = len(self._workers) - before
            self._balance()
            return started

    def configure(self, **changes: Any) -> None:
        """Changes fields of the settings. It raises `ValueError` for sizes that no pool has."""
        with self._lock:
            self._settings = dataclasses.replace(self._settings, **changes)
            self._serve_backlog(self._settings.eager_limit)
            self._balance()

    def state(self) -> State:
        with self._lock:
            return self._state

    def stats(self) -> Stats:
        with self._lock:
            threads = len(self._workers)
            active, queued = threads - len(self._idle), len(self._queue)
            return dataclasses.replace(self._stats, threads=threads, active=active, queued=queued)

    def detach(self) -> None:
        """Refuses outsiders, and still accepts what the pool's own tasks submit (G13)."""
        with self._lock:
            self._state = max(self._state, State.SHUTDOWN)
            self._balance()
        self._try_terminate()

    def shutdown(self) -> None:
        with self._lock:
            self._refuses_follow_ups = True
        self.detach()

    def shutdown_now(self) -> list[Task]:
        with self._lock:
            self._state = max(self._state, State.STOP)
            returned, self._queue = self._queue, []
            for task in returned:
                task.stage = Stage.RETURNED
            for task in self._running:
                task.interrupted = True
            self._balance()
        self._try_terminate()
        return returned

    def shutdown_within(self, grace: float, then: float) -> tuple[str, list[Task]]:
        """Gives `drained`, `interrupted` or `timed_out`, and the tasks that never started."""
        self.detach()
        if self.await_termination(grace):
            return "drained", []
        returned = self.shutdown_now()
        self._gave_up = not self.await_termination(then)
        return "timed_out" if self._gave_up else "interrupted", returned

    def _is_inside(self) -> bool:
        return self._local.is_worker or self._local.in_hook

    def wait_idle(self, timeout: float) -> bool:
        if self._is_inside():
            raise OwnWorkerError
        with self._lock:
            return self._wait(lambda: not self._queue and not self._running, timeout)

    def await_termination(self, timeout: float) -> bool:
        if self._is_inside():
            raise OwnWorkerError
        with self._lock:
            if not self._wait(lambda: self._state is State.TERMINATED, timeout):
                return False
            threads = self._threads
        for thread in threads:
            thread.join()
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
        if not self._is_inside() and not self._gave_up:
            self.await_termination(math.inf)
