"""The workers and the queue. Whoever changes anything calls `_balance` before it unlocks."""

import bisect
import contextlib
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

from .system import System, Thread
from .values import Settings, Stage, State, Stats, Task


@dataclass(eq=False)
class Worker:
    idle_since: float
    task: Task | None = None


class Local(threading.local):
    """What a thread is to one pool."""

    is_worker = False
    in_hook = False
    #: The innermost task whose body it runs for the pool.
    task: Task | None = None
    nesting = 0


def insert(tasks: list[Task], task: Task) -> None:
    """Keeps the order of priority, and then of age."""
    bisect.insort_right(tasks, task, key=lambda it: -it.priority)


class Core:
    def __init__(self, settings: Settings, system: System) -> None:
        self._system = system
        self._local = Local()
        self._lock = system.monitor()
        self._settings = settings
        self._state = State.RUNNING
        self._stats = Stats()
        self._queue: list[Task] = []
        self._line: list[Task] = []  # Their submitters wait for room.
        self._running: list[Task] = []  # Inline runs too.
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []  # A stack (G11).
        self._threads: list[Thread] = []
        self._took_follow_up = False

    # Each method from here to `_work` is called with the lock held.

    def _wait(self, done: Callable[[], bool], timeout: float) -> bool:
        deadline = self._system.now() + timeout
        while not done():
            left = deadline - self._system.now()
            if left <= 0:
                return False
            self._sleep(left)
        return True

    def _sleep(self, timeout: float) -> None:
        self._lock.wait(timeout if timeout < threading.TIMEOUT_MAX else None)

    def _admit(self, task: Task) -> bool:
        """Gives the task a worker or a place in the queue, if there is either."""
        size, settings = len(self._workers), self._settings
        has_place = size > 0 and len(self._queue) < settings.capacity
        limit = settings.eager_limit if has_place else settings.max
        grows = size < settings.core or (size < limit and not self._idle)
        if grows and self._add_worker():
            self._assign(task)
            self._serve_backlog(settings.eager_limit)
        elif self._idle:
            self._assign(task)
        elif has_place:
            task.stage = Stage.QUEUED
            insert(self._queue, task)
        return task.stage is not Stage.SUBMITTED

    def _assign(self, task: Task) -> None:
        self._idle.pop().task = task
        self._commit(task)

    def _commit(self, task: Task) -> None:
        task.stage = Stage.COMMITTED
        self._running.append(task)

    def _serve_backlog(self, limit: int) -> None:
        while self._queue and len(self._workers) < limit and self._add_worker():
            self._assign(self._queue.pop(0))

    def _add_worker(self) -> bool:
        """Spawning under the lock leaves no slot reserved for a thread that may never come."""
        worker = Worker(self._system.now())
        if not self._spawn(worker):
            return False
        self._workers.append(worker)
        self._idle.append(worker)
        self._stats.largest = max(self._stats.largest, len(self._workers))
        return True

    def _spawn(self, worker: Worker) -> bool:
        try:
            thread = self._system.spawn(lambda: self._work(worker))
        except RuntimeError:
            return False
        self._threads = [*(it for it in self._threads if it.is_alive()), thread]
        return True

    def _retire(self, worker: Worker) -> None:
        self._idle.remove(worker)
        self._workers.remove(worker)

    def _balance(self) -> None:
        """Afterwards no task or submitter waits beside an idle worker (G4, G8)."""
        while self._idle and len(self._workers) > self._settings.max:
            self._retire(self._idle[0])
        while self._idle and self._queue:
            self._assign(self._queue.pop(0))
        while self._state is State.RUNNING and self._line and self._admit(self._line[0]):
            self._line.pop(0)
        while self._idle and not self._expects_tasks():
            self._retire(self._idle[0])
        self._lock.notify_all()

    def _expects_tasks(self) -> bool:
        draining = self._state is State.SHUTDOWN and self._took_follow_up and bool(self._running)
        return self._state is State.RUNNING or draining

    def _finish(self, task: Task) -> None:
        self._running.remove(task)
        self._stats.completed += 1
        self._stats.panicked += task.error is not None
        task.stage = Stage.ENDED

    def _await_task(self, worker: Worker) -> Task | None:
        while worker.task is None and worker in self._workers:
            left = math.inf
            if len(self._workers) > self._settings.floor:
                left = worker.idle_since + self._settings.keep_alive - self._system.now()
            if left > 0:
                self._sleep(left)
            else:
                self._retire(worker)
                self._balance()
        return worker.task

    def _is_needed(self) -> bool:
        has_work = self._state is State.RUNNING or bool(self._queue)
        return has_work and len(self._workers) <= self._settings.max

    def _work(self, worker: Worker) -> None:
        self._local.is_worker = True
        while True:
            with self._lock:
                task = self._await_task(worker)
            if task is None:
                self._try_terminate()
                return
            self._run(task)
            with self._lock:
                # One hold, so whoever sees the handle resolved finds the worker free (G8).
                self._finish(task)
                crashed = task.error is not None and not task.has_handle
                replaced = crashed and self._is_needed() and self._spawn(worker)
                worker.task, worker.idle_since = None, self._system.now()
                self._idle.append(worker)
                self._balance()
            if replaced:
                return

    def _run(self, task: Task) -> None:
        outer, self._local.task = self._local.task, None
        self._call_hook(self._settings.before_task)
        self._local.task = task
        call_body(task)
        self._local.task = None
        self._call_hook(self._settings.after_task)
        self._local.task = outer

    def _run_inline(self, task: Task) -> None:
        self._run(task)
        with self._lock:
            self._finish(task)
            self._balance()

    def _call_hook(self, hook: Callable[[], None]) -> None:
        outer, self._local.in_hook = self._local.in_hook, True
        with contextlib.suppress(BaseException):
            hook()
        self._local.in_hook = outer

    def _try_terminate(self) -> None:
        with self._lock:
            if self._workers or self._state not in (State.SHUTDOWN, State.STOP):
                return
            self._state = State.TIDYING
        self._call_hook(self._settings.on_terminated)
        with self._lock:
            self._state = State.TERMINATED
            self._lock.notify_all()


def call_body(task: Task) -> None:
    try:
        task.value = task.body()
    except BaseException as error:
        task.error = error
