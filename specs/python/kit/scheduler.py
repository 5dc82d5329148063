"""Real threads that run one at a time, in an order that a seed decides, on a manual clock.

The threads stand in a line, and the first that can go on does so. At each use of the system the
running thread may be sent to the back. That stalls a thread for long, which a fresh draw at each
step almost never does.
"""

import math
import random
import threading
import traceback
from collections.abc import Callable

#: Far more turns than any case needs.
MAX_TURNS = 100_000


class FaultError(Exception):
    """The pool has broken a rule."""


class Thread:
    def __init__(self, scheduler: "Scheduler", *, is_worker: bool = False) -> None:
        self.scheduler = scheduler
        self.is_worker = is_worker
        self.ready: Callable[[], bool] = lambda: True
        self.deadline = math.inf
        #: Released to give this thread its turn.
        self.turn = threading.Lock()
        self.turn.acquire()

    def is_alive(self) -> bool:
        return self in self.scheduler.line

    def join(self) -> None:
        self.scheduler.wait_for(lambda: not self.is_alive())


class Scheduler:
    """With no seed, a thread runs until it waits."""

    def __init__(self, seed: int | None) -> None:
        self._random = None if seed is None else random.Random(seed)
        self._odds = 2 ** self._random.randrange(1, 5) if self._random else 0
        self._judge = Thread(self)
        self._clock = 0.0
        self._turns = 0
        self._fault: str | None = None
        self.current = self._judge
        self.line: list[Thread] = []
        self.refuses_threads = False
        self.spawned = 0
        #: Raising it ends every wait on a monitor, for no reason.
        self.jolts = 0

    def monitor(self) -> "Monitor":
        return Monitor(self)

    def now(self) -> float:
        return self._clock

    def spawn(self, main: Callable[[], None]) -> Thread:
        self.preempt()
        if self.refuses_threads:
            raise RuntimeError("the case refuses threads")
        self.spawned += 1
        return self.start(main, is_worker=True)

    def start(self, main: Callable[[], None], *, is_worker: bool = False) -> Thread:
        thread = Thread(self, is_worker=is_worker)

        def run() -> None:
            thread.turn.acquire()
            try:
                main()
                # A thread outlives its last use of the pool.
                self.preempt()
            except Exception:
                self.report(f"a thread crashed: {traceback.format_exc()}")
            self.line.remove(thread)
            self._pass_turn()

        size = len(self.line)
        self.line.insert(self._random.randint(0, size) if self._random else size, thread)
        threading.Thread(target=run, daemon=True).start()
        return thread

    def alive(self, *, workers: bool) -> int:
        return sum(thread.is_worker == workers for thread in self.line)

    def report(self, fault: str) -> None:
        """Ends the run. Its threads are left blocked."""
        self._fault = self._fault or fault

    def preempt(self) -> None:
        if self._random and self.current is not self._judge:
            if self._random.randrange(self._odds) == 0:
                self.line.remove(self.current)
                self.line.append(self.current)
            self.wait_for(lambda: True)

    def wait_for(self, ready: Callable[[], bool], timeout: float = math.inf) -> None:
        thread = self.current
        thread.ready, thread.deadline = ready, self._clock + timeout
        self._pass_turn()
        thread.turn.acquire()

    def _pass_turn(self) -> None:
        self._turns += 1
        if self._turns > MAX_TURNS:
            self.report("the threads never come to rest")
        able = (it for it in self.line if it.deadline <= self._clock or it.ready())
        self.current = self._judge if self._fault else next(able, self._judge)
        self.current.turn.release()

    def settle(self) -> None:
        """Runs the threads until none can go on."""
        self.wait_for(lambda: True)
        if self._fault:
            raise FaultError(self._fault)

    def jump(self, by: float) -> None:
        self._clock += by

    def advance(self, by: float) -> None:
        """Moves the clock from one deadline to the next, and settles at each."""
        end = self._clock + by
        self.settle()
        while (due := min((it.deadline for it in self.line), default=math.inf)) <= end:
            self._clock = due
            self.settle()
        self._clock = end


class Monitor:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._held = False
        self._notices = 0

    def __enter__(self) -> None:
        self._scheduler.preempt()
        if self._held:
            self._scheduler.wait_for(lambda: not self._held)
        self._held = True

    def __exit__(self, *exception: object) -> None:
        self._held = False
        self._scheduler.preempt()

    def wait(self, timeout: float | None) -> None:
        scheduler = self._scheduler
        before = (self._notices, scheduler.jolts)
        self._held = False
        scheduler.wait_for(
            lambda: (self._notices, scheduler.jolts) != before,
            math.inf if timeout is None else timeout,
        )
        self.__enter__()

    def notify_all(self) -> None:
        self._notices += 1
